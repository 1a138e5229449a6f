unsigned Size = 3;
unsigned char Keys[3] = {0, 1, 2};
int Values[256] = {0, 40, 2};

int lookup(unsigned Index) { return Index < Size ? Values[Keys[Index]] : 0; }

int lookup_secret(unsigned Index) {
  return Index < Size ? Values[Keys[Index] & 127] : 0;
}

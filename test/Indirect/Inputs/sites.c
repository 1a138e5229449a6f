// One site of each kind.

int call(int (*f)(void)) { return f() + 1; }

int tail(int (*f)(void)) { return f(); }

int table(unsigned k, volatile int *p) {
  switch (k) {
  case 0:
    return p[1] * 3;
  case 1:
    return p[2] ^ 5;
  case 2:
    return p[3] - 7;
  case 3:
    return p[4] << 2;
  case 4:
    return p[5] | 9;
  }
  return 0;
}

void leave(void **buffer) { __builtin_longjmp(buffer, 1); }

int get(int *P, int Go) { return Go ? *P : 0; }
int main(void) { return get(0, 0); }

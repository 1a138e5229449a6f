// Boot code and the vDSO run on a stack in the lower half, which must not be
// taken for a wrong path's.
// DEFINE: %{list} =
// DEFINE: %{flags} =
// DEFINE: %{try} = %fenceline-cc --fenceline=kernel,%{list} %{flags} %s -o %t \
// DEFINE:   && %t && %audit --require=kernel,%{list} %t
// REDEFINE: %{list} = slh
// REDEFINE: %{flags} = -O2 -mno-red-zone
// RUN: %{try}
// REDEFINE: %{flags} = -O2
// RUN: %{try}
// REDEFINE: %{flags} = -O0 -mno-red-zone
// RUN: %{try}
// REDEFINE: %{list} = slh,slh-track-calls=false
// REDEFINE: %{flags} = -O2 -mno-red-zone
// RUN: %{try}
// REDEFINE: %{list} = slh=strong
// RUN: %{try}
// RUN: %fenceline-cc -O2 -fno-pic -no-pie -mcmodel=kernel %s -o %t && %t

#include <string.h>

__attribute__((noinline)) int get(int **Table, int Index) {
  return Index ? *Table[Index] : 0;
}

__attribute__((noinline)) static int inFrame(int **Table, int Size) {
  volatile char Bytes[Size];
  Bytes[0] = 1;
  return get(Table, Bytes[0]) + **Table;
}

int Value = 21, *Pointers[2] = {&Value, &Value};

int main(int Count, char **Arguments) {
  int Length = (int)strlen(Arguments[0]);
  return inFrame(Pointers, Length) + get(Pointers, Count) != 63;
}

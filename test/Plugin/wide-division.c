// 128-bit division goes to our fenced copies, which agree with the library's.
// RUN: %clang -O1 -DNAME=plain -c %s -o %t.plain.o
// DEFINE: %{build} = %fenceline-cc -DMAIN -DNAME=ours %s %t.plain.o -o %t
// RUN: %{build} --fenceline=slh -O2 && %t
// RUN: %{build} --fenceline=seses,randpoline -O0 && %t
// RUN: %{build} --fenceline=call-depth -O2 -mcmodel=large && %t
// RUN: %asm --fenceline=slh -O2 -DNAME=ours %s | FileCheck %s
// RUN: %asm --fenceline=seses -O0 -DNAME=ours %s | FileCheck %s

// CHECK-DAG: {{callq|movq}} __fenceline_udivti3
// CHECK-DAG: {{callq|movq}} __fenceline_umodti3
// CHECK-DAG: {{callq|movq}} __fenceline_divti3
// CHECK-DAG: {{callq|movq}} __fenceline_modti3

typedef unsigned __int128 Wide;

__attribute__((noinline)) void NAME(volatile Wide *In, Wide *Out) {
  Out[0] = In[0] / In[1];
  Out[1] = In[0] % In[1];
  Out[2] = (__int128)In[0] / (__int128)In[1];
  Out[3] = (__int128)In[0] % (__int128)In[1];
}

#ifdef MAIN
void plain(volatile Wide *In, Wide *Out);

// Of every length, and often just around a power of two.
static Wide draw(void) {
  static Wide Seed = 1;
  Seed = Seed * (((Wide)0x9e3779b97f4a7c15 << 64) + 0x2545f4914f6cdd1d) + 1;
  unsigned Choice = Seed >> 112;
  Wide Value = Choice & 1 ? Seed >> (Choice >> 9)
                          : ((Wide)1 << (Choice >> 9)) + (Choice >> 2) % 3 - 1;
  return Choice & 2 ? -Value : Value;
}

int main(void) {
  for (int Round = 0; Round != 200000; ++Round) {
    Wide In[] = {draw(), draw()}, Got[4], Want[4];
    if (In[1] == 0 || (In[0] == (Wide)1 << 127 && In[1] == (Wide)-1))
      continue;
    ours(In, Got);
    plain(In, Want);
    if (__builtin_memcmp(Got, Want, sizeof Got))
      return 1;
  }
  return 0;
}
#endif

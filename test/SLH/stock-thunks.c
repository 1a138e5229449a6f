// A call through one of LLVM's thunks keeps its function's masks.
// DEFINE: %{missed} = --fenceline=slh -O2 -Rpass-missed=fenceline
// RUN: %asm %{missed} -mretpoline-external-thunk %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark
// RUN: %fenceline-cc --fenceline=slh -O2 -mretpoline %s -o %t && %t
// RUN: %audit --require=slh %t
// RUN: %fenceline-cc --fenceline=slh=strong -O0 -mretpoline %s -o %t && %t
// RUN: %audit --require=slh=strong %t
// RUN: %fenceline-cc --fenceline=slh -O2 -mlvi-cfi %s -o %t && %t
//
// A function that does lose them says why.
// RUN: %asm %{missed} -DCLOBBERS %s 2>&1 | FileCheck %s --check-prefix=WHY

typedef int Function(int);

// CHECK-LABEL: calls:
// CHECK-NOT:   lfence
// CHECK:       orq %r10, %r11
// CHECK-NOT:   lfence
// CHECK:       callq __x86_indirect_thunk_r11
__attribute__((noinline)) int calls(Function **Table, int *Value) {
  return Value ? Table[*Value](*Value) + 1 : 0;
}

// CHECK-LABEL: jumps:
// CHECK-NOT:   lfence
// CHECK:       jmp __x86_indirect_thunk_r11
__attribute__((noinline)) int jumps(Function **Table, int *Value) {
#ifdef CLOBBERS
  // WHY: [[#@LINE+1]]:{{.*}} 'jumps' has fences in place of masks: this statement uses %r10
  __asm__ volatile("nop" ::: "r10");
#endif
  return Value ? Table[*Value](*Value) : 0;
}

static int twice(int Value) { return 2 * Value; }
Function *Functions[] = {0, twice};

int main(int Count, char **Arguments) {
  return calls(Functions, &Count) + jumps(Functions, &Count) != 5;
}

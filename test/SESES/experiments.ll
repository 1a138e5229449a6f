; Each of the paper's experiments removes the fences that it names, and warns.
; DEFINE: %{llc} = %llc -O0 -fenceline-seses %s -o -
; DEFINE: %{check} = FileCheck %s --implicit-check-not=lfence --implicit-check-not=warning --check-prefixes
; RUN: %{llc} 2>&1 | %{check}=CHECK,LOAD,VECTOR,STORE,JUMP,LONE,COND,BARE,SHIFT
; RUN: %{llc} -fenceline-seses-only-lfence-non-const 2>&1 | %{check}=CHECK,LOAD,VECTOR,STORE,LONE,COND,BARE,SHIFT
; RUN: %{llc} -fenceline-seses-only-first-lfence 2>%t | %{check}=CHECK,LOAD,LONE,BARE,SHIFT
; RUN: grep "warning: fenceline: 'seses-only-first-lfence' weakens" %t
; RUN: %{llc} -fenceline-seses-omit-branch-lfences 2>%t | %{check}=CHECK,LOAD,VECTOR,STORE,LONE,BARE,SHIFT
; RUN: grep "'seses-omit-branch-lfences' weakens" %t
; RUN: %{llc} -fenceline-seses-do-not-lfence-bb-without-loads 2>%t | %{check}=CHECK,LOAD,VECTOR,STORE,JUMP,LONE,COND
; RUN: grep "'seses-do-not-lfence-bb-without-loads' weakens" %t
; RUN: %{llc} -fenceline-seses-one-load-no-stores 2>%t | %{check}=CHECK,LOAD,VECTOR,STORE,JUMP,BARE,SHIFT
; RUN: grep "'seses-one-load-no-stores' weakens" %t
; RUN: %{llc} -fenceline-seses-lfence-data-invariant=false 2>%t | %{check}=CHECK,STORE,JUMP,COND,BARE,SHIFT
; RUN: grep "'seses-lfence-data-invariant=false' weakens" %t

@word = dso_local global i32 0
@vector = dso_local global <4 x i32> zeroinitializer

; CHECK-LABEL: blocks:
define void @blocks() nounwind {
; LOAD:   lfence
; CHECK:  movl word
; VECTOR: lfence
; CHECK:  {{mov(aps|dqa)}} vector
; STORE:  lfence
; CHECK:  movl $1, word
; JUMP:   lfence
; CHECK:  jmp
  %a = load volatile i32, ptr @word
  %v = load volatile <4 x i32>, ptr @vector
  store volatile i32 1, ptr @word
  br label %one_load

; BARE:  lfence
; CHECK: movl $2, word
no_load:
  store volatile i32 2, ptr @word
  unreachable

; LONE:  lfence
; CHECK: {{movl|cmpl}} {{.*}}word
; COND:  lfence
; CHECK: {{je|jne}}
one_load:
  %b = load volatile i32, ptr @word
  %zero = icmp eq i32 %b, 0
  br i1 %zero, label %no_load, label %out

; No experiment unprotects a return.
; SHIFT: lfence
; CHECK: shlq $0, (%rsp)
; CHECK-NEXT: lfence
; CHECK-NEXT: retq
out:
  ret void
}

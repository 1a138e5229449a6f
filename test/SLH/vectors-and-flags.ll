; Vector addresses, and masks where the flags are live.
; RUN: %llc -fenceline-slh -mattr=+avx2,+bmi2 %s -o - | FileCheck %s --check-prefixes=CHECK,BMI2
; RUN: %llc -fenceline-slh -mattr=+avx512f %s -o - | FileCheck %s --check-prefixes=CHECK,PLAIN

; CHECK-LABEL: gather:
; CHECK:      orq %r10, [[BASE:%r..]]
; CHECK:      vpbroadcastq {{.*}}, [[LANES:%ymm[0-9]+]]
; CHECK-NEXT: vpor {{.*}}%ymm0{{.*}}, [[LANES]]
; CHECK-NEXT: vpgatherdd {{.*}}, ([[BASE]],[[LANES]],4)
define <8 x i32> @gather(ptr %p, <8 x i32> %i) {
  %r = call <8 x i32> @llvm.x86.avx2.gather.d.d.256(<8 x i32> zeroinitializer, ptr %p, <8 x i32> %i, <8 x i32> splat (i32 -1), i8 4)
  ret <8 x i32> %r
}

; CHECK-LABEL: wide_gather:
; CHECK:      vpbroadcastq %r10, [[LANES:%zmm[0-9]+]]
; CHECK-NEXT: vporq [[LANES]], %zmm0, [[LANES]]
; CHECK-NEXT: vpgatherdd ({{%r..}},[[LANES]],4)
define <16 x i32> @wide_gather(ptr %p, <16 x i32> %i) "target-features"="+avx512f" {
  %a = getelementptr i32, ptr %p, <16 x i32> %i
  %r = call <16 x i32> @llvm.masked.gather.v16i32.v16p0(<16 x ptr> %a, i32 4, <16 x i1> splat (i1 true), <16 x i32> poison)
  ret <16 x i32> %r
}

; The flags come from the block above, so no mask can go ahead of them.
; CHECK-LABEL: flags_live_in:
; BMI2:       shrxq %r10, [[P:%r..]], [[P]]
; BMI2-NEXT:  movl $1, ([[P]])
; PLAIN:      lfence
; PLAIN-NEXT: movl $1, (%rdx)
define void @flags_live_in(i64 %a, i64 %b, ptr %p) {
  %same = icmp eq i64 %a, %b
  br i1 %same, label %out, label %differ
differ:
  store volatile i32 1, ptr %p
  %less = icmp ult i64 %a, %b
  br i1 %less, label %below, label %out
below:
  store volatile i32 2, ptr %p
  br label %out
out:
  ret void
}
declare <16 x i32> @llvm.masked.gather.v16i32.v16p0(<16 x ptr>, i32, <16 x i1>, <16 x i32>)

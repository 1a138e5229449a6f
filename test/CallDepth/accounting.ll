; Which frames count, and where. Every mention of the counter is checked.
;
; RUN: %llc -fenceline-call-depth %s -o - | sed '/__fenceline_runtime/,$d' \
; RUN:   | FileCheck %s --implicit-check-not=__fenceline_depth

declare void @unknown()
declare void @fail() noreturn

; CHECK-LABEL: {{^}}leaf:
define dso_local void @leaf() {
  ret void
}

; CHECK-LABEL: {{^}}calls_shallow:
define dso_local void @calls_shallow() {
  call void @two_frames()
  ret void
}

; CHECK-LABEL: {{^}}two_frames:
define dso_local void @two_frames() {
  call void @leaf()
  ret void
}

; CHECK-LABEL: {{^}}calls_three_frames:
; CHECK:       sarl $3, %fs:__fenceline_depth@TPOFF
; CHECK:       callq calls_shallow
; CHECK:       shll $3, %fs:__fenceline_depth@TPOFF
; CHECK-NEXT:  je __fenceline_depth_stuff_16
; CHECK:       retq
define void @calls_three_frames() {
  call void @calls_shallow()
  ret void
}

define weak dso_local void @replaceable() {
  ret void
}

; CHECK-LABEL: {{^}}calls_replaceable:
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK:       jmp __fenceline_depth_return_16
define void @calls_replaceable() optsize {
  call void @replaceable()
  ret void
}

; The division becomes a call, which the IR does not show.
; CHECK-LABEL: {{^}}calls_divider:
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK:       jmp __fenceline_depth_return_16
define void @calls_divider() optsize {
  call i128 @divider(i128 1, i128 2)
  ret void
}

; CHECK-LABEL: {{^}}divider:
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK:       jmp __fenceline_depth_return_16
define dso_local i128 @divider(i128 %a, i128 %b) optsize {
  %q = udiv i128 %a, %b
  ret i128 %q
}

; CHECK-LABEL: {{^}}only_tail_calls:
define void @only_tail_calls() {
  tail call void @unknown()
  ret void
}

; CHECK-LABEL: {{^}}only_fails:
define void @only_fails(i1 %bad) {
  br i1 %bad, label %stop, label %done
stop:
  call void @fail()
  unreachable
done:
  ret void
}

; A tail call debits, in its conditional form too.
; CHECK-LABEL: {{^}}conditional_tail_call:
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK-DAG:   callq __fenceline_depth_return_16
; CHECK-DAG:   jmp __fenceline_depth_return_16
define void @conditional_tail_call(i1 %more) optsize {
  call void @unknown()
  br i1 %more, label %again, label %done
again:
  tail call void @unknown()
  ret void
done:
  ret void
}

; CHECK-LABEL: {{^}}rare_call:
; CHECK:       retq
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK-NEXT:  callq unknown
; CHECK-NEXT:  callq __fenceline_depth_return_16
define void @rare_call(i1 %rare, ptr %p) {
  br i1 %rare, label %slow, label %done, !prof !{!"branch_weights", i32 1, i32 999}
slow:
  call void @unknown()
  br label %done
done:
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}call_in_assembly:
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK:       jmp __fenceline_depth_return_16
define void @call_in_assembly() optsize {
  call void asm sideeffect "call unknown", ""()
  ret void
}

; CHECK-LABEL: {{^}}pops_arguments:
; CHECK:       sarl $3, %fs:__fenceline_depth
; CHECK:       callq __fenceline_depth_return_16
; CHECK-NEXT:  retq $8
define tailcc void @pops_arguments() {
  call void @unknown()
  ret void
}

; CHECK-LABEL: {{^}}interrupt:
; CHECK:       iretq
define x86_intrcc void @interrupt(ptr byval(i64) %frame) {
  call void @unknown()
  ret void
}

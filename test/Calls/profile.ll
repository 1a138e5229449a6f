; A profile names the targets: here `often` and `seldom`, by their hashes.
; RUN: %llc -O2 %s -o - | FileCheck %s --implicit-check-not='callq seldom'

; CHECK-LABEL: caller:
; CHECK: callq often
; CHECK: callq __fenceline_retpoline
define dso_local i32 @caller(ptr %p) "fenceline"="retpoline" {
  %r = call i32 %p(), !prof !0
  %s = add i32 %r, 1
  ret i32 %s
}

define dso_local i32 @often() { ret i32 1 }
define dso_local i32 @seldom() { ret i32 2 }

!0 = !{!"VP", i32 0, i64 1000, i64 -1752530175174961411, i64 200, i64 6845848948598434483, i64 2}

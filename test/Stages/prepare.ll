; The IR stage gives a small function its inner entry, and marks the conventions.
; RUN: %llc -O2 -stop-after=fenceline-reserve %s -o - | FileCheck %s
; RUN: %llc -O2 -print-after=fenceline-prepare %s -o /dev/null 2>&1 | FileCheck %s

; CHECK: @small.fenceline_distance_[[TAG:[0-9a-f]+]] = hidden constant [2 x i64] [i64 0, i64 sub
; CHECK: define hidden i32 @small.fenceline_inner_[[TAG]](ptr %p) #[[INNER:[0-9]]]
; CHECK: attributes #[[INNER]] = {{.*}} "fenceline-returns-state" "fenceline-takes-state"
define dso_local i32 @small(ptr %p) "fenceline"="slh" {
  %value = load i32, ptr %p
  ret i32 %value
}

// What the shape of a function shows about %rsp, beyond its value at any one
// instruction. Each instruction gets one StackUse:
//
//   Walk     It is in a loop that moves %rsp along, which is then as variable
//            as any other pointer:
//                1: popq %rax;  ...;  decq %rcx;  jnz 1b
//   Probe    It is in such a loop, but one that only moves down to a limit and
//            touches each page, as -fstack-clash-protection makes.
//   InFrame  Every way from it to an exit moves %rsp by the same constant. So
//            %rsp lies at that distance from a return address, even if it was
//            restored from memory.

#ifndef FENCELINE_AUDIT_CODE_STACKUSE_H
#define FENCELINE_AUDIT_CODE_STACKUSE_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

/// How far \p I moves %rsp, if that is a constant.
std::optional<int64_t> stackStepOf(const Instruction &I);

/// Whether \p I changes %rsp other than by a constant step or by SLH's state.
bool setsStackPointer(const Instruction &I);

/// Sets Stack on each instruction of \p F.
void markStackUse(Body &F);

} // namespace fenceline::audit

#endif

# The folders:
#   Policy     parses, edits and compares selections, reads ignore lists, and stores the result in
#              the IR
#   X86        names opcodes and registers, which LLVM's installed headers do not, and says what an
#              instruction reads, writes and reveals
#   Internals  all that leans on what LLVM does not promise, and how its releases differ
#   Analysis   makes plans, and changes no code
#   Passes     applies them, with a folder for each mitigation
#   Asm        hardens assembly, from text to text
#   Frontend   takes what the vault needs from clang's syntax tree
#   Plugin     the options, each function's selection, inlining and the pipeline
#   Runtime    runs in the user's program or kernel, and uses libc at most. It travels in the
#              objects that need it, in COMDAT groups. Its C is hardened by a first build of the
#              plugin.
#   Audit      proves properties from machine code, in steps: Instructions decodes, Binary loads,
#              Code holds functions, Flow follows values, Recovery finds functions and jump tables,
#              Checks proves, Report prints and Driver runs them

include(../cmake/Layers.cmake)

fenceline_add_layer(Policy)
fenceline_add_layer(X86)
target_precompile_headers(FencelineX86 PRIVATE
  <llvm/CodeGen/MachineFunctionPass.h>
  <llvm/CodeGen/MachineInstrBuilder.h>
  <llvm/CodeGen/TargetInstrInfo.h>
  <llvm/CodeGen/TargetSubtargetInfo.h>
  <llvm/IR/DiagnosticInfo.h>
  <llvm/IR/Module.h>
  <llvm/Target/TargetMachine.h>)
set(for_compiler PRECOMPILED_AS FencelineX86)
fenceline_add_layer(Internals ${for_compiler})
fenceline_add_layer(Analysis USES X86 ${for_compiler})
fenceline_add_layer(Asm USES Policy X86 Analysis Runtime ${for_compiler})
fenceline_add_layer(Passes USES Internals Policy X86 Analysis Asm Runtime ${for_compiler})
fenceline_add_layer(Frontend USES Policy)
fenceline_add_layer(Plugin USES Frontend Internals Policy X86 Analysis Passes ${for_compiler})

# The audit shares only the list syntax with those, so that one mistake cannot hide in both.
fenceline_add_layer(Audit/Instructions)
target_precompile_headers(FencelineAuditInstructions PRIVATE
  <llvm/ADT/BitVector.h>
  <llvm/ADT/DenseMap.h>
  <llvm/ADT/StringExtras.h>
  <llvm/Support/Error.h>
  <llvm/Support/JSON.h>
  <llvm/Support/Parallel.h>
  <map>
  <set>)
set(for_audit PRECOMPILED_AS FencelineAuditInstructions)
fenceline_add_layer(Audit/Binary USES Audit/Instructions ${for_audit})
fenceline_add_layer(Audit/Code USES Audit/Instructions Audit/Binary ${for_audit})
fenceline_add_layer(Audit/Flow USES Audit/Instructions Audit/Code ${for_audit})
fenceline_add_layer(Audit/Recovery USES Audit/Code Audit/Flow ${for_audit})
fenceline_add_layer(Audit/Checks USES Policy Audit/Instructions Audit/Code Audit/Flow ${for_audit})
fenceline_add_layer(Audit/Report USES Policy Audit/Instructions Audit/Binary Audit/Checks
  ${for_audit})
fenceline_add_layer(Audit/Driver USES Policy Audit/Binary Audit/Flow Audit/Recovery Audit/Checks
  Audit/Report ${for_audit})

# Links a plugin from the passes and the object library RUNTIME, which holds the embedded
# run-time. The host supplies LLVM: Internals/WeakSymbols.cpp says why references to it are weak.
function(fenceline_add_plugin name runtime)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.weak.o")
  set(layers Policy X86 Internals Analysis Asm Passes Frontend Plugin)
  list(TRANSFORM layers PREPEND Fenceline)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_LINKER}" -r $<TARGET_OBJECTS:${runtime}> --whole-archive ${archives}
      -o "${object}"
    COMMAND "${FENCELINE_OBJCOPY}" --wildcard --weaken-symbol=*4llvm*
      --weaken-symbol=*5clang* "${object}"
    DEPENDS ${layers} ${runtime} $<TARGET_OBJECTS:${runtime}>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} MODULE "${object}")
  target_link_options(${name} PRIVATE LINKER:--hash-style=gnu)
  set_target_properties(${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX)
endfunction()

add_subdirectory(Runtime)
fenceline_add_plugin(Fenceline FencelineRuntime)

function(fenceline_glob variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# The wrapper shares the list syntax with the plugin.
fenceline_glob(policy_sources Policy/*.cpp)
list(FILTER policy_sources EXCLUDE REGEX "/Attributes\\.cpp$")
add_library(FencelineSelection OBJECT ${policy_sources})
target_link_libraries(FencelineSelection PUBLIC FencelineOptions)

fenceline_glob(core_sources X86/*.cpp Analysis/*.cpp Asm/*.cpp Passes/*.cpp
  Plugin/*.cpp)
add_library(FencelineCore OBJECT Policy/Attributes.cpp ${core_sources})
target_link_libraries(FencelineCore PUBLIC FencelineOptions)
target_precompile_headers(FencelineCore PRIVATE
  <llvm/CodeGen/MachineFunctionPass.h>
  <llvm/CodeGen/MachineInstrBuilder.h>
  <llvm/CodeGen/TargetInstrInfo.h>
  <llvm/CodeGen/TargetSubtargetInfo.h>
  <llvm/IR/DiagnosticInfo.h>
  <llvm/IR/Module.h>
  <llvm/Target/TargetMachine.h>)

# Links a plugin from the passes and the object library RUNTIME, which holds
# the embedded run-time. The host supplies LLVM. References to it are made
# weak, so that a host of another version gets as far as our version check
# and does not stop at a missing symbol.
function(fenceline_add_plugin name runtime)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.weak.o")
  # The precompiled header is listed among the objects.
  set(inputs $<TARGET_OBJECTS:FencelineSelection> $<TARGET_OBJECTS:${runtime}>
    "$<FILTER:$<TARGET_OBJECTS:FencelineCore>,EXCLUDE,cmake_pch>")
  add_custom_command(OUTPUT "${object}"
    COMMAND "${CMAKE_LINKER}" -r ${inputs} -o "${object}"
    COMMAND "${FENCELINE_OBJCOPY}" --wildcard --weaken-symbol=*4llvm* "${object}"
    DEPENDS FencelineSelection FencelineCore ${runtime} ${inputs}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} MODULE "${object}")
  set_target_properties(${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX)
endfunction()

add_subdirectory(Runtime)
fenceline_add_plugin(Fenceline FencelineRuntime)
add_subdirectory(Audit)

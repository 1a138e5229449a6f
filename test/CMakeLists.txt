configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_executable(list-opcodes Opcodes/Inputs/ListOpcodes.cpp)
target_link_libraries(list-opcodes PRIVATE FencelineAnalysis FencelineAuditInstructions LLVM)
target_compile_options(list-opcodes PRIVATE -O0)
set_target_properties(list-opcodes PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")

add_custom_target(check
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/lit" -sv "${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS Fenceline fenceline-cc fenceline-audit FencelineData list-opcodes
  USES_TERMINAL VERBATIM)

add_custom_target(check-kernel
  COMMAND "${CMAKE_COMMAND}" -E env PYTHONDONTWRITEBYTECODE=1
    "${PROJECT_SOURCE_DIR}/examples/kernel/check" "${PROJECT_BINARY_DIR}"
  DEPENDS Fenceline fenceline-cc fenceline-audit
  USES_TERMINAL VERBATIM)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_executable(list-opcodes Opcodes/Inputs/ListOpcodes.cpp)
target_link_libraries(list-opcodes PRIVATE FencelineAnalysis FencelineAuditInstructions LLVM)
target_compile_options(list-opcodes PRIVATE -O0)
set_target_properties(list-opcodes PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")

# Any release's will do. conda-forge's LLVM has none, and an unpacked one's does not start.
find_program(FENCELINE_LIT lit HINTS /usr/lib/llvm-${default_llvm}/bin "${LLVM_TOOLS_BINARY_DIR}")
set(tested Fenceline fenceline-cc fenceline-audit FencelineData list-opcodes)
add_custom_target(check
  COMMAND "${FENCELINE_LIT}" -sv --show-unsupported "${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS ${tested} provider USES_TERMINAL VERBATIM)

# With a second build of Fenceline, a second guest for the vault, and the full sweeps.
add_custom_target(check-all
  COMMAND "${FENCELINE_LIT}" -sv --show-unsupported --param campaign "${CMAKE_CURRENT_BINARY_DIR}"
  DEPENDS ${tested} provider USES_TERMINAL VERBATIM)

# Without the folders whose tests mostly run programs, an emulator or other build systems.
add_custom_target(check-quick
  COMMAND "${FENCELINE_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}"
    --filter ":: (ABI|Assembly|Audit|Functions|Header|Indirect|Linux|Plugin|SESES|SLH|Stages|Wrapper)/"
  DEPENDS ${tested} USES_TERMINAL VERBATIM)

add_custom_target(check-kernel
  COMMAND "${CMAKE_COMMAND}" -E env PYTHONDONTWRITEBYTECODE=1 "LLVM_DIR=${LLVM_DIR}"
    "${PROJECT_SOURCE_DIR}/examples/kernel/check" "${PROJECT_BINARY_DIR}"
  DEPENDS Fenceline fenceline-cc fenceline-audit
  USES_TERMINAL VERBATIM)

list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
add_custom_command(OUTPUT Options.inc
  COMMAND "${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen" -gen-opt-parser-defs ${includes}
    "${CMAKE_CURRENT_SOURCE_DIR}/Options.td" -o Options.inc
  DEPENDS Options.td VERBATIM)
add_executable(fenceline-audit Main.cpp Options.cpp Options.inc)
target_include_directories(fenceline-audit SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(fenceline-audit PRIVATE FencelineAuditDriver LLVM)

# Built by test/Audit/fuzz.sh, which also sets the sanitizers.
if(FENCELINE_FUZZ)
  add_executable(fenceline-audit-fuzzer Fuzzer.cpp)
  target_link_libraries(fenceline-audit-fuzzer PRIVATE FencelineAuditDriver LLVM)
  target_link_options(fenceline-audit-fuzzer PRIVATE -fsanitize=fuzzer)
endif()

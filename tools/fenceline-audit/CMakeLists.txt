add_executable(fenceline-audit Main.cpp)
target_link_libraries(fenceline-audit PRIVATE FencelineAudit)

# Built by test/Audit/fuzz.sh, which also sets the sanitizers.
if(FENCELINE_FUZZ)
  add_executable(fenceline-audit-fuzzer Fuzzer.cpp)
  target_link_libraries(fenceline-audit-fuzzer PRIVATE FencelineAudit)
  target_link_options(fenceline-audit-fuzzer PRIVATE -fsanitize=fuzzer)
endif()

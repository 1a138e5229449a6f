add_executable(fenceline-audit Main.cpp)
target_link_libraries(fenceline-audit PRIVATE FencelineAudit)

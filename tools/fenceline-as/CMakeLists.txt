add_executable(fenceline-as Main.cpp)
target_link_libraries(fenceline-as PRIVATE FencelineAsm FencelineThunks LLVM)
target_compile_definitions(fenceline-as PRIVATE FENCELINE_CLANG="${FENCELINE_CLANG}")
add_dependencies(fenceline-cc fenceline-as)

# It shares the plugin's objects for lib/Asm and for what they need of lib/X86.
add_executable(fenceline-as Main.cpp
  "$<FILTER:$<TARGET_OBJECTS:FencelineCore>,INCLUDE,/(Asm/[A-Za-z]+|X86/(Assembly|OpcodeTraits|Target))[.]cpp[.]o$>")
target_link_libraries(fenceline-as PRIVATE FencelineSelection FencelineThunks LLVM)
target_compile_definitions(fenceline-as PRIVATE FENCELINE_CLANG="${FENCELINE_CLANG}")
add_dependencies(fenceline-cc fenceline-as)

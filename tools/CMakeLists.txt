fenceline_glob(wrapper_sources fenceline-cc/*.cpp)
add_executable(fenceline-cc ${wrapper_sources})
# The archives themselves: loading libLLVM would add to every compilation, and
# the targets ask for compression libraries that we do not use.
target_link_libraries(fenceline-cc PRIVATE FencelinePolicy
  "${FENCELINE_CLANG_OPTIONS}" $<TARGET_FILE:LLVMOption> $<TARGET_FILE:LLVMTargetParser>
  $<TARGET_FILE:LLVMSupport> $<TARGET_FILE:LLVMDemangle>)
target_link_options(fenceline-cc PRIVATE -Wl,--gc-sections -Wl,--as-needed)
target_compile_definitions(fenceline-cc PRIVATE FENCELINE_CLANG="${FENCELINE_CLANG}")
add_dependencies(fenceline-cc Fenceline)
add_custom_command(TARGET fenceline-cc POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E create_symlink fenceline-cc
    "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fenceline-c++"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink fenceline-cc
    "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fenceline-clang-scan-deps"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink "${PROJECT_SOURCE_DIR}/include"
    "${PROJECT_BINARY_DIR}/share/fenceline/include"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink "${PROJECT_SOURCE_DIR}/include"
    "${PROJECT_BINARY_DIR}/include"
  VERBATIM)
# For LTO, CMake wants these beside a compiler whose name starts with "fenceline-".
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
foreach(tool llvm-ar llvm-ranlib)
  file(CREATE_LINK "${LLVM_TOOLS_BINARY_DIR}/${tool}"
    "${PROJECT_BINARY_DIR}/bin/fenceline-${tool}" SYMBOLIC)
endforeach()
# fenceline-cc/LinkerShim.h says what these are for.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/fenceline/linkers")
foreach(linker ld ld.bfd ld.gold ld.lld ld.lld-${LLVM_VERSION_MAJOR} ld.mold)
  file(CREATE_LINK ../../../bin/fenceline-cc
    "${PROJECT_BINARY_DIR}/share/fenceline/linkers/${linker}" SYMBOLIC)
endforeach()
foreach(file mark.h linux.ignore optional.ld)
  configure_file(../share/${file} "${PROJECT_BINARY_DIR}/share/fenceline/${file}" COPYONLY)
endforeach()

configure_file(fenceline-sysroot/fenceline-sysroot "${PROJECT_BINARY_DIR}/bin" COPYONLY)
file(GLOB modules CONFIGURE_DEPENDS fenceline-sysroot/fenceline_sysroot/*.py
  fenceline-sysroot/fenceline_sysroot/*.h)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  configure_file("${module}"
    "${PROJECT_BINARY_DIR}/share/fenceline/fenceline_sysroot/${name}" COPYONLY)
endforeach()

add_executable(pack-runtime pack-runtime/Main.cpp)
target_link_libraries(pack-runtime PRIVATE FencelineAsm FencelineThunks LLVM)
set_target_properties(pack-runtime PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")

add_subdirectory(fenceline-as)
add_subdirectory(fenceline-audit)

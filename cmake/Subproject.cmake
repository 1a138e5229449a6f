# The plugin runs inside clang, so the flags of the project that fetched it
# (LTO, sanitizers, another C++ library, -Werror) must not apply.

foreach(flags CXX_FLAGS EXE_LINKER_FLAGS MODULE_LINKER_FLAGS)
  set(CMAKE_${flags} "")
endforeach()
foreach(suffix "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
endforeach()
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set_directory_properties(PROPERTIES
  COMPILE_OPTIONS "" COMPILE_DEFINITIONS "" INCLUDE_DIRECTORIES "" LINK_OPTIONS "")

cmake_minimum_required(VERSION 3.20)
project(Fenceline VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(cmake/FindToolchain.cmake)

# What every part of Fenceline is compiled with. No RTTI, so that the plugin
# also loads into hosts whose LLVM was built without it.
add_library(FencelineOptions INTERFACE)
separate_arguments(llvm_definitions NATIVE_COMMAND "${LLVM_DEFINITIONS}")
target_compile_options(FencelineOptions INTERFACE
  ${llvm_definitions} -fno-rtti -fno-exceptions -Wall -Wextra)
target_compile_definitions(FencelineOptions INTERFACE
  FENCELINE_VERSION="${PROJECT_VERSION}")
target_include_directories(FencelineOptions SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_include_directories(FencelineOptions INTERFACE "${PROJECT_SOURCE_DIR}/lib")

add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(test)

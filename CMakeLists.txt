cmake_minimum_required(VERSION 3.20)
project(Fenceline VERSION 0.1.0 LANGUAGES C CXX)

string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" is_top_level)
if(NOT is_top_level)
  include(cmake/Subproject.cmake)
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${is_top_level})
# The expression stops generators from adding a folder for each configuration.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib>")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")

include(cmake/FindToolchain.cmake)

# What every part of Fenceline is compiled with. No RTTI, so that the plugin
# also loads into hosts whose LLVM was built without it.
add_library(FencelineOptions INTERFACE)
separate_arguments(llvm_definitions NATIVE_COMMAND "${LLVM_DEFINITIONS}")
target_compile_options(FencelineOptions INTERFACE
  ${llvm_definitions} -fno-rtti -fno-exceptions -Wall -Wextra)
target_compile_definitions(FencelineOptions INTERFACE
  FENCELINE_VERSION="${PROJECT_VERSION}")
option(FENCELINE_ASSERTIONS
  "Check assertions: ours, and those in LLVM's and the C++ library's headers" OFF)
if(FENCELINE_ASSERTIONS)
  target_compile_options(FencelineOptions INTERFACE -UNDEBUG -D_GLIBCXX_ASSERTIONS
    "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
elseif(NOT LLVM_ENABLE_ASSERTIONS)
  target_compile_definitions(FencelineOptions INTERFACE NDEBUG)
endif()
target_include_directories(FencelineOptions SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_include_directories(FencelineOptions INTERFACE "${PROJECT_SOURCE_DIR}/lib")

add_subdirectory(lib)
add_subdirectory(tools)

add_library(FencelineHeaders INTERFACE)
target_include_directories(FencelineHeaders INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:include>)

# The same names after FetchContent as after find_package.
set_target_properties(Fenceline PROPERTIES EXPORT_NAME Plugin
  FENCELINE_LLVM_VERSION ${LLVM_VERSION_MAJOR} EXPORT_PROPERTIES FENCELINE_LLVM_VERSION)
set_target_properties(FencelineHeaders PROPERTIES EXPORT_NAME Headers)
set_target_properties(fenceline-cc PROPERTIES EXPORT_NAME cc)
set_target_properties(fenceline-audit PROPERTIES EXPORT_NAME audit)
add_library(Fenceline::Plugin ALIAS Fenceline)
add_library(Fenceline::Headers ALIAS FencelineHeaders)
add_executable(Fenceline::cc ALIAS fenceline-cc)
add_executable(Fenceline::audit ALIAS fenceline-audit)
include(cmake/FencelineHarden.cmake)

if(is_top_level)
  include(cmake/Install.cmake)
  add_subdirectory(provider)
  add_subdirectory(test)
endif()

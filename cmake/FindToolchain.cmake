# Finds LLVM and the clang that belongs to it. llvm-versions lists the releases that Fenceline
# builds with, the default first. LLVM_DIR, as a variable or in the environment, chooses another.

file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/llvm-versions" llvm_versions)
list(GET llvm_versions 0 default_llvm)
list(JOIN llvm_versions " or " llvm_choices)

if(NOT LLVM_DIR AND NOT "$ENV{LLVM_DIR}" STREQUAL "")
  set(LLVM_DIR "$ENV{LLVM_DIR}" CACHE PATH "The folder of LLVMConfig.cmake" FORCE)
elseif(NOT LLVM_DIR)
  list(TRANSFORM llvm_versions PREPEND llvm-config- OUTPUT_VARIABLE llvm_configs)
  find_program(FENCELINE_LLVM_CONFIG NAMES ${llvm_configs} llvm-config)
  if(NOT FENCELINE_LLVM_CONFIG)
    message(FATAL_ERROR "LLVM ${llvm_choices} was not found: run utils/install-packages, "
      "or pass -DLLVM_DIR=<prefix>/lib/cmake/llvm")
  endif()
  execute_process(COMMAND "${FENCELINE_LLVM_CONFIG}" --cmakedir
    OUTPUT_VARIABLE llvm_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(LLVM_DIR "${llvm_folder}" CACHE PATH "The folder of LLVMConfig.cmake" FORCE)
endif()

# find_package would pass over a folder that does not suit it, and take another LLVM.
if(NOT EXISTS "${LLVM_DIR}/LLVMConfig.cmake")
  message(FATAL_ERROR "LLVM_DIR is ${LLVM_DIR}, which has no LLVMConfig.cmake")
endif()
find_package(LLVM CONFIG REQUIRED)
if(NOT LLVM_VERSION_MAJOR IN_LIST llvm_versions)
  message(FATAL_ERROR "${LLVM_DIR} has LLVM ${LLVM_VERSION_MAJOR}; "
    "set LLVM_DIR to that of LLVM ${llvm_choices}")
endif()
set(FENCELINE_FIRST_LLVM "${LLVM_TOOLS_BINARY_DIR}" CACHE PATH "Set by the first run")
if(NOT FENCELINE_FIRST_LLVM STREQUAL LLVM_TOOLS_BINARY_DIR)
  message(FATAL_ERROR "another LLVM needs another build folder")
endif()

find_program(FENCELINE_CLANG clang REQUIRED
  PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH)
find_program(FENCELINE_OBJCOPY llvm-objcopy REQUIRED
  PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH)

# The wrapper reads command lines with clang's own table of options.
find_file(FENCELINE_CLANG_OPTIONS NAMES libclangOptions.a libclangDriver.a
  PATHS "${LLVM_LIBRARY_DIR}" NO_DEFAULT_PATH)
if(NOT FENCELINE_CLANG_OPTIONS)
  message(FATAL_ERROR "clang's libraries were not found in ${LLVM_LIBRARY_DIR}: run "
    "utils/install-packages, or install libclang-${LLVM_VERSION_MAJOR}-dev")
endif()

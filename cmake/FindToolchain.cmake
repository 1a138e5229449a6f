# Finds LLVM 22 and the clang that belongs to it.

if(NOT LLVM_DIR)
  find_program(FENCELINE_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
  if(FENCELINE_LLVM_CONFIG)
    execute_process(COMMAND "${FENCELINE_LLVM_CONFIG}" --cmakedir
      OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
endif()

find_package(LLVM 22.1 CONFIG QUIET HINTS "${llvm_hint}")
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "LLVM 22 was not found: run utils/install-packages, "
    "or pass -DLLVM_DIR=<prefix>/lib/cmake/llvm")
endif()

find_program(FENCELINE_CLANG clang REQUIRED
  PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH)
find_program(FENCELINE_OBJCOPY llvm-objcopy REQUIRED
  PATHS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH)

# Fails if one of FILES includes a header from outside the folders ALLOWED, LLVM's apart.
# Otherwise it touches STAMP.

cmake_minimum_required(VERSION 3.20)
list(REMOVE_ITEM ALLOWED "")
list(JOIN ALLOWED "|" folders)
foreach(file IN LISTS FILES)
  file(STRINGS "${file}" includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\"((llvm|clang|${folders})/|Internals/Releases.h)")
  if(includes)
    message(FATAL_ERROR "${file}: ${includes}\nlib/CMakeLists.txt allows only: ${folders}")
  endif()
endforeach()
file(TOUCH "${STAMP}")

# Each folder of lib/ is a library, and may include only the folders that it says it uses.
#
#   fenceline_add_layer(<folder> [USES <folder>...] [PRECOMPILED_AS <target>])
#
# The target for Audit/Code is FencelineAuditCode.

function(fenceline_glob variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

function(fenceline_add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "PRECOMPILED_AS" "USES")
  string(REPLACE / "" name "Fenceline${folder}")
  fenceline_glob(files "${folder}/*.cpp" "${folder}/*.h" "${folder}/*.def")
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${name}.checked")
  set(checker "${PROJECT_SOURCE_DIR}/cmake/CheckLayer.cmake")
  add_custom_command(OUTPUT "${stamp}"
    COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" "-DALLOWED=${folder};${ARG_USES}"
      "-DSTAMP=${stamp}" -P "${checker}"
    DEPENDS ${files} "${checker}" VERBATIM)
  add_library(${name} STATIC ${files} "${stamp}")
  # Whoever links the result chooses which run-time it holds.
  list(REMOVE_ITEM ARG_USES Runtime)
  list(TRANSFORM ARG_USES REPLACE / "")
  list(TRANSFORM ARG_USES PREPEND Fenceline)
  target_link_libraries(${name} PUBLIC FencelineOptions ${ARG_USES})
  if(ARG_PRECOMPILED_AS)
    target_precompile_headers(${name} REUSE_FROM ${ARG_PRECOMPILED_AS})
  endif()
endfunction()

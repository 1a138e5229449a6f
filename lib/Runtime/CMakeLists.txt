# Embeds assembly files in the object library NAME, for runtimeSource().
function(fenceline_embed_runtime name)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${source}" "-DINPUTS=${ARGN}"
      -P "${PROJECT_SOURCE_DIR}/cmake/EmbedRuntime.cmake"
    DEPENDS ${ARGN} "${PROJECT_SOURCE_DIR}/cmake/EmbedRuntime.cmake"
    VERBATIM)
  add_library(${name} OBJECT "${source}")
  target_link_libraries(${name} PRIVATE FencelineOptions)
endfunction()

fenceline_glob(assembly user/*.s)
fenceline_embed_runtime(FencelineRuntime ${assembly})

include("${CMAKE_CURRENT_LIST_DIR}/FencelineTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/FencelineHarden.cmake")

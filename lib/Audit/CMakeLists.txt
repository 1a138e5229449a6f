fenceline_glob(audit_sources *.cpp)
add_library(FencelineAudit STATIC ${audit_sources})
# Of the plugin's code it shares only the list syntax.
target_link_libraries(FencelineAudit PUBLIC FencelineOptions LLVM
  PRIVATE FencelineSelection)
target_precompile_headers(FencelineAudit PRIVATE
  <llvm/ADT/BitVector.h>
  <llvm/ADT/DenseMap.h>
  <llvm/ADT/StringExtras.h>
  <llvm/Support/Error.h>
  <llvm/Support/JSON.h>
  <llvm/Support/Parallel.h>
  <map>
  <set>)

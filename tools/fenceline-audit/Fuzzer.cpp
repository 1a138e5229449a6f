// libFuzzer's entry: any bytes must give a report or an error.

#include "Audit/Driver/Audit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;
using namespace fenceline::audit;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  parallel::strategy = hardware_concurrency(1);
  StringRef Bytes = toStringRef(ArrayRef(Data, Size));
  // A thin archive names other files, which are not ours to open.
  if (Bytes.starts_with("!<thin>"))
    return -1;
  Report R;
  R.IsRequired = true;
  R.Requirements = allRequirements();
  Auditor A(R);
  A.addBuffer(MemoryBuffer::getMemBufferCopy(Bytes, "input"));
  writeText(R, {/*MostFindings=*/4, /*IsVerbose=*/true}, nulls());
  return 0;
}

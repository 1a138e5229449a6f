// Keeps the short list of buffers in step with the parser's own.

#include "Asm/Buffers.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::assembly {

void OpenBuffers::list(unsigned Number) {
  Few.AddNewSourceBuffer(
      MemoryBuffer::getMemBuffer(*Files.getMemoryBuffer(Number),
                                 /*RequiresNullTerminator=*/false),
      SMLoc());
}

void OpenBuffers::addNew() {
  while (Known != Files.getNumBuffers()) {
    Open.push_back(++Known);
    list(Known);
  }
}

unsigned OpenBuffers::find(SMLoc At) {
  addNew();
  for (unsigned Number : reverse(Open))
    if (const MemoryBuffer *Buffer = Files.getMemoryBuffer(Number);
        At.getPointer() >= Buffer->getBufferStart() &&
        At.getPointer() <= Buffer->getBufferEnd())
      return Number;
  return Files.FindBufferContainingLoc(At);
}

StringRef OpenBuffers::around(SMLoc At) {
  return Files.getMemoryBuffer(find(At))->getBuffer();
}

void OpenBuffers::close(SMLoc At) {
  unsigned Number = find(At);
  if (Files.getMemoryBuffer(Number)->getBufferIdentifier() == "<instantiation>")
    erase(Open, Number);
  // A new list has to count the main file's lines again, so one is made only
  // when enough buffers have been closed to pay for that.
  uint64_t Closed = Few.getNumBuffers() - Open.size();
  if (Closed * Closed < Files.getMemoryBuffer(Open.front())->getBufferSize())
    return;
  Few = SourceMgr();
  for (unsigned Kept : Open)
    list(Kept);
}

void OpenBuffers::narrow(function_ref<void()> Report) {
  addNew();
  Few.setDiagHandler(Files.getDiagHandler(), Files.getDiagContext());
  std::swap(Files, Few);
  Report();
  std::swap(Files, Few);
}

} // namespace fenceline::assembly

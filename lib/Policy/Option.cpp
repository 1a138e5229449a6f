// Parses the value of one item.

#include "Policy/Option.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline {

Error expectedOneOf(ArrayRef<StringRef> Names) {
  return createStringError("use one of: " + join(Names, ", "));
}

Error parseFlag(bool &Out, StringRef Value) {
  return parseChoice(
      Out, Value,
      {{"true", true}, {"false", false}, {"1", true}, {"0", false}});
}

Error parseNumber(uint64_t &Out, StringRef Value, uint64_t Min, uint64_t Max) {
  uint64_t Number = 0;
  if (Value.getAsInteger(0, Number) || Number < Min || Number > Max)
    return createStringError("use a number from " + Twine(Min) + " to " +
                             Twine(Max));
  Out = Number;
  return Error::success();
}

} // namespace fenceline

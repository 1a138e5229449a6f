// Splits a selection into items, and hands each to its option.

#include "Policy/Selection.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include <array>

using namespace llvm;

namespace fenceline {

static std::array<OptionGroup, 6> optionGroups() {
  return {slhOptions(),       sesesOptions(),  indirectOptions(),
          callDepthOptions(), kernelOptions(), vaultOptions()};
}

SmallVector<const Option *> allOptions() {
  SmallVector<const Option *> All;
  for (const OptionGroup &Group : optionGroups())
    append_range(All, make_pointer_range(Group.Options));
  static constexpr Option IgnoreList = {
      IgnoreListItem, "=FILE: exempt the functions and files that FILE names",
      [](Policy &, StringRef Path) -> Error {
        return Path.empty() ? createStringError("name a file")
                            : Error::success();
      }};
  All.push_back(&IgnoreList);
  return All;
}

SmallVector<StringRef> splitSelection(StringRef List) {
  SmallVector<StringRef> Items;
  for (StringRef Item : split(List, ','))
    if (!Item.trim().empty())
      Items.push_back(Item.trim());
  return Items;
}

std::string quoted(StringRef Text) {
  std::string Result = "'";
  raw_string_ostream(Result).write_escaped(Text) << "'";
  return Result;
}

Error applyItem(Policy &P, StringRef Item) {
  StringRef Name = Item.split('=').first;
  StringRef Value = Item.split('=').second;
  SmallVector<const Option *> Options = allOptions();
  const Option *Nearest =
      *min_element(Options, [Name](const Option *A, const Option *B) {
        return A->Name.edit_distance(Name) < B->Name.edit_distance(Name);
      });
  if (Nearest->Name != Name)
    return createStringError("unknown option " + quoted(Name) +
                             "; did you mean '" + Nearest->Name + "'?");
  if (Error E = Nearest->Apply(P, Value))
    return createStringError("bad value " + quoted(Value) + " for '" + Name +
                             "'; " + toString(std::move(E)));
  return Error::success();
}

Error checkPolicy(const Policy &P) {
  for (const OptionGroup &Group : optionGroups())
    if (Error E = Group.Validate(P))
      return E;
  return Error::success();
}

Expected<Policy> parseSelection(StringRef List) {
  Policy P;
  for (StringRef Item : splitSelection(List))
    if (Error E = applyItem(P, Item))
      return E;
  if (Error E = checkPolicy(P))
    return E;
  return P;
}

std::vector<std::string> listWeakenings(const Policy &P) {
  std::vector<std::string> Sentences;
  for (const Option *O : allOptions())
    if (O->Weakening)
      Sentences.push_back(O->Weakening(P));
  erase(Sentences, "");
  return Sentences;
}

} // namespace fenceline

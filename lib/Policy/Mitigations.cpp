// Edits, joins and compares selections, item by item.

#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "llvm/ADT/StringExtras.h"
#include <map>

using namespace llvm;

namespace fenceline {

static constexpr StringLiteral SLHLevels[] = {"loads", "strong", "lfence"};
static constexpr StringLiteral SESESLevels[] = {"control-flow", "lvi",
                                                "minimal", "full"};
static constexpr StringLiteral RandpolineLevels[] = {"register", "direct"};
static constexpr StringLiteral CallDepthLevels[] = {"confuse", "stuff"};
static constexpr StringLiteral OneLevel[] = {"true"};

static constexpr Mitigation Mitigations[] = {
    {"slh", SLHLevels, "loads"},
    {"seses", SESESLevels, "full"},
    {"retpoline", OneLevel, "true"},
    {"randpoline", RandpolineLevels, "direct"},
    {"call-depth", CallDepthLevels, "stuff"}};

ArrayRef<Mitigation> allMitigations() { return Mitigations; }

/// Values by name.
using Items = std::map<StringRef, StringRef>;

static const Mitigation *findMitigation(StringRef Name) {
  const Mitigation *M = find_if(
      Mitigations, [Name](const Mitigation &M) { return M.Name == Name; });
  return M == std::end(Mitigations) ? nullptr : M;
}

static bool refines(StringRef Name, const Mitigation &M) {
  return Name.consume_front(M.Name) && Name.starts_with("-");
}

static void turnOff(Items &All, const Mitigation &M) {
  for (auto I = All.begin(); I != All.end();)
    I = I->first == M.Name || refines(I->first, M) ? All.erase(I)
                                                   : std::next(I);
}

static void set(Items &All, StringRef Item) {
  auto [Name, Value] = Item.split('=');
  const Mitigation *M = findMitigation(Name);
  if (M && (Value == "false" || Value == "0"))
    turnOff(All, *M);
  else if (Name == "vault" && (Value == "false" || Value == "0"))
    All.erase(Name);
  else if (M)
    All[Name] = Value.empty() || Value == "1" ? StringRef(M->BareLevel) : Value;
  else if (Name != IgnoreListItem)
    All[Name] = Value == "true" ? "" : Value;
}

static Items read(StringRef List) {
  Items All;
  for (StringRef Item : splitSelection(List))
    set(All, Item);
  return All;
}

static std::string write(const Items &All) {
  SmallVector<std::string> Parts;
  for (const Option *O : allOptions()) {
    auto Item = All.find(O->Name);
    if (Item == All.end())
      continue;
    const Mitigation *M = findMitigation(O->Name);
    bool IsBare = Item->second == (M ? StringRef(M->BareLevel) : "");
    Parts.push_back(O->Name.str() + (IsBare ? "" : "=" + Item->second.str()));
  }
  return join(Parts, ",");
}

static Expected<Policy> policyOf(const Items &All) {
  Policy P;
  for (const Option *O : allOptions())
    if (auto Item = All.find(O->Name); Item != All.end())
      if (Error E = O->Apply(P, Item->second))
        return E;
  if (Error E = checkPolicy(P))
    return E;
  return P;
}

static bool isValid(const Items &All) {
  return !errorToBool(policyOf(All).takeError());
}

/// Adds as many of \p Optional as go with what \p All already holds.
static void addWhatFits(Items &All, const Items &Optional) {
  Items Together = All;
  Together.insert(Optional.begin(), Optional.end());
  if (isValid(Together)) {
    All = std::move(Together);
    return;
  }
  for (const auto &Item : Optional)
    if (All.insert(Item).second && !isValid(All))
      All.erase(Item.first);
}

static StringRef levelIn(const Items &All, const Mitigation &M) {
  return All.count(M.Name) ? All.at(M.Name) : "";
}

StringRef levelIn(StringRef List, const Mitigation &M) {
  return levelIn(read(List), M);
}

bool turnsOn(StringRef List, StringRef MitigationName) {
  return read(List).count(MitigationName);
}

static Error applyExemption(Items &All, StringRef Name) {
  SmallVector<StringRef> Names;
  for (const Mitigation &M : Mitigations) {
    Names.push_back(M.Name);
    if (Name == M.Name || Name == "all")
      turnOff(All, M);
  }
  Names.push_back("all");
  if (is_contained(Names, Name))
    return Error::success();
  return createStringError("cannot opt out of " + quoted(Name) + "; " +
                           toString(expectedOneOf(Names)));
}

/// Whether \p Item is a bare mitigation that \p All has at that level or above.
static bool isCovered(StringRef Item, const Items &All) {
  const Mitigation *Bare = findMitigation(Item);
  return Bare && All.count(Item) &&
         find(Bare->Levels, All.at(Item)) >=
             find(Bare->Levels, Bare->BareLevel);
}

Expected<std::string> addUpSelections(ArrayRef<std::string> Lists) {
  SmallVector<StringRef> Sum;
  for (StringRef List : Lists) {
    SmallVector<StringRef> New = splitSelection(List);
    if (is_contained(New, "none")) {
      erase(New, "none");
      Expected<Policy> Rest = parseSelection(join(New, ","));
      if (!Rest)
        return Rest.takeError();
      if (Rest->hasMitigation())
        return createStringError("'none' contradicts the rest of the "
                                 "selection; give it in a flag of its own");
      Sum.clear();
    }
    std::string Joined = join(Sum, ",");
    const Items Earlier = read(Joined);
    erase_if(New, [&](StringRef Item) { return isCovered(Item, Earlier); });
    append_range(Sum, New);
  }
  return join(Sum, ",");
}

Expected<std::string> editSelection(StringRef Base, StringRef Edits) {
  const Items Before = read(Base);
  Items All = Before;
  for (StringRef Item : splitSelection(Edits)) {
    Policy Scratch;
    bool IsExemption = Item.consume_front("no-");
    if (Error E =
            IsExemption ? applyExemption(All, Item) : applyItem(Scratch, Item))
      return E;
    if (IsExemption)
      continue;
    // Asking for a mitigation does not lower the level that it has already.
    if (!isCovered(Item, All))
      set(All, Item);
  }

  // What refined the old level may have no meaning at the new one.
  Items Inherited;
  const Items Asked = read(Edits);
  for (const Mitigation &M : Mitigations)
    if (All.count(M.Name) && All[M.Name] != levelIn(Before, M))
      for (const auto &Item : Before)
        if (refines(Item.first, M) && !Asked.count(Item.first))
          Inherited.insert(All.extract(Item.first));
  addWhatFits(All, Inherited);

  Expected<Policy> P = policyOf(All);
  if (!P)
    return P.takeError();
  return P->asksForAnything() ? write(All) : "";
}

/// Whether \p Item of \p Owner takes protection away that \p Other asks for.
static bool weakens(const Items::value_type &Item, const Items &Owner,
                    const Items &Other) {
  if (Other.count(Item.first) || none_of(Mitigations, [&](const Mitigation &M) {
        return refines(Item.first, M) && Other.count(M.Name);
      }))
    return false;
  std::optional<Policy> P = expectedToOptional(policyOf(Owner));
  return P && any_of(allOptions(), [&](const Option *O) {
           return O->Name == Item.first && O->Weakening &&
                  !O->Weakening(*P).empty();
         });
}

static bool isGreaterNumber(StringRef A, StringRef B) {
  uint64_t X = 0;
  uint64_t Y = 0;
  return !A.getAsInteger(0, X) && !B.getAsInteger(0, Y) && X > Y;
}

std::string joinSelections(StringRef A, StringRef B) {
  if (A == B || B.empty())
    return A.str();
  const Items First = read(A);
  const Items Second = read(B);
  Items All;
  for (const Mitigation &M : Mitigations)
    for (StringRef Level : M.Levels)
      if (levelIn(First, M) == Level || levelIn(Second, M) == Level)
        All[M.Name] = Level;
  // The retpoline stops all that the randpoline does.
  if (First.count("retpoline") && !First.count("randpoline"))
    All.erase("randpoline");

  Items Refinements;
  auto Collect = [&](const Items &Owner, const Items &Other) {
    for (const auto &Item : Owner) {
      if (findMitigation(Item.first) || weakens(Item, Owner, Other))
        continue;
      StringRef &Value = Refinements.insert(Item).first->second;
      if (isGreaterNumber(Item.second, Value))
        Value = Item.second;
    }
  };
  Collect(First, Second);
  Collect(Second, First);
  addWhatFits(All, Refinements);
  return write(All);
}

bool covers(StringRef Outer, StringRef Inner) {
  return joinSelections(Outer, Inner) == Outer;
}

} // namespace fenceline

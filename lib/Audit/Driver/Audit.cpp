// Takes each file, or member of an archive, through the steps of the audit.

#include "Audit/Driver/Audit.h"
#include "Audit/Binary/OnDemand.h"
#include "Audit/Checks/Checks.h"
#include "Audit/Driver/Linux.h"
#include "Audit/Flow/Arguments.h"
#include "Audit/Recovery/Recovery.h"
#include "Audit/Report/Describer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

using namespace llvm;

namespace fenceline::audit {

/// Keeps every index within 32 bits.
static constexpr uint64_t LargestFile = uint64_t(4) << 30;

static Findings check(const Program &P, const Requirement &R) {
  switch (R.What) {
  case Property::SLHLoads:
  case Property::SLHStrong:
    return checkMasks(P, R);
  case Property::Randpoline:
  case Property::Retpoline:
    return checkIndirectBranches(P, R);
  case Property::DepthStuff:
  case Property::DepthConfuse:
    return checkCallDepth(P, R);
  case Property::KernelEntry:
    return checkKernelExits(P);
  default:
    return checkFences(P, R);
  }
}

/// Adds what could not be followed, and gives each part the findings in it.
static void complete(const Program &P, const BitVector &Scope, Findings &All) {
  for (auto [N, F] : enumerate(P.Functions)) {
    if (!Scope[N] || (F.Problems.empty() && F.Parts.empty()))
      continue;
    std::vector<Finding> Found = std::exchange(All[N], {}).unpack();
    std::map<uint64_t, StringRef> Problems;
    for (const Problem &Unknown : F.Problems)
      Problems.emplace(Unknown.Address, Unknown.What);
    for (auto [Address, What] : Problems)
      Found.push_back({Rule::NotUnderstood,
                       Address,
                       What.str(),
                       {{Address, Finding::Part::Here}}});

    std::map<uint32_t, std::vector<Finding>> ByFunction;
    for (Finding &One : Found) {
      uint32_t Around = P.functionAround(One.Address);
      bool IsInPart =
          Around != NoIndex && P.Functions[Around].Purpose == Role::Part;
      ByFunction[IsInPart ? Around : N].push_back(std::move(One));
    }
    for (auto &[Function, List] : ByFunction) {
      append_range(List, All[Function].unpack());
      sort(List, [](const Finding &A, const Finding &B) {
        return std::tie(A.Address, A.Broken, A.Detail) <
               std::tie(B.Address, B.Broken, B.Detail);
      });
      All[Function] = PackedFindings(List);
    }
  }
}

static void describeLimits(const Program &P, FileReport &File) {
  File.BuildID = P.File.BuildID;
  File.FunctionCount = P.Functions.size();
  for (const std::string &Import : P.File.Imports)
    File.Imports.push_back(printable(Import));
  sort(File.Imports);
  File.MayCallDlopen = mayCallDlopen(P.File);
  File.LoadsGlibcModules = loadsGlibcModules(P.File);
  for (const Dependencies::Library &Library : P.File.Needs.Libraries)
    if (Library.Tag != Dependencies::Kind::Auxiliary)
      File.Libraries.push_back(printable(Library.Name));
  size_t RegisterHops = 0;
  for (auto [N, F] : enumerate(P.Functions)) {
    if (F.From != Origin::User)
      File.Foreign.emplace_back(F.From, printable(F.Name));
    if (F.Purpose == Role::Ordinary)
      RegisterHops += count_if(P.bodyOf(N).Code, [](const Instruction &I) {
        return I.Through == Protection::RegisterHop;
      });
  }
  if (RegisterHops)
    File.Notes.push_back("Branches through a register hop, which is an "
                         "indirect branch at a known address: " +
                         utostr(RegisterHops) + ".");
  if (P.File.Kind == ImageKind::Object)
    File.Notes.emplace_back("Linking adds stubs and helpers, and may replace "
                            "weak functions. Audit the linked file too.");
}

SmallVector<unsigned> Auditor::matchLines(const FileReport &File,
                                          uint32_t Function,
                                          const SourceLine &Source) {
  Describer &Describe = *File.Describe;
  StringRef Linked = Describe.Objects.objectAt(
      Describe.program().Functions[Function].Extent.Start);
  auto [Archive, Member] = Linked.ends_with(")")
                               ? Linked.drop_back().rsplit('(')
                               : std::pair(Linked, StringRef());
  // A gate's body, its task and a private copy go by their name in the source.
  std::string Symbol = Describe.symbolOf(Function);
  StringRef Written =
      StringRef(Symbol).split(".vault").first.split(".task").first;
  return Ignored.match(
      {{Symbol, Describe.nameOf(Function), Written, displayName(Written)},
       {Source.File, Source.Unit},
       {File.Path, File.Member, Archive, Member}});
}

/// A stub is there for its callers, so a line that matches them all matches it.
SmallVector<unsigned> Auditor::matchCallers(const FileReport &File,
                                            uint32_t Stub) {
  if (!Stubs)
    Stubs = findStubUses(File.Describe->program());
  const StubUse &Use = (*Stubs)[Stub];
  if (Use.IsExposed)
    return {};
  SmallVector<unsigned> Common;
  for (auto [N, Call] : enumerate(Use.Calls)) {
    SmallVector<unsigned> Lines =
        matchLines(File, Call.Caller, File.Describe->lineOf(Call.Address));
    if (N == 0)
      Common = Lines;
    erase_if(Common, [&](unsigned Line) { return !is_contained(Lines, Line); });
    if (Common.empty())
      break;
  }
  return Common;
}

std::vector<Verdict> Auditor::judge(const FileReport &File, uint32_t Function,
                                    const Requirement &Against,
                                    ArrayRef<Finding> Found) {
  Describer &Describe = *File.Describe;
  std::vector<Verdict> Verdicts(Found.size());
  // Behind a gate, such code runs with the vault open like any other.
  bool IsStartUp =
      !Out.IsStrict && Against.What != Property::Vault &&
      Describe.program().Functions[Function].From == Origin::StartUp;
  std::optional<SourceLine> Matched;
  SmallVector<unsigned> Lines;
  for (auto [One, Result] : zip(Found, Verdicts)) {
    if (SourceLine Source =
            Ignored.empty() ? SourceLine() : Describe.lineOf(One.Address);
        !Ignored.empty() && (!Matched || Matched->File != Source.File)) {
      Matched = Source;
      Lines = matchLines(File, Function, Source);
      if (Describe.program().Functions[Function].Purpose == Role::Stub)
        append_range(Lines, matchCallers(File, Function));
    }
    auto Known = Reached.find({One.Address, One.Detail});
    ReachedCode Code = Known == Reached.end() || Against.What != Property::Vault
                           ? ReachedCode()
                           : Known->second;
    const IgnoreLine *Line = Ignored.findExcuse(
        Ignored.matchAlso(Lines, Code.Names), Against, One.Broken);
    if (IsStartUp)
      Result = {Excuse::StartUp, "start-up files, without --strict"};
    else if (!Out.IsStrict && !Code.Exception.empty())
      Result = {Excuse::Stated, Code.Exception.str()};
    else if (Line)
      Result = {Excuse::IgnoreList, printable(Line->Description)};
    else if (Accepted.accepts(File, Function, Against, One.Broken))
      Result = {Excuse::Baseline, "baseline"};
  }
  return Verdicts;
}

Findings Auditor::findInVault(const Program &P, FileReport &File,
                              BitVector &Scope) {
  VaultFindings Result =
      checkVault(P, Out.IsOnlyReach ? VaultPart::Reach : VaultPart::All);
  Reached = std::move(Result.Reached);
  Scope = std::move(Result.Scope);
  HasGate |= Result.Gates != 0;
  if (!FirstWithCode && !P.Functions.empty())
    FirstWithCode = Out.Files.size();
  File.Notes.push_back(
      "Gates: " + utostr(Result.Gates) +
      ". Functions that they can reach: " + utostr(Scope.count()) + ".");
  return std::move(Result.Found);
}

/// A program may keep its gates in a library, so one file with none is fine.
void Auditor::requireSomeGate() {
  auto Vault = find_if(Out.Requirements, [](const Requirement &R) {
    return R.What == Property::Vault;
  });
  if (HasGate || Out.IsOnlyReach || Vault == Out.Requirements.end() ||
      !Out.Errors.empty())
    return;
  if (!FirstWithCode)
    return Out.Errors.push_back("there is no code, and so no gate");
  FileReport &File = Out.Files[*FirstWithCode];
  Finding None = {Rule::VaultNone,
                  File.Describe->program().Functions[0].Extent.Start};
  File.Found.push_back({0,
                        uint32_t(Vault - Out.Requirements.begin()),
                        PackedFindings(None),
                        {0}});
  ++File.OpenCount;
}

void Auditor::collect(const Program &P, FileReport &File) {
  Stubs.reset();
  StringMap<uint32_t> VerdictNumbers = {{"", 0}};
  for (auto [Number, Required] : enumerate(Out.Requirements)) {
    OnProgress(File.name() + ": checking " + Required.name());
    BitVector Scope(P.Functions.size(), true);
    Findings All = Required.What == Property::Vault
                       ? findInVault(P, File, Scope)
                       : check(P, Required);
    complete(P, Scope, All);
    Coverage &Row = File.Covered.emplace_back();
    for (auto [N, F] : enumerate(P.Functions)) {
      if (!Scope[N] && All[N].empty())
        continue;
      std::vector<Finding> Found = All[N].unpack();
      std::vector<Verdict> Verdicts = judge(File, N, Required, Found);
      Coverage::Column Column = Coverage::Protected;
      for (auto [One, Judged] : zip(Found, Verdicts))
        Column = std::max(Column, !Judged.isOpen() ? Coverage::Exempt
                                  : One.Broken == Rule::NotUnderstood
                                      ? Coverage::NotUnderstood
                                      : Coverage::Open);
      ++Row.Functions[Column];
      Row.Bytes[Column] += F.Extent.End - F.Extent.Start;
      if (!Out.IsRequired || Found.empty())
        continue;

      FunctionFindings &Group = File.Found.emplace_back(FunctionFindings{
          uint32_t(N), uint32_t(Number), std::move(All[N]), {}});
      Group.ShowsMitigation = showsMitigation(P.bodyOf(N), Required);
      Group.Verdicts.reserve(Verdicts.size());
      for (const Verdict &Judged : Verdicts) {
        auto [Known, IsNew] =
            VerdictNumbers.try_emplace(Judged.Reason, File.Verdicts.size());
        if (IsNew)
          File.Verdicts.push_back(Judged);
        Group.Verdicts.push_back(Known->second);
        ++(Judged.isOpen() ? File.OpenCount : File.ExemptCount);
      }
    }
  }
}

Error Auditor::addImage(std::unique_ptr<MemoryBuffer> Bytes, FileReport File) {
  OnProgress(File.name() + ": reading");
  std::string Stale;
  Expected<Image> Loaded = loadImage(*Bytes, Debug.find(*Bytes, Stale));
  if (!Loaded)
    return Loaded.takeError();
  if (Loaded->DebugFile)
    File.Notes.push_back("Debug file: " +
                         printable(Loaded->DebugFile->getBufferIdentifier()));
  else if (!Stale.empty())
    File.Notes.push_back("Debug file of another build, not used: " +
                         printable(Stale));
  if (Error E = readAsLinuxIfRequired(*Loaded, Out.Requirements))
    return E;
  File.SHA256 = toHex(SHA256::hash(arrayRefFromStringRef(Bytes->getBuffer())),
                      /*LowerCase=*/true);
  File.Describe =
      std::make_shared<Describer>(std::move(Bytes), std::move(*Loaded));
  Program &P = File.Describe->program();
  if (P.File.Kind == ImageKind::Object)
    File.Describe->OwnName = File.name();
  else
    File.Describe->Objects = LinkMap(std::exchange(MapText, {}), P.File);
  File.GetsVDSO =
      P.File.Entry && none_of(Out.Requirements, [](auto &R) {
        return R.Options.Kernel.isKernel() || R.What == Property::KernelEntry;
      });
  Checked.insert(P.File.Needs.OwnName);
  Checked.insert(sys::path::filename(File.Path).str());
  if (Error E = readUnwindTables(P.File).moveInto(P.Unwind))
    return E;
  findFunctions(P);
  if (P.Functions.empty() && P.File.Kind != ImageKind::Object)
    File.Notes.emplace_back("The file has no code.");
  OnProgress(File.name() + ": following " + Twine(P.Functions.size()) +
             " functions");
  recoverFunctions(P);
  findRegisterUse(P);

  describeLimits(P, File);
  collect(P, File);
  // A line may also name code that has no finding.
  for (size_t N = 0; N != P.Functions.size() && !Ignored.empty(); ++N)
    matchLines(File, N, File.Describe->lineOf(P.Functions[N].Extent.Start));
  // The report needs only names and bytes, and those only for findings.
  P.Code = {};
  if (File.Found.empty() && FirstWithCode != Out.Files.size())
    File.Describe.reset();
  Out.Files.push_back(std::move(File));
  return Error::success();
}

static std::string describeError(StringRef Name, Error E) {
  std::string Text = toString(std::move(E));
  return printable(Name.str() + ": " + StringRef(Text).split('\n').first.str());
}

Error Auditor::addArchive(MemoryBufferRef Bytes) {
  auto Archive = object::Archive::create(Bytes);
  if (!Archive)
    return Archive.takeError();
  Error Problem = Error::success();
  size_t Members = 0;
  for (const object::Archive::Child &Child : (*Archive)->children(Problem)) {
    ++Members;
    FileReport File;
    File.Path = printable(Bytes.getBufferIdentifier());
    Expected<StringRef> Name = Child.getName();
    if (!Name)
      return joinErrors(Name.takeError(), std::move(Problem));
    File.Member = printable(*Name);
    Expected<MemoryBufferRef> Member = Child.getMemoryBufferRef();
    // LLVM believes the size in a member's header.
    if (Member && !(*Archive)->isThin() &&
        (Member->getBufferStart() > Bytes.getBufferEnd() ||
         Member->getBufferSize() >
             size_t(Bytes.getBufferEnd() - Member->getBufferStart())))
      return joinErrors(createStringError("the archive is cut short"),
                        std::move(Problem));
    // An archive aligns its members to two bytes, and ELF needs eight.
    if (Error E =
            Member
                ? addImage(MemoryBuffer::getMemBufferCopy(Member->getBuffer()),
                           File)
                : Member.takeError())
      Out.Errors.push_back(describeError(File.name(), std::move(E)));
  }
  if (Problem)
    return Problem;
  return Members ? Error::success() : createStringError("the archive is empty");
}

void Auditor::addBuffer(std::unique_ptr<MemoryBuffer> Buffer) {
  MemoryBufferRef Bytes = *Buffer;
  FileReport File;
  File.Path = printable(Bytes.getBufferIdentifier());
  if (Error E = Bytes.getBufferSize() > LargestFile
                    ? createStringError("larger than the limit of 4 GiB")
                : identify_magic(Bytes.getBuffer()) == file_magic::archive
                    ? addArchive(Bytes)
                    : addImage(std::move(Buffer), File))
    Out.Errors.push_back(describeError(File.Path, std::move(E)));
}

void Auditor::addFile(StringRef Path) {
  // A device or a pipe might never end.
  if (bool IsSpecial = false; !sys::fs::is_other(Path, IsSpecial) && IsSpecial)
    Out.Errors.push_back(printable(Path) + ": not a regular file");
  else if (auto Buffer = MemoryBuffer::getFile(
               Path, /*IsText=*/false, /*RequiresNullTerminator=*/false))
    addBuffer(std::move(*Buffer));
  else
    Out.Errors.push_back(
        describeError(Path, errorCodeToError(Buffer.getError())));
}

void Auditor::finish() {
  requireSomeGate();
  Ignored.listUnused(Out);
  Accepted.listUnused(Out.UnusedExcuses);
  for (const FileReport &File : Out.Files)
    for (const std::string &Library : File.Libraries)
      if (!Checked.count(Library))
        Out.UncheckedLibraries.insert(Library);
}

} // namespace fenceline::audit

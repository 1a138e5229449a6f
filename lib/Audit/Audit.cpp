#include "Audit/Audit.h"
#include "Audit/Checks/Checks.h"
#include "Audit/Flow/Arguments.h"
#include "Audit/Report/Describer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Parallel.h"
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

static void addProblems(const Function &F, std::vector<Finding> &Found) {
  std::map<uint64_t, StringRef> ByAddress;
  for (const Problem &Unknown : F.Problems)
    ByAddress.emplace(Unknown.Address, Unknown.What);
  for (auto [Address, What] : ByAddress)
    Found.push_back(
        {Rule::NotUnderstood, Address, What.str(), {{Address, "here"}}});
  sort(Found, [](const Finding &A, const Finding &B) {
    return std::tie(A.Address, A.Broken, A.Detail) <
           std::tie(B.Address, B.Broken, B.Detail);
  });
}

static void describeLimits(const Program &P, FileReport &File) {
  File.BuildID = P.File.BuildID;
  for (const std::string &Import : P.File.Imports)
    File.Imports.push_back(printable(Import));
  sort(File.Imports);
  for (const std::string &Library : P.File.NeededLibraries)
    File.Libraries.push_back(printable(Library));
  size_t RegisterHops = 0;
  for (const Function &F : P.Functions) {
    if (F.From != Origin::User)
      File.Foreign.emplace_back(F.From, printable(F.Name));
    if (F.Purpose == Role::Ordinary)
      RegisterHops += count_if(F.Code, [](const Instruction &I) {
        return I.Through == Guard::RegisterHop;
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

void Auditor::collect(const Program &P, FileReport &File) {
  Describer Describe(P);
  size_t Flows = 0;
  for (auto [Number, Required] : enumerate(Out.Requirements)) {
    OnProgress(File.name() + ": checking " + Required.name());
    Findings All = check(P, Required);
    Coverage &Row = File.Covered.emplace_back();
    for (auto [F, Found] : zip(P.Functions, All)) {
      addProblems(F, Found);
      Coverage::Column Column = Coverage::Protected;
      std::map<Rule, unsigned> Ordinals;
      for (const Finding &One : Found) {
        ReportedFinding Entry =
            Describe.describe(F, One, Required, Ordinals[One.Broken]++);
        Entry.Against = Number;
        if (F.From == Origin::StartUp && !Out.IsStrict) {
          Entry.Excused = Excuse::StartUp;
          Entry.Reason = "start-up files, without --strict";
        }
        Ignored.apply(File, Required, Entry);
        Accepted.apply(File, Required, Entry);
        bool IsOpen = Entry.Excused == Excuse::None;
        Column = std::max(Column, !IsOpen ? Coverage::Exempt
                                  : One.Broken == Rule::NotUnderstood
                                      ? Coverage::NotUnderstood
                                      : Coverage::Open);
        if (!Out.IsRequired)
          continue;
        if (Flows < MostFlows)
          Entry.Steps = Describe.describeFlow(One);
        Flows += IsOpen;
        File.Found.push_back(std::move(Entry));
      }
      ++Row.Functions[Column];
      Row.Bytes[Column] += F.Extent.End - F.Extent.Start;
    }
  }
}

Error Auditor::addImage(MemoryBufferRef Bytes, FileReport File) {
  OnProgress(File.name() + ": reading");
  // An archive aligns its members to two bytes, and ELF needs eight.
  std::unique_ptr<MemoryBuffer> Aligned;
  if (!isAddrAligned(Align(8), Bytes.getBufferStart())) {
    Aligned = MemoryBuffer::getMemBufferCopy(Bytes.getBuffer());
    Bytes = *Aligned;
  }
  Expected<Image> Loaded = loadImage(Bytes);
  if (!Loaded)
    return Loaded.takeError();
  Program P = {*Loaded, {}, {}, {}};
  if (Error E = readUnwindTables(*Loaded).moveInto(P.Unwind))
    return E;
  findFunctions(P);
  if (P.Functions.empty() && Loaded->Kind != ImageKind::Object)
    File.Notes.emplace_back("The file has no code.");
  OnProgress(File.name() + ": following " + Twine(P.Functions.size()) +
             " functions");
  parallelForEach(P.Functions, [&P](Function &F) { recoverControlFlow(P, F); });
  linkFunctions(P);
  findRegisterUse(P);

  File.SHA256 = toHex(SHA256::hash(arrayRefFromStringRef(Bytes.getBuffer())),
                      /*LowerCase=*/true);
  describeLimits(P, File);
  collect(P, File);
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
    if (Error E = Member ? addImage(*Member, File) : Member.takeError())
      Out.Errors.push_back(describeError(File.name(), std::move(E)));
  }
  if (Problem)
    return Problem;
  return Members ? Error::success() : createStringError("the archive is empty");
}

void Auditor::addBuffer(MemoryBufferRef Bytes) {
  FileReport File;
  File.Path = printable(Bytes.getBufferIdentifier());
  if (Error E = Bytes.getBufferSize() > LargestFile
                    ? createStringError("larger than the limit of 4 GiB")
                : identify_magic(Bytes.getBuffer()) == file_magic::archive
                    ? addArchive(Bytes)
                    : addImage(Bytes, File))
    Out.Errors.push_back(describeError(File.Path, std::move(E)));
}

void Auditor::addFile(StringRef Path) {
  // A device or a pipe might never end.
  if (bool IsSpecial = false; !sys::fs::is_other(Path, IsSpecial) && IsSpecial)
    return Out.Errors.push_back(printable(Path) + ": not a regular file");
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (Buffer)
    addBuffer(**Buffer);
  else
    Out.Errors.push_back(
        describeError(Path, errorCodeToError(Buffer.getError())));
}

void Auditor::finish() {
  Ignored.listUnused(Out.UnusedExcuses);
  Accepted.listUnused(Out.UnusedExcuses);
}

} // namespace fenceline::audit

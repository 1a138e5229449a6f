// The state behind recoverControlFlow(). ControlFlow.cpp has the steps,
// Labels.cpp the targets of jumps with no table, and Linux.cpp what Linux's
// patches and traps add.

#ifndef FENCELINE_AUDIT_RECOVERY_CONTROLFLOW_H
#define FENCELINE_AUDIT_RECOVERY_CONTROLFLOW_H

#include "Audit/Recovery/JumpTables.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include <set>

namespace fenceline::audit {

class Recovery {
public:
  Recovery(const Program &P, Body &F) : P(P), F(F), Extents{F.Extent} {}
  void run();
  uint64_t findEnd();

private:
  /// How deeply jump tables may nest.
  static constexpr unsigned MostRounds = 64;

  struct Destination {
    uint64_t Address;
    EdgeKind Kind;
  };
  using Destinations = llvm::SmallVector<Destination, 2>;

  void problem(uint64_t Address, llvm::StringRef What) {
    F.Problems.push_back({Address, What});
  }
  bool claim(uint64_t Address);
  bool isSignalReturn(const Instruction &I) const;
  void classify(Instruction &I);
  Destinations writtenDestinations(const Instruction &I) const;
  Destinations destinations(const Instruction &I) const;
  void descend(uint64_t Start);
  void buildBlocks();
  void orderBlocks(llvm::ArrayRef<uint32_t> Roots);
  bool addTargets(uint64_t Jump, llvm::ArrayRef<uint64_t> Addresses);
  void resolveTables();
  std::vector<Range> findGaps() const;
  bool followsResumableTrap(uint64_t Address) const;
  std::optional<uint64_t> skipCaptureLoop(uint64_t Address) const;
  void adoptGaps();
  void adoptNamedParts();
  void openTakenParts();
  uint64_t findLastLandingPad() const;
  uint64_t findFirstUnreached();
  bool mayCallThrough(const IndirectJump &Jump,
                      llvm::ArrayRef<uint64_t> Entries) const;

  // Labels.cpp
  std::set<uint64_t> listLabels() const;
  bool hasFrame() const;
  bool mayGoToLabel(uint64_t Jump, bool HasLeftFrame) const;
  std::set<uint64_t> proposeCases() const;
  std::set<uint64_t> findOrphansInDifferences() const;
  void dropReachedOrphans(const std::set<uint64_t> &Proposed);
  bool followLabels(llvm::ArrayRef<uint64_t> Labels);
  void findTablesBehindLabels(std::set<uint64_t> Proposed);
  void guessTargets();

  // Linux.cpp. Each does nothing, or gives false, for any other file.
  bool isInLinuxPatch(const Instruction &I) const;
  void addLinuxVariants(const Instruction &I, Destinations &All) const;
  void adoptLinuxVariants(uint64_t Root);
  bool linuxKeepsSwitchesWritable() const;
  bool linuxResumesAt(uint64_t TrapEnd) const;
  void resumeAfterLinuxWarnings();

  const Program &P;
  Body &F;
  /// Its own, and those of the parts that have been reached.
  std::vector<Range> Extents;
  llvm::DenseSet<uint32_t> Parts;
  std::vector<Instruction> Found;
  llvm::DenseMap<uint64_t, uint32_t> Numbers;
  llvm::DenseSet<uint64_t> Undecodable;
  /// By the address of the jump.
  std::map<uint64_t, std::set<uint64_t>> Targets;
  /// The indirect jumps with no table, and whether the frame is gone by then.
  std::map<uint64_t, bool> Unresolved;
  /// The return sites of calls that are taken never to return.
  std::set<uint64_t> DeadSites;
  /// The ends of traps, and of those that the compiler took to fall through.
  std::set<uint64_t> TrapEnds, Resumed;
  /// The targets in tables that only one switch can use.
  std::set<uint64_t> Cases;
  std::vector<uint64_t> Orphans;
  size_t Foreign = 0, IndirectEdges = 0;
  bool HasIndirectJump = false;
  /// Whether the extent may take in the functions that follow this one.
  bool SeeksEnd = false;
};

} // namespace fenceline::audit

#endif

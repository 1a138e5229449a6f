// A finding: a broken rule, its place, and the flow that leads to it.

#ifndef FENCELINE_AUDIT_CHECKS_FINDING_H
#define FENCELINE_AUDIT_CHECKS_FINDING_H

#include "Audit/Code/Program.h"
#include "llvm/ADT/DenseMap.h"

namespace fenceline::audit {

enum class Rule : uint8_t {
#define RULE(Name, ID, Problem, Fix) Name,
#include "Policy/Rules.def"
};

struct RuleInfo {
  llvm::StringLiteral ID, Problem, Fix;
};

llvm::ArrayRef<RuleInfo> allRules();
inline const RuleInfo &describe(Rule R) { return allRules()[size_t(R)]; }

struct Finding {
  /// What an instruction does in the flow.
  enum class Part : uint8_t { Start, Source, Carrier, Sink, Here };
  struct Step {
    uint64_t Address;
    Part Plays;
  };

  Rule Broken;
  uint64_t Address;
  std::string Detail = {};
  std::vector<Step> Steps = {};
};

/// The findings of one function, in little memory.
class PackedFindings {
public:
  PackedFindings(llvm::ArrayRef<Finding> All = {});

  bool empty() const { return Numbers.empty(); }
  std::vector<Finding> unpack() const;

private:
  PackedNumbers Numbers;
};

/// The findings in one function, and the flows that lead to them. All places
/// are indices into its code.
class FindingList {
public:
  struct Trail {
    /// Where speculation starts, and what last handled the value.
    uint32_t Start = NoIndex, Source = NoIndex;
    uint32_t Sink;
  };

  explicit FindingList(const Body &F) : F(F) {}

  /// Notes that the instruction \p At passes on a value from \p Source.
  void feed(uint32_t At, uint32_t Source) { Feeds.try_emplace(At, Source); }
  /// Keeps the first for each rule and place.
  void add(Rule Broken, uint32_t At, Trail Path, llvm::StringRef Detail = {});
  void add(Rule Broken, uint32_t At, llvm::StringRef Detail = {}) {
    add(Broken, At, {NoIndex, NoIndex, At}, Detail);
  }
  void addOutOfBudget();
  PackedFindings take();

private:
  const Body &F;
  llvm::DenseMap<uint32_t, uint32_t> Feeds;
  std::map<std::pair<uint64_t, Rule>, std::pair<Trail, std::string>> Found;
};

/// One list for each function.
using Findings = std::vector<PackedFindings>;

} // namespace fenceline::audit

#endif

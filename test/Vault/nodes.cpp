// Maps, lists and hash tables work behind a gate, and can be handed to and from
// libstdc++'s own functions.
// RUN: %vault-cxx -O2 %s -o %t && %t && %audit --require=vault %t

#include "Inputs/probe.h"
#include <fenceline/attributes.h>
#include <fenceline/vault.h>
#include <list>
#include <map>
#include <string>
#include <unordered_map>

namespace {
struct All {
  std::map<int, int> Tree;
  std::unordered_map<std::string, int> Table;
  std::list<int> List, Other;
};

[[gnu::always_inline]] inline unsigned step(All &A, unsigned Choice) {
  int Key = int(Choice >> 8) % 300;
  std::string Name(Key % 19, char('a' + Key / 19));
  switch (Choice % 16) {
  case 0:
    A.List.reverse();
    break;
  case 1:
    A.List.swap(A.Other);
    break;
  case 2:
    A.Other.splice(A.Other.begin(), A.List);
    break;
  case 3:
    A.Table.max_load_factor(float(Key + 30) / 100);
    A.Table.rehash(Key);
    break;
  default:
    if (A.Tree.erase(Key)) {
      A.Table.erase(Name);
      A.List.remove(Key);
    } else {
      A.Tree[Key] = A.Table[Name] = Key;
      A.List.push_back(Key);
    }
  }
  unsigned Sum = A.Table.size() + A.Table.count(Name);
  for (auto &[Each, Value] : A.Tree)
    Sum = 31 * Sum + Each + Value;
  for (auto At = A.Tree.rbegin(); At != A.Tree.rend(); ++At)
    Sum = 31 * Sum + At->first;
  for (int Each : A.List)
    Sum = 31 * Sum + Each;
  for (auto At = A.Other.rbegin(); At != A.Other.rend(); ++At)
    Sum = 31 * Sum + *At;
  return Sum;
}

/// No red node has a red parent, and each way down has as many black ones.
[[gnu::always_inline]] inline bool isBalanced(const All &A) {
  const std::_Rb_tree_node_base *Header = A.Tree.end()._M_node;
  int Expected = -1;
  for (auto At = A.Tree.begin(); At != A.Tree.end(); ++At) {
    const std::_Rb_tree_node_base *N = At._M_node;
    if (N->_M_color == std::_S_red && N->_M_parent->_M_color == std::_S_red)
      return false;
    if (N->_M_left && N->_M_right)
      continue;
    int Blacks = 0;
    for (; N != Header; N = N->_M_parent)
      Blacks += N->_M_color == std::_S_black;
    if (Expected >= 0 && Blacks != Expected)
      return false;
    Expected = Blacks;
  }
  return true;
}
} // namespace

FENCELINE_VAULT static All *make() { return new All; }

FENCELINE_VAULT static unsigned stepInside(All &A, unsigned Choice) {
  unsigned Sum = step(A, Choice);
  return isBalanced(A) ? Sum : ~Sum;
}

/// Has the stand-ins, but runs outside.
FENCELINE_HARDEN("slh=strong,retpoline")
[[gnu::noinline]] static unsigned stepHardened(All &A, unsigned Choice) {
  return step(A, Choice);
}

int main() {
  All Plain, Mixed, *Inside = make();
  unsigned Seed = 1;
  for (int Round = 0; Round != 4000; ++Round) {
    unsigned Choice = rand_r(&Seed), Sum = step(Plain, Choice);
    REQUIRE(stepInside(*Inside, Choice) == Sum);
    REQUIRE((Round % 3 ? stepHardened(Mixed, Choice) : step(Mixed, Choice)) ==
            Sum);
    REQUIRE(isBalanced(Mixed));
  }
  REQUIRE(!isReadable(Inside));
}

// Hardened stand-ins for the parts of std::map and std::set that libstdc++
// keeps out of its headers. They are the same on both sides of a gate, and keep
// the red-black tree as the library's own functions do.

#include "libc.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

enum { Red, Black };
enum { Left, Right };

/// A tree's header is a red node too. It and the root are each other's parent,
/// and its children are the first node and the last.
typedef struct Node {
  int Colour;
  struct Node *Parent, *Child[2];
} Node;

HELPER Node *outermost(Node *N, int Side) {
  while (N->Child[Side])
    N = N->Child[Side];
  return N;
}

NOINLINE Node *__fenceline_vault_tree_neighbour(Node *N, int Side) {
  if (Side == Left && N->Colour == Red && N->Parent->Parent == N)
    return N->Child[Right];
  if (N->Child[Side])
    return outermost(N->Child[Side], !Side);
  Node *Up = N->Parent;
  for (; N == Up->Child[Side]; Up = Up->Parent)
    N = Up;
  // If the root is the last node, the loop has climbed one step past the
  // header, which is the answer.
  return N->Child[Side] == Up ? N : Up;
}

#define STEPS(Name, Side)                                                      \
  Node *STAND_IN(Name)(Node * N) {                                             \
    return __fenceline_vault_tree_neighbour(N, Side);                          \
  }

STEPS(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base, Right)
STEPS(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base, Right)
STEPS(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base, Left)
STEPS(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base, Left)

HELPER bool isRed(const Node *N) { return N && N->Colour == Red; }
HELPER int sideOf(const Node *N) { return N == N->Parent->Child[Right]; }

/// Hangs \p New, which may be null, where \p Old hung.
NOINLINE void __fenceline_vault_tree_replace(Node *Header, Node *Old,
                                             Node *New) {
  Node *Up = Old->Parent;
  *(Up == Header ? &Header->Parent : &Up->Child[sideOf(Old)]) = New;
  if (New)
    New->Parent = Up;
}

HELPER void attach(Node *Up, int Side, Node *Down) {
  Up->Child[Side] = Down;
  if (Down)
    Down->Parent = Up;
}

/// Puts \p N in its parent's place, and the parent below it.
NOINLINE void __fenceline_vault_tree_lift(Node *Header, Node *N) {
  Node *Up = N->Parent;
  int Side = sideOf(N);
  __fenceline_vault_tree_replace(Header, Up, N);
  attach(Up, Side, N->Child[!Side]);
  attach(N, !Side, Up);
}
#define LIFT(N) __fenceline_vault_tree_lift(Header, N)

void STAND_IN(
    _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_)(
    bool GoesLeft, Node *N, Node *Up, Node *Header) {
  N->Colour = Red;
  N->Child[Left] = N->Child[Right] = NULL;
  attach(Up, !GoesLeft, N);
  if (Up == Header)
    Header->Parent = Header->Child[Right] = N;
  else if (Up == Header->Child[!GoesLeft])
    Header->Child[!GoesLeft] = N;
  while ((Up = N->Parent) != Header && isRed(Up)) {
    Node *Top = Up->Parent, *Uncle = Top->Child[!sideOf(Up)];
    Top->Colour = Red;
    if (isRed(Uncle)) {
      Up->Colour = Uncle->Colour = Black;
      N = Top;
      continue;
    }
    if (sideOf(N) != sideOf(Up))
      LIFT(Up = N);
    LIFT(Up);
    Up->Colour = Black;
    break;
  }
  Header->Parent->Colour = Black;
}

/// The paths through \p N, which hangs from \p Up and may be null, have one
/// black node too few.
HELPER void restoreBlack(Node *Header, Node *Up, Node *N) {
  while (Up != Header && !isRed(N)) {
    int Far = N == Up->Child[Left];
    Node *Sibling = Up->Child[Far];
    if (isRed(Sibling)) {
      Sibling->Colour = Black;
      Up->Colour = Red;
      LIFT(Sibling);
    } else if (isRed(Sibling->Child[Far])) {
      Sibling->Colour = Up->Colour;
      Up->Colour = Sibling->Child[Far]->Colour = Black;
      return LIFT(Sibling);
    } else if (isRed(Sibling->Child[!Far])) {
      Sibling->Colour = Red;
      Sibling->Child[!Far]->Colour = Black;
      LIFT(Sibling->Child[!Far]);
    } else {
      Sibling->Colour = Red;
      N = Up;
      Up = N->Parent;
    }
  }
  if (N)
    N->Colour = Black;
}

Node *STAND_IN(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_)(
    Node *N, Node *Header) {
  for (int Side = Left; Side <= Right; ++Side)
    if (N == Header->Child[Side])
      Header->Child[Side] =
          N->Child[!Side] ? outermost(N->Child[!Side], Side) : N->Parent;
  // A node with two children hands its place to the next, which has one at
  // most.
  Node *Moved =
      N->Child[Left] && N->Child[Right] ? outermost(N->Child[Right], Left) : N;
  Node *Below = Moved->Child[Left] ?: Moved->Child[Right];
  Node *Up = Moved->Parent == N ? Moved : Moved->Parent;
  bool WasRed = isRed(Moved);
  __fenceline_vault_tree_replace(Header, Moved, Below);
  if (Moved != N) {
    __fenceline_vault_tree_replace(Header, N, Moved);
    attach(Moved, Left, N->Child[Left]);
    attach(Moved, Right, N->Child[Right]);
    Moved->Colour = N->Colour;
  }
  if (!WasRed)
    restoreBlack(Header, Up, Below);
  return N;
}

// NOLINTEND(bugprone-reserved-identifier)

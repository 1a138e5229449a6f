// Hardened stand-ins for the parts of std::list that libstdc++ keeps out of its
// headers. They are the same on both sides of a gate.

#include "libc.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

/// A list is a ring, with its header as one of the links.
typedef struct Link {
  struct Link *Next, *Previous;
} Link;

HELPER void join(Link *First, Link *Second) {
  First->Next = Second;
  Second->Previous = First;
}

void STAND_IN(_ZNSt8__detail15_List_node_base7_M_hookEPS0_)(Link *New,
                                                            Link *Before) {
  join(Before->Previous, New);
  join(New, Before);
}

void STAND_IN(_ZNSt8__detail15_List_node_base9_M_unhookEv)(Link *Old) {
  join(Old->Previous, Old->Next);
}

void STAND_IN(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_)(
    Link *Before, Link *First, Link *End) {
  if (Before == End)
    return;
  Link *Last = End->Previous;
  join(First->Previous, End);
  join(Before->Previous, First);
  join(Last, Before);
}

void STAND_IN(_ZNSt8__detail15_List_node_base10_M_reverseEv)(Link *Header) {
  Link *At = Header;
  do {
    Link *Next = At->Next;
    At->Next = At->Previous;
    At->Previous = Next;
    At = Next;
  } while (At != Header);
}

/// Gives \p To the links from \p First to \p Last, which \p From had.
HELPER void adopt(Link *To, const Link *From, Link *First, Link *Last) {
  join(To, First == From ? To : First);
  join(First == From ? To : Last, To);
}

void STAND_IN(_ZNSt8__detail15_List_node_base4swapERS0_S1_)(Link *A, Link *B) {
  Link *First = A->Next, *Last = A->Previous;
  adopt(A, B, B->Next, B->Previous);
  adopt(B, A, First, Last);
}

// NOLINTEND(bugprone-reserved-identifier)

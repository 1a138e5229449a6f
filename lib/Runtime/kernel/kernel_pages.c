// The two views of an address space, and the run-time's own pages in them.

#include "internal.h"

struct Kernel __fenceline_kernel;

/// Marked as accessed and dirty, so that their use leaves no trace in a table.
#define CODE (ENTRY_PRESENT | ENTRY_USED)
#define CONSTANTS (CODE | ENTRY_NO_EXECUTE)
#define DATA (CONSTANTS | ENTRY_WRITABLE)

HIDDEN uint64_t __fenceline_kernel_allocate(size_t Pages) {
  uint64_t Physical = __fenceline_kernel.Hooks.allocate(Pages);
  if (!Physical || Physical % (Pages * PAGE_BYTES))
    return 0;
  for (size_t Page = 0; Page != Pages; ++Page) {
    volatile uint64_t *Words = tableAt(Physical + Page * PAGE_BYTES);
    for (unsigned N = 0; N != TableEntries; ++N)
      Words[N] = 0;
  }
  return Physical;
}

HIDDEN Status __fenceline_kernel_map(uint64_t Address, uint64_t Physical,
                                     uint64_t Rights) {
  if (!Physical)
    return FENCELINE_KERNEL_NO_MEMORY;
  uint64_t *Table = tableAt(readCR3());
  for (unsigned Shift = TopLevelShift; Shift != 12; Shift -= 9) {
    uint64_t *Entry = &Table[(Address >> Shift) % TableEntries];
    if (!(*Entry & ENTRY_PRESENT)) {
      uint64_t Fresh = __fenceline_kernel_allocate(1);
      if (!Fresh)
        return FENCELINE_KERNEL_NO_MEMORY;
      *Entry = Fresh | ENTRY_PRESENT | ENTRY_WRITABLE;
    }
    if (*Entry & ENTRY_LARGE)
      return FENCELINE_KERNEL_ADDRESS_TAKEN;
    Table = tableAt(*Entry);
  }
  uint64_t *Entry = &Table[Address / PAGE_BYTES % TableEntries];
  if (*Entry & ENTRY_PRESENT)
    return FENCELINE_KERNEL_ADDRESS_TAKEN;
  *Entry = Physical | Rights;
  return FENCELINE_KERNEL_OK;
}

HELPER Status mapFresh(uint64_t Address) {
  return __fenceline_kernel_map(Address, __fenceline_kernel_allocate(1), DATA);
}

/// A copy, because the pages around the section hold other code of the kernel.
HELPER Status mapEntryText(void) {
  const char *Text = __start___fenceline_entry_text;
  size_t Size = (uintptr_t)__stop___fenceline_entry_text - (uintptr_t)Text;
  for (size_t Start = 0; Start < Size; Start += PAGE_BYTES) {
    uint64_t Page = __fenceline_kernel_allocate(1);
    Status Error = __fenceline_kernel_map(entryTextCopy() + Start, Page, CODE);
    if (Error)
      return Error;
    enum { Trap = 0xcc };
    volatile char *Copy = (char *)tableAt(Page);
    for (size_t N = 0; N != PAGE_BYTES; ++N)
      Copy[N] = Start + N < Size ? Text[Start + N] : (char)Trap;
  }
  return FENCELINE_KERNEL_OK;
}

HELPER Status mapCPU(unsigned CPU) {
  const struct fenceline_kernel_hooks *Hooks = &__fenceline_kernel.Hooks;
  uint64_t Base = gsBaseOf(CPU);
  Status Error = mapFresh(Base + GS_VISIBLE) ?: mapFresh(Base - PAGE_BYTES);
  for (unsigned Stack = 0; Stack != CriticalVectors; ++Stack)
    for (unsigned Page = 1; Page <= CriticalStackPages && !Error; ++Page)
      Error = mapFresh(criticalStackTop(CPU, Stack) - Page * PAGE_BYTES);
  if (Error || !Hooks->cpu_data_size)
    return Error;
  uint64_t Data = Hooks->cpu_data(CPU);
  if (!Data || Data % PAGE_BYTES)
    return FENCELINE_KERNEL_INVALID;
  for (size_t At = 0; At < Hooks->cpu_data_size && !Error; At += PAGE_BYTES)
    Error = __fenceline_kernel_map(Base + At, Data + At, DATA);
  return Error;
}

Status fenceline_kernel_init(const struct fenceline_kernel_hooks *Hooks,
                             unsigned CPUs) {
  struct Kernel *K = &__fenceline_kernel;
  if (K->CPUs || !CPUs || CPUs > CPU_LIMIT || !Hooks || !Hooks->allocate ||
      !Hooks->reach || Hooks->cpu_data_size > CPU_DATA_LIMIT ||
      (Hooks->cpu_data_size && !Hooks->cpu_data))
    return FENCELINE_KERNEL_INVALID;
  // The visible area is in the entry before the kernel's.
  if (hiddenIndex() <= TableEntries / 2 || (readCR4() & CR4FiveLevels) ||
      !hasNoExecute())
    return FENCELINE_KERNEL_UNSUPPORTED;
  K->Hooks = *Hooks;

  uint64_t IDT = __fenceline_kernel_allocate(1);
  Status Error =
      __fenceline_kernel_map(idtAddress(), IDT, CONSTANTS) ?: mapEntryText();
  for (unsigned CPU = 0; CPU != CPUs && !Error; ++CPU)
    Error = mapCPU(CPU);
  if (Error)
    return Error;
  K->IDT = tableAt(IDT);
  K->CPUs = CPUs;
  return FENCELINE_KERNEL_OK;
}

Status fenceline_kernel_set_top_entry(uint64_t Space, unsigned Index,
                                      uint64_t Entry) {
  if (!__fenceline_kernel.CPUs || !isSpace(Space) || Index >= TableEntries)
    return FENCELINE_KERNEL_INVALID;
  tableAt(Space)[Index] = Entry;
  if (Index != hiddenIndex())
    tableAt(Space + CR3_USER_TABLE)[Index] = Entry;
  return FENCELINE_KERNEL_OK;
}

uint64_t fenceline_kernel_create_space(void) {
  uint64_t Space = __fenceline_kernel.CPUs ? __fenceline_kernel_allocate(2) : 0;
  if (!Space)
    return 0;
  const uint64_t *Loaded = tableAt(readCR3());
  for (unsigned Index = TableEntries / 2; Index != TableEntries; ++Index)
    fenceline_kernel_set_top_entry(Space, Index, Loaded[Index]);
  return Space;
}

/// No instruction that every CPU has drops another PCID's translations, so the
/// next exit does it when it loads that view.
HELPER void markUserViewStale(void) {
  PRIVATE_FIELD(GS_USER_IS_STALE) =
      PRIVATE_FIELD(GS_USER_CR3_BITS) & CR3_KEEP_TRANSLATIONS;
}

void fenceline_kernel_switch_space(uint64_t Space) {
  // The stubs would take the kernel's view of such a table for the user's.
  if (!isSpace(Space))
    __builtin_trap();
  writeCR3(Space);
  markUserViewStale();
}

void fenceline_kernel_invalidate(const volatile void *Address) {
  __asm__ volatile("invlpg (%0)" : : "r"(Address) : "memory");
  if (((uint64_t)Address >> TopLevelShift) % TableEntries != hiddenIndex())
    markUserViewStale();
}

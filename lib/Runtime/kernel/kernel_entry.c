// Points the CPU's ways into the kernel at the stubs.

#include "internal.h"

#define ABOVE_STACK(Field)                                                     \
  (offsetof(struct EntryStack, Field) - sizeof((struct EntryStack *)0)->Words)
#define IN_FRAME(Field) offsetof(struct fenceline_frame, Field)

_Static_assert(sizeof(struct VisiblePage) <= PAGE_BYTES &&
                   offsetof(struct VisiblePage, KernelCR3Bits) ==
                       GS_KERNEL_CR3_BITS - GS_VISIBLE &&
                   ABOVE_STACK(KernelCR3Bits) == TOP_KERNEL_CR3_BITS &&
                   ABOVE_STACK(HiddenStack) == TOP_HIDDEN_STACK &&
                   ABOVE_STACK(GSBase) == TOP_GS_BASE,
               "layout.h disagrees with the visible page");
_Static_assert(IN_FRAME(r11) == FRAME_R11 && IN_FRAME(rcx) == FRAME_RCX &&
                   IN_FRAME(rip) == FRAME_RIP && IN_FRAME(ss) == FRAME_SS &&
                   FENCELINE_KERNEL_CS == KERNEL_CS &&
                   FENCELINE_KERNEL_SS == KERNEL_SS &&
                   FENCELINE_USER_SS == USER_SS && FENCELINE_USER_CS == USER_CS,
               "layout.h disagrees with fenceline/kernel.h");

/// Written by each stub. Addresses are relative to their field.
struct Handler {
  int32_t Function, Stub;
  uint32_t Kind;
};

extern HIDDEN const struct Handler __start___fenceline_handlers_v1[];
extern HIDDEN const struct Handler __stop___fenceline_handlers_v1[];

/// The stub's address in the copy, or 0.
HELPER uint64_t findStub(fenceline_handler *Function, unsigned Kind) {
  for (const struct Handler *H = __start___fenceline_handlers_v1;
       H != __stop___fenceline_handlers_v1; ++H)
    if (addressIn(&H->Function) == (uintptr_t)Function && H->Kind == Kind)
      return addressIn(&H->Stub) - slide();
  return 0;
}

enum { Debug = 1, NMI = 2, DoubleFault = 8, MachineCheck = 18, Vectors = 256 };

/// The number of the vector's own stacks, from 1; otherwise 0.
HELPER unsigned criticalNumber(unsigned Vector) {
  return Vector == DoubleFault    ? 3
         : Vector == MachineCheck ? 4
         : Vector <= NMI          ? Vector
                                  : 0;
}

HELPER unsigned kindFor(unsigned Vector) {
  // #TS to #PF, #AC, #CP, #VC and #SX.
  enum { WithCode = 0x1f << 10 | 1 << 17 | 1 << 21 | 3 << 29 };
  if (criticalNumber(Vector))
    return Vector == DoubleFault ? KIND_DOUBLE_FAULT : KIND_NMI;
  return Vector < 32 && (WithCode >> Vector & 1) ? KIND_EXCEPTION_WITH_CODE
                                                 : KIND_INTERRUPT;
}

Status fenceline_kernel_set_gate(unsigned Vector, fenceline_handler *Handler,
                                 unsigned Privilege) {
  unsigned Kind = kindFor(Vector);
  // `int` pushes no error code, and does not hold off the next NMI.
  bool IsAllowed = Privilege == 0 || (Privilege == 3 && Kind == KIND_INTERRUPT);
  if (!__fenceline_kernel.CPUs || Vector >= Vectors || !IsAllowed)
    return FENCELINE_KERNEL_INVALID;
  uint64_t Stub = findStub(Handler, Kind);
  if (!Stub)
    return FENCELINE_KERNEL_WRONG_HANDLER;
  // This type of gate turns interrupts off.
  enum { PresentInterruptGate = 0x8e };
  volatile uint64_t *Gate = &__fenceline_kernel.IDT[2 * Vector];
  // The high half is the same for every stub, so the store of the low half
  // changes the whole gate at once.
  Gate[1] = Stub >> 32;
  Gate[0] = (Stub & 0xffff) | KERNEL_CS << 16 |
            (uint64_t)criticalNumber(Vector) << 32 |
            (uint64_t)(PresentInterruptGate | Privilege << 5) << 40 |
            Stub >> 16 << 48;
  return FENCELINE_KERNEL_OK;
}

Status fenceline_kernel_set_syscall(fenceline_handler *Handler) {
  uint64_t Stub = findStub(Handler, KIND_SYSCALL);
  if (!Stub)
    return FENCELINE_KERNEL_WRONG_HANDLER;
  __fenceline_kernel.SyscallStub = Stub;
  return FENCELINE_KERNEL_OK;
}

void fenceline_kernel_set_stack(void *Top) {
  PRIVATE_FIELD(GS_KERNEL_STACK) = (uint64_t)Top & -16;
}

HELPER uint64_t topOf(struct EntryStack *Stack) {
  return (uint64_t)&Stack->KernelCR3Bits;
}

HELPER void describeStacks(struct VisiblePage *Page, unsigned CPU) {
  Page->TSS.Ring0Stack = topOf(&Page->Stacks[0]);
  PRIVATE_FIELD(GS_ENTRY_STACK) = topOf(&Page->Stacks[0]);
  for (unsigned N = 0; N != CriticalVectors; ++N) {
    struct EntryStack *Stack = &Page->Stacks[N + 1];
    Stack->KernelCR3Bits = Page->KernelCR3Bits;
    Stack->HiddenStack = criticalStackTop(CPU, N);
    Stack->GSBase = gsBaseOf(CPU);
    Page->TSS.InterruptStacks[N] = topOf(Stack);
  }
  // Past the end: user code gets no port.
  Page->TSS.PortBitmap = sizeof Page->TSS;
}

HELPER void loadDescriptorTables(struct VisiblePage *Page) {
  // There is no 32-bit code segment, which shuts the entries for such code.
  Page->GDT[KERNEL_CS / 8] = 0x00af9b000000ffff;
  Page->GDT[KERNEL_SS / 8] = 0x00cf93000000ffff;
  Page->GDT[USER_SS / 8] = 0x00cff3000000ffff;
  Page->GDT[USER_CS / 8] = 0x00affb000000ffff;
  uint64_t TSS = (uint64_t)&Page->TSS;
  Page->GDT[TSS_SELECTOR / 8] = (sizeof Page->TSS - 1) |
                                (TSS & 0xffffff) << 16 | 0x89ULL << 40 |
                                TSS >> 24 << 56;
  Page->GDT[TSS_SELECTOR / 8 + 1] = TSS >> 32;

  struct TablePointer GDT = {sizeof Page->GDT - 1, (uint64_t)Page->GDT};
  struct TablePointer IDT = {PAGE_BYTES - 1, idtAddress()};
  __asm__ volatile("lgdt %0" : : "m"(GDT) : "memory");
  __asm__ volatile("movw %w0, %%ss" : : "r"(KERNEL_SS));
  __asm__ volatile("ltr %w0" : : "r"(TSS_SELECTOR));
  // A CPU starts with a local table at address 0, which user code could fill.
  __asm__ volatile("lldt %w0" : : "r"(0));
  __asm__ volatile("lidt %0" : : "m"(IDT) : "memory");
}

HELPER void openSyscall(uint64_t Stub) {
  // The trap, interrupt, direction, nested-task and alignment-check flags.
  enum { ClearedFlags = 0x44700 };
  // `sysret` adds 8 for the stack segment and 16 for the code.
  writeMSR(MSR_STAR, (uint64_t)(USER_SS - 8) << 48 | (uint64_t)KERNEL_CS << 32);
  writeMSR(MSR_LSTAR, Stub);
  writeMSR(MSR_SYSCALL_MASK, ClearedFlags);
  writeMSR(MSR_EFER, readMSR(MSR_EFER) | EFERSyscall);
}

Status fenceline_kernel_start_cpu(unsigned CPU, uint64_t Space) {
  if (CPU >= __fenceline_kernel.CPUs || !isSpace(Space))
    return FENCELINE_KERNEL_INVALID;
  if (codeSelector() != KERNEL_CS)
    return FENCELINE_KERNEL_UNSUPPORTED;
  writeMSR(MSR_EFER, (readMSR(MSR_EFER) | EFERNoExecute) & ~EFERSyscall);
  writeCR3(Space);
  // A global page would stay in the TLB across the switch. Turning them off,
  // or PCID, also drops every translation that the TLB holds.
  bool UsesPCID = hasPCID();
  uint64_t CR4 = readCR4() & ~(CR4GlobalPages | CR4PCID);
  writeCR4(CR4);
  if (UsesPCID)
    writeCR4(CR4 | CR4PCID);

  writeMSR(MSR_GS_BASE, gsBaseOf(CPU));
  writeMSR(MSR_OTHER_GS_BASE, 0);
  enum { UserPCID = 1 };
  struct VisiblePage *Page = (void *)(gsBaseOf(CPU) + GS_VISIBLE);
  Page->KernelCR3Bits = UsesPCID ? CR3_KEEP_TRANSLATIONS : 0;
  PRIVATE_FIELD(GS_USER_CR3_BITS) =
      UsesPCID ? CR3_KEEP_TRANSLATIONS | UserPCID : 0;
  PRIVATE_FIELD(GS_SLIDE) = slide();
  describeStacks(Page, CPU);
  loadDescriptorTables(Page);
  // A null selector makes `sysenter` fault.
  writeMSR(MSR_SYSENTER_CS, 0);
  if (__fenceline_kernel.SyscallStub)
    openSyscall(__fenceline_kernel.SyscallStub);
  return FENCELINE_KERNEL_OK;
}

// Puts the kernel into a random slot, and enters it on every CPU. The first
// Multiboot module is the kernel's ELF file, and the second the user program.

#include "../apic.h"
#include <elf.h>
#include <stddef.h>

enum { KERNEL_AT = SLOT_BYTES, FREE_AT = 2 * SLOT_BYTES, WAKE_UP_AT = 0x8000 };
enum { TABLE = 3, LARGE_GLOBAL_PAGE = 0x183 };

struct module {
  uint32_t start, end, unused[2];
};

extern const struct {
  uint32_t unused[4], command_line, module_count, modules;
} *multiboot_info;

extern uint64_t top_table[512], directories[4][512];
extern const char wake_up[], wake_up_end[];

_Noreturn void enter_kernel(uint64_t boot, unsigned cpu, uint64_t entry);

static _Alignas(4096) uint64_t high_table[512], slots[512];
static struct boot_info boot;
static uint64_t kernel_entry;

static void copy(void *to, const void *from, size_t bytes) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes)::"memory");
}

// The decimal number after `name` on the command line.
static uint64_t setting(const char *name, uint64_t otherwise) {
  for (const char *at = (char *)(uintptr_t)multiboot_info->command_line; *at;
       ++at) {
    size_t n = 0;
    while (name[n] && at[n] == name[n])
      ++n;
    if (name[n])
      continue;
    uint64_t value = 0;
    for (at += n; *at >= '0' && *at <= '9'; ++at)
      value = value * 10 + (*at - '0');
    return value;
  }
  return otherwise;
}

// The kernel is linked for the first slot: as position-independent code, or
// with -mcmodel=kernel and --emit-relocs.
static void relocate(const Elf64_Rela *entry, uint64_t slide, int is_pie) {
  void *place = (void *)(entry->r_offset - FIRST_SLOT + KERNEL_AT);
  unsigned type = ELF64_R_TYPE(entry->r_info);
  if (type == R_X86_64_RELATIVE)
    *(uint64_t *)place = entry->r_addend + slide;
  // A weak symbol that is missing stays null.
  else if (!is_pie && type == R_X86_64_64 && *(uint64_t *)place)
    *(uint64_t *)place += slide;
  else if (!is_pie && type == R_X86_64_32S && *(uint32_t *)place)
    *(uint32_t *)place += slide;
}

static uint64_t load_kernel(const char *file, uint64_t slide) {
  const Elf64_Ehdr *header = (const void *)file;
  const Elf64_Shdr *all = (const void *)(file + header->e_shoff);
  const Elf64_Shdr *end = all + header->e_shnum;
  for (const Elf64_Shdr *section = all; section != end; ++section) {
    volatile char *to = (char *)(section->sh_addr - FIRST_SLOT + KERNEL_AT);
    if (section->sh_type == SHT_NOBITS)
      for (size_t n = 0; n != section->sh_size; ++n)
        to[n] = 0;
    else if (section->sh_flags & SHF_ALLOC)
      copy((char *)to, file + section->sh_offset, section->sh_size);
  }
  for (const Elf64_Shdr *section = all; section != end; ++section) {
    const Elf64_Rela *entries = (const void *)(file + section->sh_offset);
    if (section->sh_type == SHT_RELA &&
        ((section->sh_flags | all[section->sh_info].sh_flags) & SHF_ALLOC))
      for (size_t n = 0; n != section->sh_size / sizeof *entries; ++n)
        relocate(&entries[n], slide, header->e_type == ET_DYN);
  }
  return header->e_entry + slide;
}

static void map_upper_half(unsigned slot) {
  slots[slot] = KERNEL_AT | LARGE_GLOBAL_PAGE;
  high_table[(FIRST_SLOT >> 30) % 512] = (uintptr_t)slots | TABLE;
  for (unsigned n = 0; n != 4; ++n)
    high_table[(PHYSICAL_MAP >> 30) % 512 + n] =
        (uintptr_t)directories[n] | TABLE;
  top_table[511] = (uintptr_t)high_table | TABLE;
  __asm__ volatile("" ::: "memory");
}

static void prepare(void) {
  const struct module *modules = (void *)(uintptr_t)multiboot_info->modules;
  boot.user_image = modules[1].start;
  boot.user_bytes = modules[1].end - modules[1].start;
  boot.free_start = FREE_AT;
  boot.free_end = FREE_AT + SLOT_BYTES;
  boot.seed = setting(" seed=", __builtin_ia32_rdtsc());
  boot.cpus = setting(" cpus=", 1) > 1 ? MOST_CPUS : 1;
  boot.program = setting(" program=", PROGRAM_PROBE);
  boot.calls = setting(" calls=", 1000);

  unsigned slot = next_random(&boot.seed) % SLOTS;
  kernel_entry = load_kernel((char *)(uintptr_t)modules[0].start,
                             (uint64_t)slot * SLOT_BYTES);
  map_upper_half(slot);
  if (boot.cpus > 1) {
    copy((void *)WAKE_UP_AT, wake_up, wake_up_end - wake_up);
    *apic(APIC_SEND) = TO_OTHERS | SEND_INIT;
    *apic(APIC_SEND) = TO_OTHERS | SEND_START | WAKE_UP_AT >> 12;
  }
}

_Noreturn void load(unsigned cpu) {
  if (cpu == 0)
    prepare();
  enter_kernel(PHYSICAL_MAP + (uintptr_t)&boot, cpu, kernel_entry);
}

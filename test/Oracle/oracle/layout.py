"""Where things are in the emulated process."""

import os

WORD_MASK = (1 << 64) - 1
PAGE_SIZE = 4096

_IS_KERNEL = bool(os.environ.get("ORACLE_KERNEL_STACK"))

IMAGE_BASE = 0xFFFF_FFFF_8100_0000 if _IS_KERNEL else 0x5555_5555_0000
# Far from the text and the low 2 GB, where masked addresses are allowed to land.
HIDDEN = 0x6000_0000_0000
MMAP_BASE = 0x7000_0000_0000
THREAD_POINTER = 0x7F00_0001_0000
TLS_SIZE = 0x1_0000
# The slot that holds the litmus function's return address.
ENTRY_STACK = 0xFFFF_C900_0010_0F08 if _IS_KERNEL else 0x7FFF_FFF0_0F08
STACK_SIZE = 0x10_0000
# The return address in that slot. Nothing is mapped there.
EXIT = 0xFFFF_FFFF_A000_1000 if _IS_KERNEL else 0x7E00_0001_1000

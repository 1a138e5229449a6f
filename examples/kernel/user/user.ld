ENTRY(start)
SECTIONS {
  . = 0x400000;
  .text : { *(.start) *(.text* .rodata*) }
  /DISCARD/ : { *(.eh_frame) }
}

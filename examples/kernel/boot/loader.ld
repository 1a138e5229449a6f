ENTRY(start)
SECTIONS {
  . = 1M;
  .text : { *(.header) *(.text* .rodata* .data*) }
  end_of_file = .;
  .bss : { *(.bss*) }
  end_of_memory = .;
  /DISCARD/ : { *(.eh_frame) }
}

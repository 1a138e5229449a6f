/* Fenceline's sections need no line here: the linker places them by their flags. */
ENTRY(kernel_start)
SECTIONS {
  . = 0xffffffff80000000;
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  .data : { *(.data .data.*) }
  .bss : { *(.bss .bss.*) }
  /DISCARD/ : { *(.eh_frame) }
}

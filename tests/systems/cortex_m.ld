/* The memory of QEMU's mps2-an386 (Cortex-M4) and mps2-an500 (Cortex-M7). */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 4M
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) } > flash
  .rodata : { *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : { *(.data*) *(.got*) } > ram
  .bss : { *(.bss*) } > ram
}

stack_end = ORIGIN(ram) + LENGTH(ram);

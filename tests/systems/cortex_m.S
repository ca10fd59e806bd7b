// Starts a C program on QEMU's MPS2 boards, and gives it `puts` and an exit status by semihosting.
  .syntax unified
  .thumb

  .equ CPACR, 0xe000ed88
  .equ SYS_WRITE0, 0x04
  .equ SYS_EXIT_EXTENDED, 0x20
  .equ APPLICATION_EXIT, 0x20026
  .equ FAULT_STATUS, 70

  .section .vectors, "a"
  .word stack_end, reset
  .rept 14
  .word fault
  .endr

  .text
  .global reset, puts, raise

// QEMU has cleared the memory, and loaded .data in place.
  .thumb_func
reset:
  ldr r0, =CPACR // the FPU is off until coprocessors 10 and 11 are given access
  ldr r1, [r0]
  orr r1, r1, #0xf << 20
  str r1, [r0]
  dsb
  isb
  bl main
leave:
  mov r1, r0
  ldr r0, =APPLICATION_EXIT
  push {r0, r1}
  mov r1, sp
  movs r0, #SYS_EXIT_EXTENDED
  bkpt 0xab

  .thumb_func
raise: // libgcc calls it after a division by zero
  .thumb_func
fault:
  movs r0, #FAULT_STATUS
  b leave

  .thumb_func
puts:
  mov r1, r0
  movs r0, #SYS_WRITE0
  bkpt 0xab
  ldr r1, =newline
  movs r0, #SYS_WRITE0
  bkpt 0xab
  movs r0, #1
  bx lr

  .section .rodata
newline:
  .asciz "\n"

// Puts a file's bytes into a program when it is built, so that the program can be moved anywhere.
#pragma once

// Declares `name`, which is followed by a NUL, and `name_end`.
#define EMBED_FILE(name, path)                                                                               \
  __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n.byte 0\n.popsection");   \
  extern const char name[] __attribute__((visibility("hidden"))), /* NOLINT(bugprone-macro-parentheses) */   \
      name##_end[] __attribute__((visibility("hidden")))

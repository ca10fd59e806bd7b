// What a program may not exceed. docs/language.md lists these for users.
#pragma once

enum {
  MAX_SOURCE_BYTES = 1 << 22,
  MAX_FILES = 256,
  MAX_NESTING = 2000, // of one expression
  MAX_FAMILY_MEMBERS = 4096,
  MAX_NODES = 500000,          // once every call is inlined
  MAX_TENSOR_LENGTH = 1 << 29, // numbers in one value or weight
  MAX_FOREIGN_OPERANDS = 64,   // each takes 4 KiB of a thread's stack
  MAX_DEPENDENCY_DEPTH = 200000,
};

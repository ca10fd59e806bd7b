// What a program may not exceed. docs/limits.md lists these for users.
#pragma once

// A fuzzer gets further if the costly limits are soon reached.
#ifdef SEQ_FUZZING
enum { EFFORT_DIVISOR = 50 };
#else
enum { EFFORT_DIVISOR = 1 };
#endif

enum {
  MAX_SOURCE_BYTES = 1 << 22, // of all files together
  MAX_FILES = 256,
  MAX_NAME_BYTES = 255,
  MAX_NESTING = 2000, // of one expression
  MAX_PORTS = 1024,
  MAX_INPUTS = 256,          // of a definition, and as many settings
  MAX_FOREIGN_OPERANDS = 64, // each takes 4 KiB of a thread's stack
  MAX_CALL_DEPTH = 256,
  MAX_PATH_BYTES = 2048, // of a call
  MAX_FAMILY_MEMBERS = 4096,
  MAX_FRAME = 1 << 20,                 // positions in a frame or a hop
  MAX_TENSOR_LENGTH = 1 << 29,         // numbers in one value or weight
  MAX_NODES = 500000 / EFFORT_DIVISOR, // once every call is inlined, and as many slots
  MAX_STEPS = 10000000 / EFFORT_DIVISOR,
  MAX_DEPENDENCY_DEPTH = 200000 / EFFORT_DIVISOR,
  MAX_ERRORS = 1000,
};

// All that a kernel asks of a GPU beyond loads, stores and arithmetic. Each is a function `seq_gpu_NAME`,
// which for a real one is a few lines of PTX, and otherwise is the emulator's. So both run the same kernels.
#pragma once

#include "codegen/builder.h"

// A type has a letter: i32, float, a quad of floats, or a pointer to global or shared memory. - is none.
// clang-format off
//  id           name         result  parameters
#define PRIMITIVES(X) \
  X(THREAD,      thread,      'i',    "")        /* within its block */ \
  X(BLOCK,       block,       'i',    "") \
  X(BLOCKS,      blocks,      'i',    "") \
  X(SHARED,      shared,      's',    "")        /* where the block's shared memory starts */ \
  X(SYNC_WARP,   sync_warp,   '-',    "") \
  X(SYNC_BLOCK,  sync_block,  '-',    "") \
  X(SYNC_GROUP,  sync_group,  '-',    "gi")      /* adds 1 for the block to a counter, and waits for that to reach so much */ \
  X(SHUFFLE,     shuffle,     'f',    "fi")      /* the value of the lane whose number differs in these bits */ \
  X(TO_TF32,     to_tf32,     'i',    "f") \
  X(TO_BF16,     to_bf16,     'i',    "ff")      /* the first in the low half */ \
  X(MMA_TF32,    mma_tf32,    'q',    "iiiiiiq") /* c + a @ b for 16 by 8 by 8, from four words of a and two of b */ \
  X(MMA_BF16,    mma_bf16,    'q',    "iiiiiiq") /* the same with a depth of 16 */ \
  X(COPY_WORD,   copy_word,   '-',    "sgi")     /* begins to copy so many bytes, with zeros after them up to 4, */ \
  X(COPY_QUAD,   copy_quad,   '-',    "sgi")     /* or up to 16 */ \
  X(WAIT_COPIES, wait_copies, '-',    "")        /* for this thread's own */
// clang-format on

#define AS_ENUM(id, ...) GPU_##id,
typedef enum { PRIMITIVES(AS_ENUM) PRIMITIVE_COUNT } Primitive;
#undef AS_ENUM

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 }; // as NVPTX numbers them

// Pointers are generic, both ways.
LLVMValueRef call_primitive(Emitter *e, Primitive primitive, const LLVMValueRef *arguments);
// NULL if nothing calls it.
LLVMValueRef find_primitive(Emitter *e, Primitive primitive);
// Gives each that is called its body for NVPTX.
void define_primitives(Emitter *e);

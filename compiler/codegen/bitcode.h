// C that Clang has compiled to bitcode. Where a system's linker cannot merge objects or hide their names,
// LLVM does both before there is any object.
#pragma once

#include "base/code.h"
#include "codegen/backend.h"

// A name that compiled C defines or uses.
typedef struct {
  const char *name;
  bool is_undefined, is_function;
  bool is_shared_variable; // neither constant nor a thread's own
} CSymbol;

typedef LIST(CSymbol) CSymbols;

// These two return nothing if it is not bitcode that this LLVM can read.
CSymbols list_bitcode_symbols(Arena *arena, Code bitcode);
// With all that it defines made local, but for the `kept` names.
Code hide_in_bitcode(Arena *arena, Code bitcode, Strings kept);

void link_bitcode(Backend *backend, Code bitcode);
// For a module that is a whole library: makes all that is hidden local.
void localise_hidden(Backend *backend);
// Has each function with a large frame call this, and not the C runtime's.
void name_stack_probe(Backend *backend, const char *probe);
// Has each copy or fill either be inline or call the standard function. LLVM would call `bzero` on Apple's
// systems, and `__aeabi_memcpy4` and its like on a microcontroller.
void name_memory_calls(Backend *backend);

// A module of LLVM's, from its start to text or object code.
#pragma once

#include "codegen/backend.h"
#include "codegen/builder.h"
#include "codegen/codegen.h"
#include "loops/loops.h"

Emitter start_module(Arena *arena, Backend *backend, const char *name, const Target *target);
// False if the function is not sound, and then the backend has failed.
bool accept_function(Emitter *e, Backend *backend, const Function *function);
void finish_module(Emitter *e, Backend *backend);

// These three close the backend.
Code take_output(Arena *arena, Backend *backend, Diagnostics *diagnostics);
Code module_as_text(Arena *arena, Backend *backend, CodeForm form, Diagnostics *diagnostics);
bool compile_module(Arena *arena, Backend first, const Target *target, Objects *objects,
                    Diagnostics *diagnostics);

// A strip in bf16 on Intel's matrix unit (AMX), whose registers each hold 16 rows of 16 words.
#pragma once

#include "codegen/tile.h"

// Emits the body of a strip's function. `x` must have room for its rows and its depth rounded up to 16, and
// past its depth hold nothing but zeros or copies of its own words.
void emit_amx_strip(Emitter *e, int vectors, const Strip *strip);

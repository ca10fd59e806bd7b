// Emits a model: its kernels, and the SeqModel that describes them to the runtime.
#pragma once

#include "codegen/builder.h"
#include "codegen/packs.h"

void emit_model(Emitter *e, Plan *const plans[SEQ_PLAN_COUNT], const Packs *all_packs);

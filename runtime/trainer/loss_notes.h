// A loss that is still being summed, in a checkpoint's notes.
#pragma once

#include "common/json.h"
#include "core/machine.h"

// Adds its members to an object. False when memory runs out.
bool seq_note_loss(json_t *notes, const SeqLoss *loss);
// False if they are damaged.
bool seq_recall_loss(const json_t *notes, SeqLoss *loss);

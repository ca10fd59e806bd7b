// The part of a weights file's metadata that is about numbers: their units, and how their series were cut.
#pragma once

#include "weights/safetensors.h"
#include "weights/vocabulary.h"

bool seq_units_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error);
// False when memory runs out.
bool seq_units_store(json_t *metadata, const SeqVocabularies *vocabularies);

// What a weights file remembers of how its program read data.
#pragma once

#include "weights/safetensors.h"
#include "weights/vocabulary.h"

// Fails if the model's ports read in another way. What a file does not say is taken to fit.
bool seq_ports_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error);
// False when memory runs out.
bool seq_ports_store(json_t *metadata, const SeqVocabularies *vocabularies);

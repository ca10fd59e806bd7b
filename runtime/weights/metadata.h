// What a weights file says of each port, under the keys `FACT.PORT` in its metadata.
#pragma once

#include "seq/model.h"
#include "weights/safetensors.h"
#include "weights/vocabulary.h"

// Both are false when memory runs out. The first sets *text to NULL if the file does not have it.
bool seq_find_fact(const SeqTensorFile *file, const char *fact, const SeqPort *port, const char **text);
bool seq_store_fact(json_t *metadata, const char *fact, const SeqPort *port, const char *text);

// What a weights file remembers of how its program read data.

// Fails if the model's ports read in another way. What a file does not say is taken to fit.
bool seq_ports_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error);
// False when memory runs out.
bool seq_ports_store(json_t *metadata, const SeqVocabularies *vocabularies);

// The part of a weights file's metadata that is about numbers: their units, and how their series were cut.

// Unless it `needs_units`, a standardised port may lack them, and is then left without.
bool seq_units_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, bool needs_units,
                    SeqError *error);
// False when memory runs out.
bool seq_units_store(json_t *metadata, const SeqVocabularies *vocabularies);

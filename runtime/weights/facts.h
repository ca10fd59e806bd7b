// What a weights file says of a port, under the key `FACT.PORT` in its metadata. Both are false when memory
// runs out.
#pragma once

#include "seq/model.h"
#include "weights/safetensors.h"

// Sets *text to NULL if the file does not have it.
bool seq_find_fact(const SeqTensorFile *file, const char *fact, const SeqPort *port, const char **text);
bool seq_store_fact(json_t *metadata, const char *fact, const SeqPort *port, const char *text);

// Cuts text into tokens as an executable's readers do.
#pragma once

#include "core/bytes.h"
#include "library/call.h"

// The `chars` of a prefix are not trimmed.
typedef enum { SEQ_SPLIT_TEXT, SEQ_SPLIT_PREFIX, SEQ_SPLIT_NOT } SeqSplitting;

// Appends to `tokens`.
SeqCallStatus seq_library_read(const SeqLibrary *library, int32_t port, const char *string,
                               SeqSplitting splitting, SeqBytes *tokens, SeqCallResult *result);

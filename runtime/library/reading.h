// Cuts text into tokens as an executable's readers do, for text that is in NFC already.
#pragma once

#include "core/bytes.h"
#include "library/predict.h"

// Appends to `tokens`. With `keeps_spaces`, `chars` are not trimmed.
SeqCallStatus seq_library_read(const SeqLibrary *library, int32_t port, const char *string, bool keeps_spaces,
                               SeqBytes *tokens, SeqCallResult *result);

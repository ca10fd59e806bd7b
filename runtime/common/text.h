// What needs Unicode's tables: composition and letter case.
#pragma once

#include "core/unicode.h"

// Brings valid text to NFC. The result is the text itself or lies in `scratch`. False when memory runs out.
bool seq_text_normalise(SeqText *text, SeqCasing casing, SeqBytes *scratch);
SeqCaseRole seq_case_role(int32_t code);
// Whether `text` is `name`, apart from outer spaces, letter case and the way accents are composed.
bool seq_text_is_name(SeqText text, const char *name);

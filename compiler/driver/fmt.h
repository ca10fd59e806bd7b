// `seqc fmt`.
#pragma once

#include "driver/options.h"

// False if --check has found a file that would change.
bool format_files(Arena *arena, const Options *options, Diagnostics *diagnostics);

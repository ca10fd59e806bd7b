// What libFuzzer calls in a target.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Once, before any input. A target need not have it.
int LLVMFuzzerInitialize(int *argc, char ***argv);
// Returns 0. A find is a crash, a report from a sanitiser, a leak, or too much time or memory.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

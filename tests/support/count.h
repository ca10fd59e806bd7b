#pragma once

#include <stdint.h>

// Spelt as the compiler spells it, so that a test may have both.
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

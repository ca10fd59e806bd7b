#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int32_t)(sizeof(array) / sizeof *(array)))

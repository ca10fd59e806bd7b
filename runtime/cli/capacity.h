// How much memory this process can have.
#pragma once

#include <stddef.h>

// The machine's, swap included, or less in a container.
size_t memory_capacity(void);

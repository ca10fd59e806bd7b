#pragma once

#include <stdbool.h>

// Linux lets a process use Intel's matrix unit only once it has asked. False where there is none, and before
// Linux 5.16.
bool seq_claim_amx(void);

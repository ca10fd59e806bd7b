#include "common/interrupt.h"

_Thread_local const atomic_bool *seq_interrupt;

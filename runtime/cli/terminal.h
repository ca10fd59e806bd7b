// The executable's host: standard output and standard error, and signals.
#pragma once

#include "cli/host.h"

Host terminal_host(void);

// `inspect` without --show.
#pragma once

#include "cli/command.h"

bool write_report(const Options *options, SeqError *error);

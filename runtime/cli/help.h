// The text of --help.
#pragma once

#include "cli/command.h"

#include <stdio.h>

// `commands` ends with NULL.
void print_overview(FILE *stream, const Options *options, const Command *const *commands);
// `options` holds the defaults to show.
void print_command_help(const Options *options, const Command *command);

// Source text to syntax tree.
#pragma once

#include "syntax/ast.h"

#include <stdio.h>

// NULL after a syntax error.
File *parse(Arena *arena, const Source *source, Diagnostics *diagnostics);
// Leaves out each equation or declaration that has one. NULL only if the file is past a limit.
File *parse_partly(Arena *arena, const Source *source, Diagnostics *diagnostics);

// As S-expressions, for `--emit ast`.
void print_file(FILE *out, const File *file);

// Lays a program out in the one style.
#pragma once

#include "base/diagnostic.h"

// NULL after an error. The result parses to the same tree, and has the same comments.
const Source *format_source(Arena *arena, const Source *source, Diagnostics *diagnostics);

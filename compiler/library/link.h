// Compiles a library's C with the target's tools, and links it with the generated code.
#pragma once

#include "driver/tools.h"
#include "library/library.h"

// Returns the library's path in the scratch folder, or NULL after an error.
const char *link_library(const Library *library, Objects objects, Scratch *scratch);

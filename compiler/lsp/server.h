// `seqc lsp`: a language server on standard input and output.
#pragma once

#include <stdbool.h>

// False if the editor left without asking it to shut down.
bool serve_editor(void);

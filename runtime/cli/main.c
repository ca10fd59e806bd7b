// The entry point of a compiled model. It stands alone so that tests can link the rest.
#include "cli/cli.h"

int main(int argc, char **argv) { return seq_main(&seq_model, argc, argv); }

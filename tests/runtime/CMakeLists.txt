# The runtime's parts, on models that are only tables.
seq_add_suite(runtime
  SOURCES
    gradcheck_test.c
    initialise_test.c
    models.c
    optimizer_test.c
    pool_test.c
    reader_test.c
    vocabulary_test.c
    weights_file_test.c
  LIBRARIES seq_core seq_commands)

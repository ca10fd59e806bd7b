# The tests of a suite all have one timeout, as Criterion 2.4 leaks memory when they differ.

# The trainer needs a model that has kernels.
add_custom_command(OUTPUT line.o DEPENDS seqc programs/line.seq
  COMMAND seqc build ${CMAKE_CURRENT_SOURCE_DIR}/programs/line.seq --emit asm -o line.s
  COMMAND ${CMAKE_C_COMPILER} -c line.s -o line.o)

# The runtime's parts, mostly on models that are only tables.
seq_add_suite(runtime
  SOURCES
    arrays_test.c
    columns_test.c
    conllu_test.c
    corpus_test.c
    csv_test.c
    flags_test.c
    gradcheck_test.c
    initialise_test.c
    models.c
    optimizer_test.c
    overlap_test.c
    pool_test.c
    reader_property_test.c
    reader_test.c
    times_test.c
    trainer_test.c
    vocabulary_test.c
    weights_file_test.c
    line.o
  LIBRARIES seq_train)

# Builds the programs in programs/, for any suite.
add_library(seq_test_compiled STATIC compiled.c)
target_link_libraries(seq_test_compiled PUBLIC seq_test_support)

# The commands of compiled models, used as a user would.
seq_add_suite(commands
  SOURCES
    axes_command_test.c
    cells_command_test.c
    chance_test.c
    check_commands_test.c
    command_line_test.c
    edited_command_test.c
    files_command_test.c
    forecast_command_test.c
    gpu_command_test.c
    held.c
    large_command_test.c
    length_command_test.c
    loaded_command_test.c
    output_command_test.c
    past_command_test.c
    predict_command_test.c
    ranks_command_test.c
    report_command_test.c
    resume_command_test.c
    score_command_test.c
    scripts_command_test.c
    search_command_test.c
    series_command_test.c
    settings_command_test.c
    stream_command_test.c
    table_command_test.c
    text_command_test.c
    train_command_test.c
    weights_command_test.c
  LIBRARIES seq_test_compiled)

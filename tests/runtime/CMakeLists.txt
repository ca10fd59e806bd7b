# The tests of a suite all have one timeout, as Criterion 2.4 leaks memory when they differ.

# The trainer needs a model that has kernels.
add_custom_command(OUTPUT line.o DEPENDS seqc programs/line.seq
  COMMAND seqc build ${CMAKE_CURRENT_SOURCE_DIR}/programs/line.seq --emit asm -o line.s
  COMMAND ${CMAKE_C_COMPILER} -c line.s -o line.o)

file(GLOB part_tests CONFIGURE_DEPENDS *_test.c)
file(GLOB command_tests CONFIGURE_DEPENDS *_command_test.c)
list(REMOVE_ITEM part_tests ${command_tests})

# The runtime's parts, mostly on models that are only tables.
seq_add_suite(runtime SOURCES ${part_tests} models.c line.o LIBRARIES seq_train)

# Builds the programs in programs/, for any suite.
add_library(seq_test_compiled STATIC compiled.c)
target_link_libraries(seq_test_compiled PUBLIC seq_test_support)

# The commands of compiled models, used as a user would.
seq_add_suite(commands SOURCES ${command_tests} held.c LIBRARIES seq_test_compiled)

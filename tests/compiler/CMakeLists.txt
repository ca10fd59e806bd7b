seq_add_suite(compiler
  SOURCES
    agreement.c
    agreement_test.c
    errors_test.c
    files.c
    guard_page_test.c
    plan_test.c
    prelude_test.c
    programs_test.c
    random_program.c
    random_test.c
    reference.c
    seqc_test.c
    trial.c
    vector_math_test.c
  LIBRARIES seq_compiler seq_core seq_commands ${CMAKE_DL_LIBS})

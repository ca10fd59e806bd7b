seq_add_suite(compiler
  SOURCES
    agreement.c
    agreement_test.c
    beams.c
    callers.c
    cells_test.c
    chunks_test.c
    errors_test.c
    explain_test.c
    extern_test.c
    files.c
    format_test.c
    gpu_test.c
    growth_test.c
    guard_page_test.c
    large_programs.c
    limits_test.c
    loops_test.c
    mutation_test.c
    ordinary_files_test.c
    plan_test.c
    prelude_test.c
    products_test.c
    programs_test.c
    random_program.c random_scan.c
    random_test.c region_test.c
    reference.c
    reference_foreign.c
    scan_test.c seqc_test.c
    shipped.c
    shipped_test.c
    trial.c
    uneven_test.c
    updates_test.c
    vector_math_test.c
    windows.c
  LIBRARIES seq_compiler seq_core seq_commands seq_emulator ${CMAKE_DL_LIBS})
target_include_directories(test_compiler SYSTEM PRIVATE ${SEQ_LLVM_INCLUDES})
# Criterion starts the program anew for each test, and relocating LLVM would be much of a short one.
target_link_options(test_compiler PRIVATE -no-pie)
# An emulated model is loaded as a library, and finds the emulator here.
target_link_options(test_compiler PRIVATE "LINKER:--export-dynamic-symbol=seq_gpu_*")
# The evaluator is no part of Seq, and the same in every build.
set_source_files_properties(reference.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")

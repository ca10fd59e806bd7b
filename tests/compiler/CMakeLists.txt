file(GLOB sources CONFIGURE_DEPENDS *.c)
seq_add_suite(compiler COST 400 SOURCES ${sources} LIBRARIES seq_compiler seq_core seq_commands seq_layer seq_emulator ${CMAKE_DL_LIBS})
target_include_directories(test_compiler SYSTEM PRIVATE ${SEQ_LLVM_INCLUDES})
# Criterion starts the program anew for each test, and relocating LLVM would be much of a short one.
target_link_options(test_compiler PRIVATE -no-pie)
# An emulated model is loaded as a library, and finds the emulator here.
target_link_options(test_compiler PRIVATE "LINKER:--export-dynamic-symbol=seq_gpu_*")
# The evaluator is no part of Seq, and the same in every build.
set_source_files_properties(reference.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")

# primitives-cuda and primitives-cuda-emulated: one program, with the same kernels built for each device.
add_executable(write_probes write_probes.c)
target_link_libraries(write_probes PRIVATE seq_compiler seq_core seq_test_support)
target_include_directories(write_probes SYSTEM PRIVATE ${SEQ_LLVM_INCLUDES})
add_library(seq_test_primitives OBJECT primitives.c)
target_link_libraries(seq_test_primitives PUBLIC seq_gpu m)
target_include_directories(seq_test_primitives PRIVATE ..)
foreach(device cuda cuda-emulated)
  add_custom_command(OUTPUT probes-${device}.o DEPENDS write_probes COMMAND write_probes ${device} probes-${device}.o)
  add_executable(primitives-${device} probes-${device}.o)
  target_link_libraries(primitives-${device} PRIVATE seq_test_primitives seq_emulator)
endforeach()

seq_add_suite(gpu BUILDS COST 150 SOURCES toolkit_test.c ../compiler/files.c)

# seq_add_fuzzer(NAME LIBRARIES ... [SOURCES ...] [SEEDS ...]) makes fuzz_NAME from NAME.c. Its seeds are the files in
# seeds/NAME/, and those that match the patterns, which start at the project's root. scripts/fuzz finds the targets by
# these calls, and uses NAME.dict if there is one.
function(seq_add_fuzzer name)
  cmake_parse_arguments(fuzzer "" "" "LIBRARIES;SOURCES;SEEDS" ${ARGN})
  if(SEQ_FUZZ)
    add_executable(fuzz_${name} ${name}.c ${fuzzer_SOURCES})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    list(TRANSFORM fuzzer_SEEDS PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB seeds LIST_DIRECTORIES false seeds/${name}/* ${fuzzer_SEEDS})
    list(JOIN seeds "," seeds)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.seeds "${seeds}")
  else()
    # For the warnings and the linter.
    add_library(fuzz_${name} OBJECT ${name}.c ${fuzzer_SOURCES})
  endif()
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE ${fuzzer_LIBRARIES})
endfunction()

seq_add_fuzzer(front_end LIBRARIES seq_compiler SEEDS examples/*/*.seq tests/*/*.seq tests/runtime/programs/*.seq)

add_library(seq_fuzz_reading OBJECT reading.c)
target_include_directories(seq_fuzz_reading PRIVATE ..)
target_link_libraries(seq_fuzz_reading PRIVATE seq_data)
set(readers seq_fuzz_reading seq_train)
seq_add_fuzzer(tsv LIBRARIES ${readers})
seq_add_fuzzer(jsonl LIBRARIES ${readers})
seq_add_fuzzer(csv LIBRARIES ${readers})
seq_add_fuzzer(conllu LIBRARIES ${readers})
seq_add_fuzzer(npy LIBRARIES ${readers} SEEDS tests/recorded/arrays/*.npy)
seq_add_fuzzer(wav LIBRARIES ${readers} SEEDS tests/recorded/arrays/*.wav)
seq_add_fuzzer(weights LIBRARIES ${readers})

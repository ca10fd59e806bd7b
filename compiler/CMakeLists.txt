foreach(query bindir includedir libdir libs)
  execute_process(COMMAND ${LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
set(SEQ_LLVM_INCLUDES ${llvm_includedir} PARENT_SCOPE)

# Loading the shared libLLVM takes most of a cached `seqc run`, so the parts that are used are linked in where
# LLVM comes with archives. What those need is there wherever libLLVM is, if not always its development package.
execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles x86codegen aarch64codegen armcodegen webassemblycodegen
  nvptxcodegen x86asmparser aarch64asmparser armasmparser linker passes bitreader bitwriter
  OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE lacks_archives ERROR_QUIET)
find_library(ZSTD_LIBRARY NAMES zstd libzstd.so.1)
find_library(CXX_LIBRARY NAMES stdc++ libstdc++.so.6)
if(NOT lacks_archives AND ZSTD_LIBRARY AND CXX_LIBRARY)
  separate_arguments(llvm_libs UNIX_COMMAND "${llvm_archives}")
  list(APPEND llvm_libs ${ZSTD_LIBRARY} ${CXX_LIBRARY} PkgConfig::zlib ${CMAKE_DL_LIBS})
endif()

bison_target(parser ${PROJECT_SOURCE_DIR}/grammar/parser.y ${CMAKE_CURRENT_BINARY_DIR}/parser.c
  DEFINES_FILE ${CMAKE_CURRENT_BINARY_DIR}/parser.h COMPILE_FLAGS -Wall)
flex_target(lexer ${PROJECT_SOURCE_DIR}/grammar/lexer.l ${CMAKE_CURRENT_BINARY_DIR}/lexer.c)
add_flex_bison_dependency(lexer parser)

file(GLOB sources CONFIGURE_DEPENDS
  base/*.c syntax/*.c elaborate/*.c ir/*.c passes/*.c plan/*.c loops/*.c lower/*.c codegen/*.c gpu/*.c)
add_library(seq_compiler STATIC ${sources} ${BISON_parser_OUTPUTS} ${FLEX_lexer_OUTPUTS}
  search/cell.c search/cell_text.c
  driver/c_build.c driver/c_files.c driver/compile.c driver/layer.c driver/stored.c driver/tools.c
)
target_include_directories(seq_compiler PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(seq_compiler SYSTEM PRIVATE ${llvm_includedir})
target_link_directories(seq_compiler PUBLIC ${llvm_libdir})
target_link_libraries(seq_compiler PUBLIC seq_weights ${llvm_libs} Threads::Threads)
# The dictionary gives a fuzzer the words that comparisons would, and tracing those takes a third of its time.
if(SEQ_FUZZ)
  target_compile_options(seq_compiler PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

# The prelude and the runtime go into seqc as bytes, which the compiler's own dependency scan cannot see.
file(GLOB prelude CONFIGURE_DEPENDS prelude/*.seq)
set_source_files_properties(elaborate/load.c PROPERTIES
  OBJECT_DEPENDS "${prelude}" COMPILE_DEFINITIONS PRELUDE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/prelude")

set(runtime ${CMAKE_CURRENT_BINARY_DIR}/runtime.a)
add_custom_command(OUTPUT ${runtime} DEPENDS seq_runtime
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:seq_runtime> ${runtime})
set(transport ${PROJECT_SOURCE_DIR}/runtime/mpi/transport)
set(embedded RUNTIME_PATH="${runtime}" TRANSPORT_PATH="${transport}" JANSSON_PATH="${JANSSON_ARCHIVE}"
  UTF8PROC_PATH="${UTF8PROC_ARCHIVE}" ZLIB_PATH="${ZLIB_ARCHIVE}")
set_source_files_properties(driver/link.c PROPERTIES
  OBJECT_DEPENDS "${runtime};${transport}.c;${transport}.h;${JANSSON_ARCHIVE};${UTF8PROC_ARCHIVE};${ZLIB_ARCHIVE}"
  COMPILE_DEFINITIONS "${embedded};HAS_PIECES=$<BOOL:${SEQ_PIECES}>")

# What a library is compiled from, as a list that library/link.c embeds.
set(runtime_folder ${PROJECT_SOURCE_DIR}/runtime)
set(library_sources core/device.h core/float_mode.h core/missing.h core/running.h core/states.c core/execute.c core/frozen.c core/nesting.c core/ports.c core/logs.h weights/units.h
  include/seq/keys.h include/seq/model.h include/seq/random.h library/baked.h library/dispatch.h library/load.h library/settle.h
  library/stream.h library/vocabulary.h
  core/weights.h library/call.h)
foreach(module core/beam core/bytes core/candidates core/follow core/layout core/machine core/memory core/pack
    core/crf core/ctc core/pieces core/quantise core/readout core/search core/spell core/stepper core/text core/unicode library/normalising library/predict library/reading
    core/ranking library/inputs library/request library/results)
  list(APPEND library_sources ${module}.c ${module}.h)
endforeach()
foreach(path ${library_sources})
  string(MAKE_C_IDENTIFIER ${path} name)
  string(APPEND source_list "SOURCE(${name}, \"${path}\")\n")
endforeach()
file(CONFIGURE OUTPUT library_sources.h CONTENT "${source_list}")
list(TRANSFORM library_sources PREPEND ${runtime_folder}/)
set_source_files_properties(library/link.c PROPERTIES
  OBJECT_DEPENDS "${library_sources}" COMPILE_DEFINITIONS RUNTIME_FOLDER="${runtime_folder}")
set(libc ${runtime_folder}/library/libc.h)
set_source_files_properties(driver/tools.c PROPERTIES OBJECT_DEPENDS ${libc} COMPILE_DEFINITIONS LIBC_PATH="${libc}")
file(GLOB module_parts CONFIGURE_DEPENDS ${runtime_folder}/web/*.mjs)
set_source_files_properties(library/module.c PROPERTIES
  OBJECT_DEPENDS "${module_parts}" COMPILE_DEFINITIONS WEB_FOLDER="${runtime_folder}/web")

set(notices seqc.txt executable.txt pieces.txt static.txt shared.txt wasm.txt unicode.txt)
list(TRANSFORM notices PREPEND ${SEQ_NOTICES}/)
set(with_notices commands/main.c driver/link.c library/build.c)
set_property(SOURCE ${with_notices} APPEND PROPERTY OBJECT_DEPENDS ${notices})
set_property(SOURCE ${with_notices} APPEND PROPERTY COMPILE_DEFINITIONS NOTICES_FOLDER="${SEQ_NOTICES}")

set(tasks ${CMAKE_CURRENT_SOURCE_DIR}/search/tasks)
set_source_files_properties(search/task.c PROPERTIES
  OBJECT_DEPENDS "${tasks}/arithmetic.seq;${tasks}/memory.seq;${tasks}/xml.seq" COMPILE_DEFINITIONS TASKS_FOLDER="${tasks}")

file(GLOB sources CONFIGURE_DEPENDS commands/*.c import/*.c import/captures/*.c library/*.c lsp/*.c)
add_executable(seqc ${sources} driver/cache.c driver/explain.c driver/link.c
  search/finals.c search/journal.c search/pool.c search/ranking.c search/round.c search/search.c search/task.c
  search/trial.c search/workers.c)
target_include_directories(seqc PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(seqc PRIVATE seq_compiler seq_train resolv)
# Relocating LLVM would be most of what is left of a cached run.
target_link_options(seqc PRIVATE -no-pie -Wl,--gc-sections)
set_target_properties(seqc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SEQ_SANITIZERS)
  # lld links an instrumented model in less than half the time.
  set(sanitizer_flags ${SEQ_SANITIZERS})
  if(EXISTS ${llvm_bindir}/ld.lld)
    list(APPEND sanitizer_flags -B${llvm_bindir} -fuse-ld=lld)
  endif()
  list(JOIN sanitizer_flags "\",\"" sanitizer_flags)
  target_compile_definitions(seqc PRIVATE SANITIZERS="${sanitizer_flags}")
endif()

# Each library uses only those before it. seqc links seq_core, seq_common and seq_weights too.

# A library of all the C files in some folders, but for the executable's main().
function(seq_add_library name)
  list(TRANSFORM ARGN APPEND /*.c)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  list(REMOVE_ITEM sources cli/main.c)
  add_library(${name} STATIC ${sources})
endfunction()

# Runs a model's plans. Needs only libc and libm.
seq_add_library(seq_core core)
target_include_directories(seq_core PUBLIC include .)
target_link_libraries(seq_core PUBLIC m)

# seqc compiles these itself, for each library's processor. Here they get the warnings and the linter.
add_library(seq_library OBJECT library/inputs.c library/normalising.c library/predict.c library/reading.c
  library/request.c library/results.c)
target_include_directories(seq_library PRIVATE include .)

# What any program needs: errors, flags, and the safe replacing of files.
seq_add_library(seq_common common)
target_link_libraries(seq_common PUBLIC seq_core PkgConfig::jansson PkgConfig::utf8proc)

# Weights files, with their vocabularies and units.
seq_add_library(seq_weights weights)
target_link_libraries(seq_weights PUBLIC seq_common)

# Reads examples and writes answers.
seq_add_library(seq_data io time formats data writers)
target_link_libraries(seq_data PUBLIC seq_weights PkgConfig::zlib Threads::Threads)
target_include_directories(seq_data SYSTEM PUBLIC ${CSV_INCLUDE_DIR} ${sndfile_INCLUDE_DIRS} ${soxr_INCLUDE_DIRS})

# Runs those plans on an NVIDIA GPU.
seq_add_library(seq_gpu gpu)
target_link_libraries(seq_gpu PUBLIC seq_common ${CMAKE_DL_LIBS})

# Stands in for that GPU. It switches stacks behind the sanitisers' backs, and is itself the check on kernels.
add_library(seq_emulator OBJECT emulator/driver.c emulator/memory.c emulator/threads.c emulator/warp.c)
target_include_directories(seq_emulator PUBLIC include .)
target_compile_options(seq_emulator PRIVATE -O2 -fno-sanitize=all -fno-semantic-interposition)
target_link_libraries(seq_emulator PUBLIC Threads::Threads)

# Trains, decodes and measures.
seq_add_library(seq_train train trainer)
target_link_libraries(seq_train PUBLIC seq_data seq_gpu)
# Vectorised in every kind of build, square roots included, and with the same rounding on every processor.
set_source_files_properties(train/loops.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-ffp-contract=off")

# Runs a layer on PyTorch's tensors. Only the Python package has it.
seq_add_library(seq_layer layer)
target_link_libraries(seq_layer PUBLIC seq_train)

# The command line: all else in a model's executable but main().
seq_add_library(seq_commands report cli)
target_link_libraries(seq_commands PUBLIC seq_train)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/report/page)
set(page_files report.html report.css
  drawing.js figure.js charts.js lines.js maps.js layout.js choice.js fields.js prediction.js inside.js
  classes.js model.js main.js)
list(TRANSFORM page_files PREPEND ${page}/)
set_source_files_properties(report/page.c PROPERTIES OBJECT_DEPENDS "${page_files}" COMPILE_DEFINITIONS PAGE_FOLDER="${page}")

set_source_files_properties(cli/cli.c PROPERTIES
  OBJECT_DEPENDS "${SEQ_NOTICES}/executable.txt;${SEQ_NOTICES}/pieces.txt" COMPILE_DEFINITIONS NOTICES_FOLDER="${SEQ_NOTICES}")

# What seqc links into a model's executable: one archive with the objects of all those libraries.
add_library(seq_runtime STATIC cli/main.c $<TARGET_OBJECTS:seq_emulator>)
target_link_libraries(seq_runtime PRIVATE seq_commands)
foreach(library seq_core seq_common seq_weights seq_data seq_gpu seq_train seq_commands)
  if(SEQ_SANITIZE_THREADS)
    # Criterion crashes under it, and seqc is not linked with it, so here models get objects of their own.
    get_target_property(sources ${library} SOURCES)
    target_sources(seq_runtime PRIVATE ${sources})
  else()
    target_sources(seq_runtime PRIVATE $<TARGET_OBJECTS:${library}>)
  endif()
endforeach()
if(SEQ_SANITIZE_THREADS)
  target_compile_options(seq_runtime PRIVATE ${SEQ_SANITIZERS} -O1 -g1)
endif()
if(SEQ_PIECES)
  target_sources(seq_runtime PRIVATE weights/sentencepiece.cc)
  target_include_directories(seq_runtime SYSTEM PRIVATE ${sentencepiece_INCLUDE_DIRS})
endif()

# `seqc build --mpi` compiles this itself, with the user's mpicc. Here it gets the warnings and the linter.
pkg_check_modules(mpi QUIET ompi-c)
if(mpi_FOUND)
  add_library(seq_transport OBJECT mpi/transport.c)
  target_include_directories(seq_transport SYSTEM PRIVATE ${mpi_INCLUDE_DIRS})
endif()

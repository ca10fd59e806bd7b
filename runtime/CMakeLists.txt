# Each library uses only those before it. seqc links seq_core, seq_common and seq_weights too.

# Runs a model's plans. Needs only libc and libm.
add_library(seq_core STATIC
  core/amx.c
  core/beam.c
  core/bytes.c
  core/candidates.c
  core/execute.c
  core/follow.c
  core/inspect.c
  core/layout.c
  core/machine.c
  core/memory.c
  core/pack.c
  core/quantise.c
  core/scores.c
  core/search.c
  core/spell.c
  core/states.c
  core/stepper.c
  core/text.c
  core/unicode.c
  core/weights.c
)
target_include_directories(seq_core PUBLIC include .)
target_link_libraries(seq_core PUBLIC m)

# seqc compiles these itself, for each library's processor. Here they get the warnings and the linter.
add_library(seq_library OBJECT library/normalising.c library/predict.c library/reading.c)
target_include_directories(seq_library PRIVATE include .)

# What any program needs: errors, flags, and the safe replacing of files.
add_library(seq_common STATIC
  common/error.c
  common/flags.c
  common/lock.c
  common/outputs.c
  common/replacement.c
  common/suggest.c
  common/text.c
)
target_link_libraries(seq_common PUBLIC seq_core PkgConfig::jansson PkgConfig::utf8proc)

# Weights files, with their vocabularies and units.
add_library(seq_weights STATIC
  weights/metadata.c
  weights/safetensors.c
  weights/segments.c
  weights/table_facts.c
  weights/units.c
  weights/vocabulary.c
  weights/weights_file.c
)
target_link_libraries(seq_weights PUBLIC seq_common)

# Reads examples and writes answers.
add_library(seq_data STATIC
  io/input.c
  io/lines.c
  io/location.c
  io/spool.c
  time/dates.c
  time/steps.c
  time/times.c
  formats/aligned.c
  formats/columns.c
  formats/conll.c
  formats/conllu.c
  formats/csv_header.c
  formats/csv_rows.c
  formats/fasttext.c
  formats/format.c
  formats/groups.c
  formats/jsonl.c
  formats/lengths.c
  formats/npy.c
  formats/npy_header.c
  formats/numerals.c
  formats/positions.c
  formats/shared_libraries.c
  formats/table.c
  formats/table_layout.c
  formats/table_names.c
  formats/table_rows.c
  formats/time_columns.c
  formats/tsv_header.c
  formats/tsv_rows.c
  formats/wav.c
  data/checks.c
  data/corpus.c
  data/dataset.c
  data/feed.c
  data/gaps.c
  data/holdout.c
  data/load.c
  data/numbers.c
  data/reader.c
  data/subwords.c
  data/summary.c
  data/tokens.c
  writers/conllu.c
  writers/csv.c
  writers/npy.c
  writers/wav.c
  writers/writer.c
)
target_link_libraries(seq_data PUBLIC seq_weights PkgConfig::zlib Threads::Threads)
target_include_directories(seq_data SYSTEM PUBLIC ${CSV_INCLUDE_DIR} ${sndfile_INCLUDE_DIRS})

# Runs those plans on an NVIDIA GPU.
add_library(seq_gpu STATIC gpu/gpu.c gpu/offload.c gpu/open.c gpu/shapes.c)
target_link_libraries(seq_gpu PUBLIC seq_common ${CMAKE_DL_LIBS})

# Stands in for that GPU. It switches stacks behind the sanitisers' backs, and is itself the check on kernels.
add_library(seq_emulator OBJECT emulator/driver.c emulator/memory.c emulator/threads.c emulator/warp.c)
target_include_directories(seq_emulator PUBLIC include .)
target_compile_options(seq_emulator PRIVATE -O2 -fno-sanitize=all -fno-semantic-interposition)
target_link_libraries(seq_emulator PUBLIC Threads::Threads)

# Trains, decodes and measures.
add_library(seq_train STATIC
  train/batcher.c
  train/checkpoint.c
  train/decoder.c
  train/forecasts.c
  train/foreign_check.c
  train/gpu_step.c
  train/gradcheck.c
  train/gradients.c
  train/inference.c
  train/initialise.c
  train/instance.c
  train/judge.c
  train/lazy_rows.c
  train/loops.c
  train/metrics.c
  train/optimizer.c
  train/overlap.c
  train/pool.c
  train/ranks.c
  train/series.c
  train/shards.c
  train/synthetic.c
  train/updater.c
  trainer/by_weight.c
  trainer/files.c
  trainer/log.c
  trainer/loop.c
  trainer/trainer.c
)
target_link_libraries(seq_train PUBLIC seq_data seq_gpu)
# Vectorised in every kind of build, square roots included, and with the same rounding on every processor.
set_source_files_properties(train/loops.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-ffp-contract=off")

# The command line: all else in a model's executable but main().
add_library(seq_commands STATIC
  report/curves.c
  report/details.c
  report/gradients.c
  report/grid.c
  report/page.c
  report/parts.c
  report/saturation.c
  report/survey.c
  report/tensors.c
  cli/answers.c
  cli/baseline.c
  cli/bench.c
  cli/cli.c
  cli/command.c
  cli/crash.c
  cli/decoding.c
  cli/eval.c
  cli/gradcheck.c
  cli/inspect.c
  cli/leftover.c
  cli/options.c
  cli/predict.c
  cli/print.c
  cli/profile.c
  cli/progress.c
  cli/report.c
  cli/score.c
  cli/source.c
  cli/stopping.c
  cli/train.c
  cli/training_settings.c
)
target_link_libraries(seq_commands PUBLIC seq_train)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/report/page)
set(page_files report.html report.css
  drawing.js figure.js charts.js lines.js maps.js layout.js choice.js fields.js prediction.js inside.js model.js main.js)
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

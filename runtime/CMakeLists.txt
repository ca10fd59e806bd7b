# Runs a model's plans. Needs only libc and libm.
add_library(seq_core OBJECT
  core/layout.c
  core/machine.c
  core/memory.c
  core/pack.c
  core/scores.c
  core/search.c
  core/weights.c
)
target_include_directories(seq_core PUBLIC include .)

# What seqc links into a model's executable, main() included.
add_library(seq_runtime STATIC
  $<TARGET_OBJECTS:seq_core>
)
target_include_directories(seq_runtime PUBLIC include .)
target_link_libraries(seq_runtime PUBLIC PkgConfig::jansson PkgConfig::utf8proc PkgConfig::zlib Threads::Threads m)

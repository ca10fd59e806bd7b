// Spells the ports of a model that is made by hand.
#pragma once

#include "seq/model.h"
#include "support/count.h"

// A port of tokens with its axis and the owner of its vocabulary, and a port of numbers.
#define TOKENS(name_, kind_, axis_, owner, ...)                                                              \
  {.name = (name_), .kind = SEQ_PORT_##kind_, .width = 1, .axis = (axis_), .vocabulary = (owner), __VA_ARGS__}
#define NUMBERS(name_, kind_, width_, axis_, ...)                                                            \
  {.name = (name_),                                                                                          \
   .kind = SEQ_PORT_##kind_,                                                                                 \
   .width = (width_),                                                                                        \
   .axis = (axis_),                                                                                          \
   .vocabulary = -1,                                                                                         \
   __VA_ARGS__}
#define FROM(...)                                                                                            \
  .from = (const char *const[]){__VA_ARGS__}, .from_count = COUNT_OF(((const char *const[]){__VA_ARGS__}))
#define MODEL_OF(ports_)                                                                                     \
  {.name = "Test",                                                                                           \
   .ports = (ports_),                                                                                        \
   .port_count = COUNT_OF(ports_),                                                                           \
   .input_count = COUNT_OF(ports_) - 1,                                                                      \
   .lead = COUNT_OF(ports_) - 1}

#include "models.h"

// CMakeLists.txt writes this. It includes each library's header, and lists them in MODELS(X).
#include "all_models.h"

// Each library has a type of its own for its table of tensors.
#define DEFINE_TENSOR(prefix, ...)                                                                           \
  static Tensor prefix##_tensor_at(size_t index) {                                                           \
    const prefix##_tensor *tensor = &prefix##_tensors[index];                                                \
    return (Tensor){tensor->path, tensor->rank, tensor->shape, tensor->offset, tensor->count};               \
  }
MODELS(DEFINE_TENSOR)

// The calls of a model with a knob take one more input.
#define AS_MODEL(prefix, PREFIX, file_name, text)                                                            \
  {.name = (file_name),                                                                                      \
   .equations = (text),                                                                                      \
   .tensor_count = PREFIX##_TENSOR_COUNT,                                                                    \
   .number_count = PREFIX##_NUMBER_COUNT,                                                                    \
   .weights_size = PREFIX##_WEIGHTS_SIZE,                                                                    \
   .state_size = PREFIX##_STATE_SIZE,                                                                        \
   .alignment = PREFIX##_STATE_ALIGNMENT,                                                                    \
   .tensor = prefix##_tensor_at,                                                                             \
   .load = prefix##_load,                                                                                    \
   .reset = prefix##_reset,                                                                                  \
   .settle = prefix##_settle,                                                                                \
   .process = _Generic(prefix##_process, Process *: prefix##_process, ProcessWithKnob *: NULL),              \
   .process_with_knob = _Generic(prefix##_process, ProcessWithKnob *: prefix##_process, default: NULL),      \
   .settle_with_knob = _Generic(prefix##_settle_at, SettleWithKnob *: prefix##_settle_at, default: NULL)},

const Model models[] = {MODELS(AS_MODEL)};
const size_t model_count = sizeof models / sizeof *models;

// A program with weights and a batch, to be run by the reference evaluator and as compiled code.
// Use within a scratch folder (support/shell.h).
#pragma once

#include "compiler/reference.h"
#include "core/search.h"
#include "gpu/gpu.h"
#include "gpu/module.h"
#include "lower/packs.h"

#include <jansson.h>

typedef struct {
  Arena *arena;
  const char *path;
  const Graph *model, *with_gradients; // both unoptimised
  Plan *plans[SEQ_PLAN_COUNT];
  int32_t *vocabulary_sizes;
  double **weights; // each value is exactly a float
  LIST(SeqExample) examples;
  uint32_t seed;
  bool outside_training; // for the reference evaluator's loss and gradients
  const bool *frozen;    // [weights] for compiled_learning, or NULL
  bool optimises;
  bool forms_chunks; // on a processor too, from the next trial_plan
  SeqPrecision precision;
  void *library, *c_code;
  SeqWeights *compiled;
  SeqGpu *gpu; // with EMULATOR
  // If set, it may change a GPU's kernels before they are compiled.
  void (*tamper)(GpuModule *module);
} Trial;

// Fails the test if the program has an error. `definitions` are for -D, with spaces between them.
Trial *trial_open(const char *path, const char *definitions);
// Plans it again, with or without -O0.
void trial_plan(Trial *trial, bool optimises);
void trial_close(Trial *trial);

// Vocabularies of odd sizes, weights large enough to matter, and a batch that has lengths 0 and 1 on every
// axis.
void trial_fill_at_random(Trial *trial, uint32_t seed);
// Makes the last examples end at, just after and well within a chunk.
void trial_lengthen(Trial *trial);
// Makes what depends on another port fit that: a spelling its words, and a text for `ctc` its frames.
void fit_fields(Trial *trial, SeqField *fields);
SeqField random_field(Trial *trial, int port_index, int length);
// Reads {"vocabulary_sizes": {PORT: N}, "weights": {PATH: [...]}, "examples": [{PORT: ...}]}. Tokens are
// numbers.
void trial_fill_from_json(Trial *trial, const json_t *json);
int trial_weight_length(const Trial *trial, int weight);
// The numbers in arrays of any depth.
typedef LIST(double) Numbers;
Numbers flatten_json(Arena *arena, const json_t *json);

// A processor for each kind of vector: SSE2, AVX2 and AVX-512.
extern const char *const instruction_sets[3];
// Whether this machine runs code for one of those. Says so if not, though not with cr_log_warn, which
// would fail the run.
bool machine_runs(const char *cpu);
// In place of a processor: the loop IR is interpreted, with tiles that no processor has.
#define INTERPRETER "the interpreter"
extern const Tiling odd_tiling;
// In place of a processor: an emulated GPU, where each buffer has an allocation of its own.
#define EMULATOR "the emulator"
// How a GPU is to run the loops that have products.
typedef enum { IN_ONE_BLOCK, IN_GROUPS, STEP_BY_STEP } LoopForm;
void trial_choose_form(const Trial *trial, LoopForm form);
// For a machine's call that has failed.
const char *trial_failure(const Trial *trial);
// Compiles and loads the model, with the trial's weights. NULL is this machine's processor.
void trial_compile(Trial *trial, const char *cpu);
void trial_load_weights(Trial *trial, const SeqModel *model);
// Its blocks have so few rows that a small batch has several.
SeqMachine *trial_machine(const Trial *trial);

typedef struct {
  double loss;        // the batch's mean
  double **gradients; // [weights]
} Learning;

double reference_loss(const Trial *trial);
Learning reference_learning(const Trial *trial);
// On one thread in blocks of the usual size, and on more in small ones. A GPU has only one, but takes the
// same blocks.
Learning compiled_learning(const Trial *trial, int threads);
// The lead's, without dropout, and with `output` as the example's.
Values reference_result(const Trial *trial, int example, const SeqField *output, SeqResult result);
// Without dropout.
Evaluation *reference_evaluation(const Trial *trial, SeqExample example);
// In the trial's arena.
SeqField *compiled_predictions(const Trial *trial, int max_length);

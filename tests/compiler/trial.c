#include "compiler/trial.h"

#include "base/report.h"
#include "core/amx.h"
#include "core/ctc.h"
#include "core/running.h"
#include "driver/c_build.h"
#include "driver/compile.h"
#include "driver/tools.h"
#include "elaborate/elaborate.h"
#include "loops/interpret.h"
#include "lower/model.h"
#include "passes/passes.h"
#include "seq/random.h"
#include "support/shell.h"
#include "train/gradients.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RANDOM_KEY = 20, EXAMPLE_COUNT = 11, FEW_BLOCK_ROWS = 3 };

static void expect_no_errors(const Trial *trial, const Diagnostics *diagnostics) {
  if (!diagnostics->error_count) return;
  report_as_text(stderr, diagnostics, false);
  cr_assert_fail("%s does not compile", trial->path);
  abort();
}

static void *load_objects(const Trial *trial, Objects objects, int mode) {
  static int serial; // the loader knows a library by its name
  const char *name = arena_format(trial->arena, "./model-%d.so", serial++);
  EACH(object, objects) cr_assert(write_bytes(arena_format(trial->arena, "part-%d.o", object_index), object));
  shell_ok("cc -shared part-*.o -lm -o %s && rm part-*.o", name);
  void *library = dlopen(name, mode);
  cr_assert_not_null(library, "%s", dlerror());
  remove(name);
  return library;
}

// For both the reference evaluator and the compiled model to find.
static void load_c_code(Trial *trial, const Program *program) {
  Diagnostics diagnostics = {.arena = trial->arena};
  Objects objects = {0};
  Target target;
  cr_assert(choose_target(trial->arena, HOST_SYSTEM, NULL, &target, &diagnostics));
  compile_c_files(trial->arena, program, trial->plans, &target, &objects, &diagnostics);
  expect_no_errors(trial, &diagnostics);
  if (objects.count) trial->c_code = load_objects(trial, objects, RTLD_NOW | RTLD_GLOBAL);
}

void trial_plan(Trial *trial, bool optimises) {
  Diagnostics diagnostics = {.arena = trial->arena};
  trial->optimises = optimises;
  make_plans(trial->model, ALL_PLANS, (Strategy){optimises, .forms_chunks = trial->forms_chunks},
             trial->plans, &diagnostics);
  expect_no_errors(trial, &diagnostics);
}

Trial *trial_open(const char *path, const char *definitions) {
  Arena *arena = arena_new();
  Trial *trial = NEW(arena, Trial, .arena = arena,
                     .path = arena_format(arena, "%s%s%s", path, *definitions ? " " : "", definitions));
  Diagnostics diagnostics = {.arena = arena};
  Program *program = load_program(arena, path, &diagnostics);
  char *rest = arena_format(arena, "%s", definitions);
  for (const char *word; program && (word = strtok_r(rest, " ", &rest));)
    override_constant(arena, program, word, &diagnostics);
  expect_no_errors(trial, &diagnostics);
  trial->model = elaborate(arena, program, &diagnostics);
  expect_no_errors(trial, &diagnostics);
  trial_plan(trial, true);
  load_c_code(trial, program);
  trial->with_gradients = differentiate(trial->model);
  trial->vocabulary_sizes = NEW_ARRAY(
      arena, int32_t, trial->model->signature->ports.count + trial->model->signature->spellings.count);
  EACH(spelling, trial->model->signature->spellings)
    trial->vocabulary_sizes[trial->model->signature->ports.count + spelling_index] = 2 - (spelling_index % 3);
  trial->weights = NEW_ARRAY(arena, double *, trial->model->signature->weights.count);
  return trial;
}

static void unload(Trial *trial) {
  seq_weights_free(trial->compiled);
  seq_gpu_close(trial->gpu);
  trial->gpu = NULL;
  if (trial->library) dlclose(trial->library);
  trial->library = NULL;
}

void trial_close(Trial *trial) {
  unload(trial);
  if (trial->c_code) dlclose(trial->c_code);
  arena_free(trial->arena);
}

int trial_weight_length(const Trial *trial, int weight) {
  const Weight *about = &trial->model->signature->weights.items[weight];
  const Size *sizes = about->shape.sizes;
  return (about->stack ? about->stack : 1) *
         (int)(size_given(sizes[0], trial->vocabulary_sizes) * size_given(sizes[1], trial->vocabulary_sizes));
}

static uint32_t draw(Trial *trial, uint32_t count) {
  return (trial->seed = seq_subkey(trial->seed, 0)) % count;
}
static float draw_signed(Trial *trial) { return (float)draw(trial, 1 << 20) * 0x1p-19F - 1; }

SeqField random_field(Trial *trial, int port_index, int length) {
  const SeqPort *port = &trial->model->signature->ports.items[port_index];
  int32_t *tokens = NEW_ARRAY(trial->arena, int32_t, length);
  float *numbers = NEW_ARRAY(trial->arena, float, (length * port->width));
  for (int i = 0; i < length * port->width; i++) {
    if (port->vocabulary < 0)
      numbers[i] = draw_signed(trial);
    else
      tokens[i] = (int32_t)draw(trial, (uint32_t)trial->vocabulary_sizes[port_index]);
  }
  return port->vocabulary < 0 ? (SeqField){.numbers = numbers, .length = length}
                              : (SeqField){.tokens = tokens, .length = length};
}

// A spelling of up to five characters for each word, and sometimes of none.
static SeqField random_spellings(Trial *trial, int port, int words) {
  Ints tokens = {0};
  for (int word = 0; word < words; word++) {
    for (uint32_t left = draw(trial, 6); left > 0; left--) {
      int token = (int)draw(trial, (uint32_t)trial->vocabulary_sizes[port]);
      PUSH(trial->arena, tokens, token == SEQ_END_TOKEN ? SEQ_UNKNOWN_TOKEN : token);
    }
    PUSH(trial->arena, tokens, SEQ_END_TOKEN);
  }
  return (SeqField){.tokens = tokens.items, .length = tokens.count};
}

void fit_fields(Trial *trial, SeqField *fields) {
  const Signature *signature = trial->model->signature;
  EACH(port, signature->ports) {
    SeqField *field = &fields[port_index];
    if (port.is_nested) *field = random_spellings(trial, port_index, fields[port.parent].length);
    if (port.form != SEQ_FORM_CTC) continue;
    int framing = port.frames - signature->ports.count;
    SeqFraming frames = framing < 0 ? (SeqFraming){port.frames, 1} : signature->framings.items[framing];
    for (int at = 0; at < field->length; at++)
      if (field->tokens[at] == SEQ_BLANK) ((int32_t *)field->tokens)[at] = SEQ_UNKNOWN_TOKEN;
    while (seq_ctc_least_frames(*field) > seq_count_frames(fields[frames.port].length, frames.hop))
      field->length--;
  }
}

void trial_fill_at_random(Trial *trial, uint32_t seed) {
  const Signature *signature = trial->model->signature;
  trial->seed = seed;
  // Less than a vector, more than one, and more than a panel.
  static const int sizes[] = {3, 7, 19, 37, 71};
  EACH(port, signature->ports)
    if (port.vocabulary >= 0)
      trial->vocabulary_sizes[port_index] = port.vocabulary < port_index
                                                ? trial->vocabulary_sizes[port.vocabulary]
                                                : sizes[draw(trial, COUNT_OF(sizes))];
  EACH(weight, signature->weights) {
    int length = trial_weight_length(trial, weight_index);
    float bound =
        1.5F / sqrtf((float)size_given(weight.shape.sizes[weight.shape.rank == 2], trial->vocabulary_sizes));
    trial->weights[weight_index] = NEW_ARRAY(trial->arena, double, length);
    for (int i = 0; i < length; i++) trial->weights[weight_index][i] = bound * draw_signed(trial);
  }
  for (int example = 0; example < EXAMPLE_COUNT; example++) {
    SeqField *fields = NEW_ARRAY(trial->arena, SeqField, signature->ports.count);
    EACH(port, signature->ports) {
      // The first four examples pair 0 and 1 every way, and the next two pair 0 with something longer.
      int length = example < 4                                 ? example >> port_index % 2 & 1
                   : example < 6 && (example + port_index) % 2 ? 0
                                                               : 2 + (int)draw(trial, 6);
      if (port.axis < port_index) length = port.axis < 0 ? 1 : fields[port.axis].length;
      fields[port_index] = random_field(trial, port_index, length);
    }
    fit_fields(trial, fields);
    PUSH(trial->arena, trial->examples, (SeqExample){fields, (uint32_t)(100 + example), NULL});
  }
}

void trial_lengthen(Trial *trial) {
  int chunk = trial->forms_chunks ? CHUNK_FORM_STEPS : SEQ_CHUNK_STEPS;
  const int lengths[] = {(2 * chunk) + 5, chunk, chunk + 1};
  for (int i = 0; i < COUNT_OF(lengths); i++) {
    SeqField *fields = (SeqField *)trial->examples.items[trial->examples.count - 1 - i].fields;
    EACH(port, trial->model->signature->ports)
      if (port.axis >= 0) fields[port_index] = random_field(trial, port_index, lengths[i]);
    fit_fields(trial, fields);
  }
}

static void append_numbers(Arena *arena, const json_t *json, Numbers *numbers) {
  if (json_is_number(json)) PUSH(arena, *numbers, json_number_value(json));
  for (size_t i = 0; i < json_array_size(json); i++) append_numbers(arena, json_array_get(json, i), numbers);
}

Numbers flatten_json(Arena *arena, const json_t *json) {
  Numbers numbers = {0};
  append_numbers(arena, json, &numbers);
  return numbers;
}

static SeqField field_from_json(Arena *arena, const SeqPort *port, const json_t *json) {
  Numbers given = flatten_json(arena, json);
  int32_t *tokens = NEW_ARRAY(arena, int32_t, given.count);
  float *numbers = NEW_ARRAY(arena, float, given.count);
  EACH(number, given) {
    if (port->vocabulary < 0)
      numbers[number_index] = (float)number;
    else
      tokens[number_index] = (int32_t)number;
  }
  int length = given.count / port->width;
  return port->vocabulary < 0 ? (SeqField){.numbers = numbers, .length = length}
                              : (SeqField){.tokens = tokens, .length = length};
}

void trial_fill_from_json(Trial *trial, const json_t *json) {
  const Signature *signature = trial->model->signature;
  const json_t *weights = json_object_get(json, "weights"), *examples = json_object_get(json, "examples");
  EACH(port, signature->ports)
    trial->vocabulary_sizes[port_index] =
        (int32_t)json_integer_value(json_object_get(json_object_get(json, "vocabulary_sizes"), port.name));
  EACH(weight, signature->weights) {
    Numbers given = flatten_json(trial->arena, json_object_get(weights, weight.path));
    cr_assert_eq(given.count, trial_weight_length(trial, weight_index), "%s: %s is given %d numbers",
                 trial->path, weight.path, given.count);
    trial->weights[weight_index] = given.items;
  }
  cr_assert_eq((int)json_object_size(weights), signature->weights.count, "%s is given weights that it lacks",
               trial->path);
  for (size_t example = 0; example < json_array_size(examples); example++) {
    SeqField *fields = NEW_ARRAY(trial->arena, SeqField, signature->ports.count);
    EACH(port, signature->ports)
      fields[port_index] =
          field_from_json(trial->arena, &port, json_object_get(json_array_get(examples, example), port.name));
    PUSH(trial->arena, trial->examples, (SeqExample){fields, (uint32_t)example, NULL});
  }
}

const char *const instruction_sets[] = {"x86-64", "x86-64-v3", "x86-64-v4"};

static bool has_instructions_of(const char *cpu) {
  if (!strcmp(cpu, "x86-64-v4"))
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq");
  return strcmp(cpu, "x86-64-v3") != 0 || (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
}

bool machine_runs(const char *cpu) {
  if (!has_instructions_of(cpu))
    fprintf(stderr, "this processor cannot run code for %s, so that is not tested\n", cpu);
  return has_instructions_of(cpu);
}

static int narrow_panel(const Tiling *tiling, Size columns) { return (void)tiling, columns.terms ? 6 : 7; }

const Tiling odd_tiling = {.width = 3,
                           .costly_width = 5,
                           .cached_floats = 64,
                           .panel_width = narrow_panel,
                           .query_tile = 6,
                           .line_floats = 16,
                           .stream_rows = 16};

static SeqForeignFunction *find_c_function(const char *symbol) {
  SeqForeignFunction *function = NULL;
  *(void **)&function = dlsym(RTLD_DEFAULT, symbol);
  return function;
}

// What an interpreted op has in place of its operands.
typedef struct {
  const Function *function;
  const int32_t *operands;
} InterpretedOp;

static void interpret_op(const SeqFrame *frame, const int32_t *operands,
                         const int32_t tasks[SEQ_TASK_FIELD_COUNT]) {
  const InterpretedOp *op = (const void *)operands;
  Invocation invocation = {frame, op->operands, .find_foreign = find_c_function};
  for (int i = 0; i < SEQ_TASK_FIELD_COUNT; i++) invocation.arguments[i] = tasks[i];
  interpret(op->function, &invocation);
}

static const SeqModel *lower_to_interpret(Trial *trial) {
  Arena *arena = trial->arena;
  Packs *packs = pack_plans(arena, trial->plans, odd_tiling);
  LoweredModel *lowered = lower_model(arena, trial->plans, packs);
  EACH(function, lowered->functions)
    cr_assert_null(function_verify(arena, function), "%s", function_verify(arena, function));
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    for (int i = 0; i < lowered->model.plans[kind].op_count; i++) {
      SeqOp *op = (SeqOp *)&lowered->model.plans[kind].ops[i];
      op->kernel = interpret_op;
      op->operands = (const void *)NEW(arena, InterpretedOp,
                                       lowered->functions.items[lowered->function_of[kind][i]], op->operands);
    }
  return &lowered->model;
}

static const SeqModel *compile_and_load(Trial *trial, const char *cpu) {
  Diagnostics diagnostics = {.arena = trial->arena};
  Target target;
  cr_assert(choose_target(trial->arena, HOST_SYSTEM, cpu, &target, &diagnostics));
  target.optimises = trial->optimises;
  if (target.instructions & SEQ_AMX && trial->precision == SEQ_BF16) cr_assert(seq_claim_amx());
  Objects objects = {0};
  if (choose_precision(&target, trial->precision, &diagnostics))
    generate_objects(trial->arena, contents_of_plans(trial->arena, trial->plans, &target), &target, &objects,
                     &diagnostics);
  expect_no_errors(trial, &diagnostics);
  trial->library = load_objects(trial, objects, RTLD_NOW);
  return dlsym(trial->library, "seq_model");
}

static const SeqModel *compile_to_emulate(Trial *trial) {
  Diagnostics diagnostics = {.arena = trial->arena};
  Target target;
  Plan *plans[SEQ_PLAN_COUNT];
  Objects objects = {0};
  cr_assert(choose_target(trial->arena, HOST_SYSTEM, NULL, &target, &diagnostics));
  target.device = DEVICE_CUDA_EMULATED;
  target.precision = trial->precision;
  if (make_plans(trial->model, ALL_PLANS, (Strategy){trial->optimises, .is_for_gpu = true}, plans,
                 &diagnostics)) {
    GpuModule *module = emit_gpu_model(trial->arena, plans, &target);
    if (trial->tamper) trial->tamper(module);
    compile_gpu_module(module, &objects, &diagnostics);
  }
  expect_no_errors(trial, &diagnostics);
  trial->library = load_objects(trial, objects, RTLD_NOW);
  const SeqModel *model = dlsym(trial->library, "seq_model");
  SeqError error;
  trial->gpu = seq_gpu_open(model, 0, &error);
  cr_assert_not_null(trial->gpu, "%s", error.message);
  trial->gpu->isolates = true;
  return model;
}

void trial_compile(Trial *trial, const char *cpu) {
  unload(trial);
  trial_load_weights(trial, cpu && !strcmp(cpu, INTERPRETER) ? lower_to_interpret(trial)
                            : cpu && !strcmp(cpu, EMULATOR)  ? compile_to_emulate(trial)
                                                             : compile_and_load(trial, cpu));
}

// For groups, there is room for two thirds of the largest loop's weights.
void trial_choose_form(const Trial *trial, LoopForm form) {
  SeqGpu *gpu = trial->gpu;
  if (!gpu) return;
  gpu->resident_bytes = form == IN_ONE_BLOCK ? gpu->shared_bytes : 0;
  for (const SeqGpuKernel *kernel = gpu->code->kernels;
       form == IN_GROUPS && kernel < gpu->code->kernels + gpu->code->kernel_count; kernel++) {
    int bytes = 0;
    for (int i = 0; i < kernel->resident_count; i++)
      bytes += kernel->residents[i].panels * kernel->residents[i].panel_floats * 4;
    if (bytes * 2 / 3 > gpu->resident_bytes) gpu->resident_bytes = bytes * 2 / 3;
  }
}

const char *trial_failure(const Trial *trial) {
  return trial->gpu && trial->gpu->failure.status
             ? arena_format(trial->arena, "%s: %s", trial->path, trial->gpu->failure.message)
             : trial->path;
}

void trial_load_weights(Trial *trial, const SeqModel *model) {
  SeqWeights *weights = trial->compiled = seq_weights_new(model, trial->vocabulary_sizes);
  EACH(weight, trial->model->signature->weights)
    for (int i = 0; i < trial_weight_length(trial, weight_index); i++)
      weights->values[weights->offsets[weight_index] + (size_t)i] = (float)trial->weights[weight_index][i];
  EACH(weight, trial->model->signature->weights)
    seq_weights_pack(weights, (SeqSlice){weight_index, 0, INT64_MAX}, false);
  if (trial->gpu) weights->device = &trial->gpu->device;
  cr_assert(seq_weights_send(weights));
}

// So that a small batch has several blocks, and a team shares out all that it can.
static void make_eager(SeqMachine *machine) {
  machine->block_rows = FEW_BLOCK_ROWS;
  machine->least_shared_rows = FEW_BLOCK_ROWS;
  machine->least_shared_cost = 1;
}

// Its threads take their turns on this one, the last first.
static void run_in_turn(SeqTeam *team, int32_t count, SeqTask *task, void *context) {
  cr_assert(count > 1 && count <= team->count);
  while (count--) task(context, count);
}

static SeqMachine *machine_in_team(const Trial *trial) {
  SeqMachine *machine = trial_machine(trial);
  if (!trial->gpu) seq_machine_join(machine, NEW(trial->arena, SeqTeam, run_in_turn, .count = 3));
  return machine;
}

SeqMachine *trial_machine(const Trial *trial) {
  SeqMachine *machine = seq_machine_new(trial->compiled);
  make_eager(machine);
  return machine;
}

static double **zeros_like_weights(const Trial *trial) {
  double **tensors = NEW_ARRAY(trial->arena, double *, trial->model->signature->weights.count);
  EACH(weight, trial->model->signature->weights)
    tensors[weight_index] = NEW_ARRAY(trial->arena, double, trial_weight_length(trial, weight_index));
  return tensors;
}

// Adds to `gradients`, if given.
static double run_reference(const Trial *trial, double **gradients) {
  const Graph *graph = trial->with_gradients;
  Nodes losses = losses_of(graph);
  double loss = 0, scales[SEQ_MAX_LOSSES] = {0};
  EACH(term, losses) {
    EACH(example, trial->examples)
      scales[term_index] += count_loss_rows(reference_evaluation(trial, example), term_index, term->axes);
    scales[term_index] = scales[term_index] > 0 ? 1 / scales[term_index] : 1;
  }
  EACH(example, trial->examples) {
    Arena *arena = arena_new();
    Evaluation *evaluation =
        evaluation_new(arena, graph,
                       (Conditions){trial->vocabulary_sizes, trial->weights, !trial->outside_training,
                                    RANDOM_KEY, .loss_scales = scales},
                       example);
    EACH(term, losses) {
      Values rows = evaluate_everywhere(evaluation, term, NO_AXIS);
      for (int i = 0; i < rows.points; i++) loss += scales[term_index] * rows.numbers[i];
    }
    for (int k = 0; gradients && k < graph->gradients.count; k++) {
      Values share = evaluate_everywhere(evaluation, graph->gradients.items[k], NO_AXIS);
      for (int i = 0; i < share.points * share.width; i++)
        gradients[graph->gradients.items[k]->weight][i] += share.numbers[i];
    }
    arena_free(arena);
  }
  return loss;
}

double reference_loss(const Trial *trial) { return run_reference(trial, NULL); }

Learning reference_learning(const Trial *trial) {
  double **gradients = zeros_like_weights(trial);
  return (Learning){run_reference(trial, gradients), gradients};
}

Learning compiled_learning(const Trial *trial, int threads) {
  SeqError error = {0};
  SeqLoss loss = {0};
  SeqShards *shards = seq_shards_new(trial->compiled, threads, &error);
  if (trial->examples.count && trial->examples.items->window) shards->plan = SEQ_PLAN_TRAIN_WINDOW;
  EACH(weight, trial->model->signature->weights)
    if (trial->frozen && trial->frozen[weight_index]) cr_assert(seq_shards_freeze(shards, weight_index));
  for (int i = 0; i < shards->count && threads > 1; i++) make_eager(shards->each[i].machine);
  cr_assert(seq_shards_backward(shards, (SeqBatch){trial->examples.items, trial->examples.count, RANDOM_KEY},
                                &loss, &error),
            "%s: %s", trial->path, error.message);
  if (trial->examples.count >= threads * SEQ_LEAST_SHARD_EXAMPLES)
    cr_assert_eq(shards->used_count, shards->count);
  seq_gather_gradient(shards);
  const float *gradient = seq_read_gradient(shards);
  if (trial->gpu) seq_gpu_release(trial->gpu, &trial->gpu->tensors[SEQ_STEP_GRADIENT]);
  Learning learning = {seq_loss_mean(&loss), zeros_like_weights(trial)};
  EACH(weight, trial->model->signature->weights)
    for (int i = 0; i < trial_weight_length(trial, weight_index); i++)
      learning.gradients[weight_index][i] = gradient[trial->compiled->offsets[weight_index] + (size_t)i];
  seq_shards_free(shards);
  return learning;
}

Evaluation *reference_evaluation(const Trial *trial, SeqExample example) {
  return evaluation_new(trial->arena, trial->model,
                        (Conditions){trial->vocabulary_sizes, trial->weights, .training = false}, example);
}

Values reference_result(const Trial *trial, int example, const SeqField *output, SeqResult result) {
  int ports = trial->model->signature->ports.count;
  SeqExample given = trial->examples.items[example];
  SeqField *fields = arena_copy(trial->arena, given.fields, (size_t)ports * sizeof(SeqField));
  fields[trial->model->signature->lead] = *output;
  return evaluate_everywhere(reference_evaluation(trial, (SeqExample){fields, given.id, NULL}),
                             *result_of(trial->model, trial->model->signature->lead, result), NO_AXIS);
}

SeqField *compiled_predictions(const Trial *trial, int max_length) {
  SeqMachine *machine = machine_in_team(trial);
  SeqField *outputs = NEW_ARRAY(trial->arena, SeqField, trial->examples.count);
  cr_assert(seq_machine_predict(machine, (SeqBatch){trial->examples.items, trial->examples.count, 0},
                                (SeqSearch){.max_length = max_length}, outputs),
            "%s", trial_failure(trial));
  seq_machine_free(machine);
  EACH(example, trial->examples) {
    SeqField made = outputs[example_index];
    outputs[example_index].tokens =
        arena_copy(trial->arena, made.tokens,
                   (size_t)made.length * (size_t)lead_port(trial->model->signature)->width * 4);
    seq_output_free(&made);
  }
  return outputs;
}

// A batch is dealt into shards as in training. A tape is a machine for each, which stops between the two
// parts of its plan.
#include "layer/layer.h"

#include "core/amx.h"
#include "layer/on_gpu.h"
#include "layer/tensors.h"
#include "seq/instructions.h"
#include "seq/keys.h"
#include "train/gradients.h"
#include "train/initialise.h"

#include <stdlib.h>
#include <string.h>

struct SeqLayer {
  SeqWeights *weights; // a copy of the caller's, beside which they are packed
  SeqShards *shards;
  SeqLayerGpu on; // all zeros on a processor
  SeqBytes fields, examples;
  bool *is_unwanted; // [weights + givens], of their gradients
};

struct SeqTape {
  int32_t used_count;
  SeqMachine *machines[]; // [threads]
};

// A layer has no vocabularies.
static SeqWeights *new_weights(const SeqModel *model) {
  int32_t *sizes = calloc((size_t)seq_size_count(model), sizeof *sizes);
  SeqWeights *weights = sizes ? seq_weights_new(model, sizes) : NULL;
  free(sizes);
  return weights;
}

const char *seq_layer_description(const SeqModel *model) { return model->layer; }

bool seq_layer_initialise(const SeqModel *model, int64_t seed, float *const *weights, SeqError *error) {
  SeqWeights *own = new_weights(model);
  bool ok = own ? seq_weights_initialise(own, seed, (SeqInitialiser){SEQ_INIT_DEFAULT, 0}, error)
                : seq_out_of_memory(error);
  for (int32_t i = 0; ok && i < model->weight_count; i++)
    memcpy(weights[i], own->values + own->offsets[i], seq_weight_length(own, i) * sizeof(float));
  seq_weights_free(own);
  return ok;
}

// Making and freeing

static bool open_layer(SeqLayer *layer, const SeqModel *model, int32_t thread_count, const SeqOpenMp *open_mp,
                       int32_t gpu_number, SeqError *error) {
  if (model->instructions & SEQ_AMX && !seq_claim_amx())
    return seq_fail(error, SEQ_BAD_DEVICE,
                    "this kernel does not allow the AMX instructions, which bf16 uses here");
  layer->weights = new_weights(model);
  layer->is_unwanted = calloc((size_t)model->weight_count + (size_t)model->given_count, sizeof(bool));
  if (!layer->weights || !layer->is_unwanted) return seq_out_of_memory(error);
  if (model->gpu && !seq_layer_gpu_open(&layer->on, model, gpu_number, error)) return false;
  if (model->gpu) layer->weights->device = &layer->on.gpu->device;
  layer->shards = seq_shards_borrowing(layer->weights, thread_count, open_mp, error);
  return layer->shards;
}

SeqLayer *seq_layer_new(const SeqModel *model, int32_t thread_count, const SeqOpenMp *open_mp,
                        int32_t gpu_number, SeqError *error) {
  SeqLayer *layer = calloc(1, sizeof *layer);
  if (layer ? open_layer(layer, model, thread_count, open_mp, gpu_number, error) : seq_out_of_memory(error))
    return layer;
  seq_layer_free(layer);
  return NULL;
}

void seq_layer_free(SeqLayer *layer) {
  if (!layer) return;
  if (layer->on.gpu) seq_layer_gpu_drain(&layer->on);
  seq_shards_free(layer->shards);
  if (layer->on.gpu) seq_layer_gpu_close(&layer->on);
  seq_weights_free(layer->weights);
  seq_bytes_release(&layer->fields);
  seq_bytes_release(&layer->examples);
  free(layer->is_unwanted);
  free(layer);
}

SeqTape *seq_tape_new(SeqLayer *layer, SeqError *error) {
  SeqTape *tape = calloc(1, sizeof *tape + ((size_t)layer->shards->count * sizeof(SeqMachine *)));
  bool ok = tape;
  for (int32_t i = 0; ok && i < layer->shards->count; i++)
    ok = (tape->machines[i] = seq_machine_new(layer->weights));
  if (ok || seq_out_of_memory(error)) return tape;
  seq_tape_free(layer, tape);
  return NULL;
}

void seq_tape_free(SeqLayer *layer, SeqTape *tape) {
  if (!tape) return;
  if (layer->on.gpu) seq_layer_gpu_drain(&layer->on);
  for (int32_t i = 0; i < layer->shards->count; i++) seq_machine_free(tape->machines[i]);
  if (layer->on.gpu) seq_layer_gpu_leave(&layer->on);
  free(tape);
}

// What both passes do

typedef struct {
  SeqLayer *layer;
  const SeqLayerCall *call;
  SeqPlanKind plan;
} Pass;

// Nothing tells when a caller changes its weights, but comparing them is quicker than packing.
static void take_slice(void *context, int32_t thread, SeqSlice slice) {
  (void)thread;
  const Pass *pass = context;
  SeqWeights *weights = pass->layer->weights;
  SeqRange range = seq_slice_range(weights, slice);
  const float *theirs = pass->call->weights[slice.weight] + (range.first - weights->offsets[slice.weight]);
  if (!memcmp(weights->values + range.first, theirs, range.count * sizeof(float))) return;
  memcpy(weights->values + range.first, theirs, range.count * sizeof(float));
  seq_weights_pack(weights, slice, pass->layer->shards->trains);
}

static void begin_pass(Pass *pass) {
  SeqLayer *layer = pass->layer;
  if (!layer->on.gpu) {
    seq_shards_for_weights(layer->shards, take_slice, pass);
    return;
  }
  seq_layer_gpu_enter(&layer->on, pass->call->stream);
  seq_gpu_take_weights(layer->weights, pass->call->weights);
}

static bool end_pass(SeqLayer *layer, bool ok, SeqError *error) {
  if (layer->on.gpu) seq_layer_gpu_leave(&layer->on);
  if (seq_check_gpu(layer->weights, error)) return ok;
  // The advice that follows is for a command line.
  if (error->status == SEQ_NO_MEMORY) error->message[strcspn(error->message, ";")] = '\0';
  return false;
}

static void swap_machines(SeqShards *shards, SeqTape *tape) {
  for (int32_t i = 0; tape && i < shards->count; i++) {
    SeqMachine *own = shards->each[i].machine;
    shards->each[i].machine = tape->machines[i];
    tape->machines[i] = own;
  }
}

static bool run_shards(Pass *pass, SeqTape *tape, SeqTask *task, SeqError *error) {
  SeqShards *shards = pass->layer->shards;
  swap_machines(shards, tape);
  bool ok = seq_shards_run(shards, pass->plan == SEQ_PLAN_TRAIN, task, pass, error);
  swap_machines(shards, tape);
  for (int32_t i = 0; ok && i < shards->used_count; i++)
    ok = !shards->each[i].failed || seq_fail(error, SEQ_NO_MEMORY, "the batch does not fit in memory");
  return ok;
}

static void move_rows(const SeqMachine *machine, int32_t buffer, const SeqTensor *tensor, bool is_inward) {
  if (is_inward || tensor->data)
    (machine->offload ? seq_gpu_move_rows : seq_move_rows)(machine, buffer, tensor, is_inward);
}

// `tensors` are the givens from number `first` on.
static void fill_givens(const SeqMachine *machine, const SeqTensor *tensors, int32_t first, int32_t count) {
  for (int32_t i = 0; i < machine->plan->buffer_count; i++) {
    const SeqBuffer *buffer = &machine->plan->buffers[i];
    if (buffer->role == SEQ_BUFFER_GIVEN && buffer->index >= first && buffer->index < first + count)
      move_rows(machine, i, &tensors[buffer->index - first], true);
  }
}

// Forward

static const int32_t *lengths_of(const SeqModel *model, const SeqLayerCall *call, uint32_t example) {
  return call->lengths + ((size_t)example * (size_t)seq_sequence_count(model));
}

// As examples that have lengths but no values.
static bool deal(SeqLayer *layer, const SeqLayerCall *call) {
  const SeqModel *model = layer->weights->model;
  size_t count = (size_t)call->example_count, ports = (size_t)model->port_count;
  if (!seq_bytes_reserve(&layer->fields, count * ports * sizeof(SeqField)) ||
      !seq_bytes_reserve(&layer->examples, count * sizeof(SeqExample)))
    return false;
  SeqField *field = layer->fields.data;
  SeqExample *examples = layer->examples.data;
  for (uint32_t e = 0; e < count; e++) {
    examples[e] = (SeqExample){field, e, NULL};
    for (size_t port = 0; port < ports; port++)
      *field++ = (SeqField){.length = lengths_of(model, call, e)[port]};
  }
  SeqShards *shards = layer->shards;
  if (!seq_shards_deal(shards, (SeqBatch){examples, call->example_count, 0})) return false;
  // A GPU's kernel takes a tensor's examples in their own order.
  if (layer->on.gpu) memcpy(shards->each->examples.data, examples, count * sizeof *examples);
  return true;
}

static bool load_shard(const Pass *pass, SeqShard *shard) {
  SeqMachine *machine = shard->machine;
  const SeqModel *model = machine->weights->model;
  SeqBatch batch = {shard->examples.data, (int32_t)(shard->examples.length / sizeof(SeqExample)), 0};
  if (!seq_machine_admit(machine, batch)) return false;
  // The positions of earlier calls follow from no port.
  for (int32_t e = 0; e < batch.count; e++)
    memcpy(seq_length_in(&machine->shape, e, 0), lengths_of(model, pass->call, batch.examples[e].id),
           (size_t)seq_sequence_count(model) * sizeof(int32_t));
  seq_machine_freeze(machine, NULL);
  seq_machine_set_mode(machine, pass->call->training, 0);
  machine->frame.random_key = seq_seed_key(pass->call->seed, SEQ_KEY_UPDATE);
  return seq_machine_load(machine, pass->plan, batch, shard->gradient.floats) &&
         (!machine->offload || seq_layer_gpu_begin(&pass->layer->on, machine));
}

static void run_forward(void *context, int32_t index) {
  const Pass *pass = context;
  SeqShard *shard = &pass->layer->shards->each[index];
  shard->failed = !load_shard(pass, shard);
  if (shard->failed) return;
  SeqMachine *machine = shard->machine;
  const SeqPlan *plan = machine->plan;
  fill_givens(machine, pass->call->givens, 0, machine->weights->model->given_count);
  seq_execute_stages(machine, 0, plan->stage_count - plan->deferred_stages);
  for (int32_t i = 0; i < plan->result_count; i++)
    move_rows(machine, plan->results[i], &pass->call->results[i], false);
}

bool seq_layer_forward(SeqLayer *layer, SeqTape *tape, const SeqLayerCall *call, SeqError *error) {
  Pass pass = {layer, call, tape || call->training ? SEQ_PLAN_TRAIN : SEQ_PLAN_EVAL};
  // A GPU has nothing to pack.
  bool is_ready = !tape || layer->on.gpu || seq_shards_prepare_training(layer->shards);
  if (!is_ready || !deal(layer, call)) return seq_out_of_memory(error);
  if (tape) tape->used_count = layer->shards->used_count;
  begin_pass(&pass);
  return end_pass(layer, run_shards(&pass, tape, run_forward, error), error);
}

// Backward

static void run_backward(void *context, int32_t index) {
  const Pass *pass = context;
  SeqShard *shard = &pass->layer->shards->each[index];
  SeqMachine *machine = shard->machine;
  const SeqModel *model = machine->weights->model;
  const SeqPlan *plan = machine->plan;
  seq_machine_freeze(machine, pass->layer->is_unwanted);
  shard->failed = !seq_leave_out_frozen(machine, pass->layer->is_unwanted + model->weight_count);
  if (shard->failed) return;
  fill_givens(machine, pass->call->results, model->given_count, plan->result_count);
  seq_execute_stages(machine, plan->stage_count - plan->deferred_stages, plan->stage_count);
  for (int32_t i = 0; i < plan->export_count; i++)
    move_rows(machine, plan->exports[i].buffer, &pass->call->givens[i], false);
}

static void give_slice(void *context, int32_t thread, SeqSlice slice) {
  (void)thread;
  const Pass *pass = context;
  const SeqWeights *weights = pass->layer->weights;
  SeqRange range = seq_slice_range(weights, slice);
  float *own = seq_gathered_gradient(pass->layer->shards) + range.first,
        *theirs = pass->call->gradients[slice.weight];
  if (theirs) memcpy(theirs + (range.first - weights->offsets[slice.weight]), own, range.count * sizeof *own);
  memset(own, 0, range.count * sizeof *own);
}

bool seq_layer_backward(SeqLayer *layer, SeqTape *tape, const SeqLayerCall *call, SeqError *error) {
  const SeqModel *model = layer->weights->model;
  for (int32_t i = 0; i < model->weight_count; i++) layer->is_unwanted[i] = !call->gradients[i];
  for (int32_t i = 0; i < model->given_count; i++)
    layer->is_unwanted[model->weight_count + i] = !call->givens[i].data;
  Pass pass = {layer, call, SEQ_PLAN_TRAIN};
  layer->shards->used_count = tape->used_count;
  begin_pass(&pass);
  bool ok = run_shards(&pass, tape, run_backward, error);
  if (layer->on.gpu) {
    seq_gpu_give_gradients(layer->weights, call->gradients);
  } else {
    seq_gather_gradient(layer->shards);
    seq_shards_for_weights(layer->shards, give_slice, &pass);
  }
  return end_pass(layer, ok, error);
}

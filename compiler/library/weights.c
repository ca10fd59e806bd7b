// Where a library's weights lie, and the steps that bring them there from a run of numbers.
#include "core/quantise.h"
#include "library/library.h"

#include <stdlib.h>

static int compare_paths(const void *left, const void *right) {
  return strcmp(((const Tensor *)left)->path, ((const Tensor *)right)->path);
}

static Tensor describe_weight(const SeqWeights *weights, int index) {
  const SeqWeight *weight = &weights->model->weights[index];
  Tensor tensor = {weight->path, .weight = index, .count = seq_weight_length(weights, index),
                   .values = weights->values + weights->offsets[index]};
  if (weight->stack) tensor.shape[tensor.rank++] = weight->stack;
  for (int i = 0; i < weight->rank; i++)
    tensor.shape[tensor.rank++] = seq_size(weights, weight->shape[i]) / (i ? 1 : seq_member_count(weight));
  return tensor;
}

static void list_tensors(Library *library) {
  Arena *arena = library->arena;
  WeightLayout *layout = &library->weights;
  for (int i = 0; i < library->signature->weights.count; i++)
    PUSH(arena, layout->tensors, describe_weight(library->stored.weights, i));
  if (layout->tensors.count > 1)
    qsort(layout->tensors.items, (size_t)layout->tensors.count, sizeof(Tensor), compare_paths);
  EACH(port, library->signature->ports) {
    const SeqUnits *units = &library->stored.vocabularies->units[port_index];
    for (int i = 0; port.standardize && i < 2; i++)
      PUSH(arena, layout->tensors,
           (Tensor){arena_format(arena, "%s.%s", i ? "deviation" : "mean", port.name),
                    1,
                    {port.width},
                    .weight = -1,
                    .count = (size_t)port.width,
                    .values = i ? units->deviations : units->means});
  }
  EACH(tensor, layout->tensors) {
    layout->tensors.items[tensor_index].offset = layout->number_count;
    layout->number_count += tensor.count;
  }
}

// Returns where they lie, which is on a line and never at 0.
static size_t take_floats(Library *library, size_t count) {
  size_t line = (size_t)library->contents.packs->tiling.line_floats;
  size_t offset = (library->weights.floats + line - 1) / line * line;
  if (!offset) offset = line;
  library->weights.floats = offset + count;
  return offset;
}

static size_t add_pack(Library *library, const SeqPack *pack, const Tensor *tensor) {
  SeqPacking packing = seq_packing_of(library->stored.weights, pack);
  size_t members = (size_t)seq_member_count(&library->stored.model.weights[pack->weight]),
         length = seq_packed_length(&packing), offset = take_floats(library, members * length);
  for (size_t i = 0; i < members; i++)
    PUSH(library->arena, library->weights.steps,
         (SeqLoadStep){tensor->offset + (i * (tensor->count / members)), offset + (i * length),
                       .pack = pack->precision == SEQ_INT8 ? seq_quantise : seq_pack, .packing = packing});
  return offset;
}

// A weight that only products read is there only in its packs.
static void add_unpacked(Library *library, const Plan *plan, const Tensor **tensors, size_t *offsets) {
  EACH(buffer, plan->buffers) {
    if (buffer.role != SEQ_BUFFER_WEIGHT || offsets[buffer.index]) continue;
    const Tensor *tensor = tensors[buffer.index];
    offsets[buffer.index] = take_floats(library, tensor->count);
    PUSH(library->arena, library->weights.steps,
         (SeqLoadStep){tensor->offset, offsets[buffer.index], .count = tensor->count});
  }
}

static void add_units(Library *library) {
  WeightLayout *layout = &library->weights;
  layout->units = NEW_ARRAY(library->arena, size_t, library->signature->ports.count);
  int next = library->signature->weights.count;
  EACH(port, library->signature->ports) {
    if (!port.standardize) continue;
    size_t width = (size_t)port.width, to = layout->units[port_index] = take_floats(library, 2 * width);
    for (int i = 0; i < 2; i++, to += width)
      PUSH(library->arena, layout->steps,
           (SeqLoadStep){layout->tensors.items[next++].offset, to, width, .divides = i});
  }
}

void lay_out_weights(Library *library, size_t first_float) {
  Arena *arena = library->arena;
  const Packs *packs = library->contents.packs;
  int count = library->signature->weights.count;
  library->weights.floats = first_float;
  list_tensors(library);
  const Tensor **tensors = NEW_ARRAY(arena, const Tensor *, count);
  for (int i = 0; i < count; i++)
    tensors[library->weights.tensors.items[i].weight] = &library->weights.tensors.items[i];
  size_t *unpacked = NEW_ARRAY(arena, size_t, count), *packed = NEW_ARRAY(arena, size_t, packs->list.count);
  EACH(pack, packs->list) packed[pack_index] = add_pack(library, &pack, tensors[pack.weight]);
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    add_unpacked(library, library->plans[kind], tensors, unpacked);
  if (library->streams) add_unpacked(library, library->stream_plan, tensors, unpacked);
  add_units(library);
  library->weights.floats = (take_floats(library, 0) + 15) / 16 * 16; // as aligned_alloc wants
  library->weights.index = (ImageIndex){library->stored.weights->vocabulary_sizes,
                                        packs,
                                        unpacked,
                                        packed,
                                        seq_seed_key(1, SEQ_KEY_SAMPLES),
                                        library->options->is_loadable};
}

bool fill_weights(const Library *library, float *image) {
  const WeightLayout *layout = &library->weights;
  float *numbers = calloc(layout->number_count + 1, sizeof *numbers);
  if (!numbers) return report_no_memory(library->diagnostics);
  EACH(tensor, layout->tensors)
    memcpy(numbers + tensor.offset, tensor.values, tensor.count * sizeof *numbers);
  seq_load(layout->steps.items, (size_t)layout->steps.count, numbers, image);
  free(numbers);
  return true;
}

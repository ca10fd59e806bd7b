// Lays a Conv1d's kernel out as the program's weight, by what each entry of that is multiplied with.
#include "import/importer.h"
#include "import/taps.h"
#include "passes/passes.h"

#include <inttypes.h>

typedef struct {
  Importer *importer;
  Tracer tracer; // with as many tokens as PyTorch has
  int index;
  const Weight *weight;
  int64_t rows, columns; // of one member
  const Tensor *kernel;
  int64_t outputs, channels, taps; // the kernel's sizes
  Tensor *laid_out;
} Filter;

static bool is_own(const Filter *filter, const Node *node) {
  return node->op == OP_WEIGHT && node->weight == filter->index;
}

static bool refuse_taps(const Filter *filter) {
  add_help(
      error_at(filter->importer->diagnostics, NOWHERE,
               "`%s` has %" PRId64 " taps, but `%s` is not multiplied by so many evenly spaced positions of "
               "one value",
               filter->kernel->name, filter->taps, filter->weight->path),
      "write it with `Conv1d`, or as a `dense` of `frames` or of `shift`s of a value; for groups, `split` "
      "that value before taking its taps");
  return false;
}

static bool refuse_shape(const Filter *filter) {
  const Weight *weight = filter->weight;
  Tensor own = {NULL, weight->stack ? 3 : 2, filter->rows, filter->columns, .layers = weight->stack};
  Arena *arena = filter->importer->arena;
  add_help(
      error_at(filter->importer->diagnostics, NOWHERE,
               "tensor `%s` has shape %s, for outputs, inputs of a group and taps, which `%s` of %s does "
               "not fit",
               filter->kernel->name, tensor_shape_text(arena, filter->kernel), weight->path,
               tensor_shape_text(arena, &own)),
      "give the program PyTorch's widths, taps and groups, as in `Conv1d[%" PRId64 ", %" PRId64
      ", groups = G]`",
      filter->outputs, filter->taps);
  return false;
}

// `place` is in the order that order_taps gives.
static float kernel_entry(const Filter *filter, int64_t output, int64_t place) {
  int64_t tap = place / filter->channels, channel = place % filter->channels;
  return filter->kernel->values[(((output * filter->channels) + channel) * filter->taps) + tap];
}

// For `W @ taps` or `taps @ W`, where each member of a weight along a fixed axis is a group.
static bool lay_out_product(const Filter *filter, const Node *product, bool is_on_left) {
  const Tracer *tracer = &filter->tracer;
  Arena *arena = filter->importer->arena;
  const Node *weight = product->inputs[!is_on_left], *operand = product->inputs[is_on_left];
  int groups = (int)filter->laid_out->layers, axis = filter->weight->stack ? weight->axes.list[0] : NO_AXIS;
  int64_t outputs = is_on_left ? filter->rows : filter->columns, count = filter->channels * filter->taps;
  if (outputs * groups != filter->outputs || (is_on_left ? filter->columns : filter->rows) != count)
    return refuse_shape(filter);
  if (operand->shape.rank == 2) return refuse_taps(filter);
  Tap *taps = NEW_ARRAY(arena, Tap, count);
  for (int group = 0; group < groups; group++) {
    for (int64_t i = 0; i < count; i++) taps[i] = trace_entry(tracer, operand, i, axis, group);
    const int64_t *order = order_taps(arena, taps, filter->taps, filter->channels);
    if (!order) return refuse_taps(filter);
    float *member = filter->laid_out->values + (group * outputs * count);
    for (int64_t output = 0; output < outputs; output++)
      for (int64_t i = 0; i < count; i++)
        member[is_on_left ? (output * count) + order[i] : (order[i] * outputs) + output] =
            kernel_entry(filter, (group * outputs) + output, i);
  }
  return true;
}

// Notes what the entries of the weight that `factor` holds are multiplied with.
static void trace_factors(const Filter *filter, const Node *factor, const Node *other, Tap *taps) {
  const Tracer *tracer = &filter->tracer;
  if (count_node_entries(tracer, factor) != count_node_entries(tracer, other) ||
      !is_own(filter, trace_entry(tracer, factor, 0, NO_AXIS, 0).source))
    return;
  for (int64_t i = 0; i < count_node_entries(tracer, factor); i++) {
    Tap own = trace_entry(tracer, factor, i, NO_AXIS, 0);
    if (is_own(filter, own.source) && !taps[own.entry].source)
      taps[own.entry] = trace_entry(tracer, other, i, NO_AXIS, 0);
  }
}

// For a weight whose entries each multiply one number, as in `DepthwiseConv`.
static bool lay_out_depthwise(const Filter *filter) {
  int64_t count = filter->rows * filter->columns;
  if (filter->weight->stack || filter->channels != 1 || count != filter->outputs * filter->taps)
    return refuse_shape(filter);
  Tap *taps = NEW_ARRAY(filter->importer->arena, Tap, count);
  EACH(node, filter->importer->evaluation->nodes)
    for (int i = 0; node->op == OP_MULTIPLY && i < 2; i++)
      trace_factors(filter, node->inputs[i], node->inputs[!i], taps);
  const int64_t *order = order_taps(filter->importer->arena, taps, filter->taps, filter->outputs);
  if (!order) return refuse_taps(filter);
  for (int64_t i = 0; i < count; i++)
    filter->laid_out->values[order[i]] = kernel_entry(filter, i % filter->outputs, i / filter->outputs);
  return true;
}

static const int32_t *count_torch_tokens(const Importer *importer) {
  int32_t *sizes = NEW_ARRAY(importer->arena, int32_t, importer->signature->ports.count);
  EACH(port, importer->signature->ports) {
    if (port.vocabulary < 0) continue;
    TokenOrder order = importer->orders[port.vocabulary];
    sizes[port_index] = order.places.count ? order.count : importer->stored.vocabularies->sizes[port_index];
  }
  return sizes;
}

bool fill_from_kernel(Importer *importer, int weight, const Tensor *kernel) {
  if (!importer->evaluation) importer->evaluation = for_evaluation(importer->model);
  const Weight *own = &importer->signature->weights.items[weight];
  const int32_t *sizes = count_torch_tokens(importer);
  Filter filter = {.importer = importer,
                   .tracer = {importer->evaluation, sizes},
                   .index = weight,
                   .weight = own,
                   .rows = size_given(own->shape.sizes[0], sizes),
                   .columns = size_given(own->shape.sizes[1], sizes),
                   .kernel = kernel,
                   .outputs = kernel->layers,
                   .channels = kernel->rows,
                   .taps = kernel->columns};
  filter.laid_out =
      NEW(importer->arena, Tensor, kernel->name, own->stack ? 3 : 2, filter.rows, filter.columns,
          NEW_ARRAY(importer->arena, float, count_entries(kernel)), own->stack ? own->stack : 1);
  if (own->shape.rank != 2 || count_entries(filter.laid_out) != count_entries(kernel))
    return refuse_shape(&filter);
  // A shared weight is filled for each of its products, which must then agree.
  bool has_product = false;
  EACH(node, importer->evaluation->nodes)
    for (int i = 0; node->op == OP_MATMUL && i < 2; i++) {
      if (!is_own(&filter, node->inputs[i])) continue;
      has_product = true;
      if (!lay_out_product(&filter, node, i == 0) || !copy_tensor(importer, weight, filter.laid_out))
        return false;
    }
  return has_product || (lay_out_depthwise(&filter) && copy_tensor(importer, weight, filter.laid_out));
}

#include "compiler/reference.h"

#include "compiler/reference_foreign.h"
#include "seq/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A node's values, each worked out when it is first asked for.
typedef struct {
  double **values;      // [points]
  int width;            // of a value
  int axis_count;       // with the parent that a nested axis implies
  int *slots, *lengths; // [axis_count]
} Table;

struct Evaluation {
  Arena *arena;
  const Graph *graph;
  Conditions conditions;
  SeqExample example;
  Table *tables; // [nodes]
};

// A position on every axis of the graph. A node looks only at those that it varies along.
typedef const int *Point;

static int count(const Evaluation *v, Size size) {
  return (int)size_given(size, v->conditions.vocabulary_sizes);
}
static int width_of(const Evaluation *v, const Node *node) {
  return count(v, node->shape.sizes[0]) * count(v, node->shape.sizes[1]);
}

static int slot_of(const Evaluation *v, int axis) {
  return axis_is_strip(axis) ? v->graph->signature->axes.count : axis_index(axis);
}

// Where a word's characters start among the tokens of a nested port.
static int start_of_word(SeqField field, int word) {
  int at = 0;
  while (word) word -= field.tokens[at++] == SEQ_END_TOKEN;
  return at;
}

static int length_of_word(SeqField field, int word) {
  return start_of_word(field, word + 1) - start_of_word(field, word) - 1;
}

// For a nested axis, that of the longest word.
static int length_of(const Evaluation *v, int axis) {
  const Signature *signature = v->graph->signature;
  Axis about = axis_in(signature, axis);
  if (axis_is_fixed(axis)) return about.length;
  if (about.sequence >= signature->ports.count) {
    SeqFraming framing = signature->framings.items[about.sequence - signature->ports.count];
    return (length_of(v, framing.port) + framing.hop - 1) / framing.hop;
  }
  const SeqPort *port = &signature->ports.items[about.sequence];
  SeqField field = v->example.fields[about.sequence];
  int longest = 0;
  for (int word = 0; port->is_nested && word < length_of(v, parent_of_axis(axis)); word++)
    longest = (int)fmax(longest, length_of_word(field, word));
  bool has_end_token =
      about.sequence >= signature->input_count && seq_port_is_text(port) && !port->continuous;
  return port->is_nested ? longest : field.length + has_end_token;
}

static int length_at(const Evaluation *v, int axis, Point point) {
  if (parent_of_axis(axis) == NO_AXIS) return length_of(v, axis);
  return length_of_word(v->example.fields[axis_in(v->graph->signature, axis).sequence],
                        point[parent_of_axis(axis)]);
}

// With the parent that a nested axis implies, first.
static Axes in_full(Axes axes) {
  int parent = parent_of_axes(axes);
  if (parent == NO_AXIS) return axes;
  memmove(axes.list + 1, axes.list, (size_t)axes.count++ * sizeof *axes.list);
  axes.ragged_count++;
  axes.list[0] = parent;
  return axes;
}

static int count_points(const Evaluation *v, Axes axes) {
  int points = 1;
  for (int i = 0; i < axes.count; i++) points *= length_of(v, axes.list[i]);
  return points;
}

static int *copy_point(const Evaluation *v, Point point) {
  return arena_copy(v->arena, point, (size_t)(v->graph->signature->axes.count + 1) * sizeof(int));
}

static Point moved(const Evaluation *v, Point point, int axis, int position) {
  int *other = copy_point(v, point);
  other[slot_of(v, axis)] = position;
  return other;
}

// The `number`th point of `axes`, with all other axes as in `point`.
static Point nth_point(const Evaluation *v, Point point, Axes axes, int number) {
  int *other = copy_point(v, point);
  for (int i = axes.count - 1; i >= 0; i--) {
    other[slot_of(v, axes.list[i])] = number % length_of(v, axes.list[i]);
    number /= length_of(v, axes.list[i]);
  }
  return other;
}

static bool exists_at(const Evaluation *v, Axes axes, Point point) {
  for (int i = 0; i < axes.ragged_count; i++) {
    Axis axis = axis_in(v->graph->signature, axes.list[i]);
    if (point[slot_of(v, axes.list[i])] >= length_at(v, axes.list[i], point)) return false;
    if (axis.kind != AXIS_BAND || !axes_hold(axes, axis.band.query)) continue;
    int lag = point[slot_of(v, axis.band.query)] - point[slot_of(v, axes.list[i])];
    if (lag > axis.band.behind || -lag > axis.band.ahead) return false;
  }
  return true;
}

// The positions of the node's axis that exist at a point: all, unless it is a band.
static int first_position(const Evaluation *v, const Node *node, Point point, int *end) {
  Axis axis = axis_in(v->graph->signature, node->axis);
  *end = length_at(v, node->axis, point);
  if (axis.kind != AXIS_BAND) return 0;
  int first = (int)fmax(0, point[slot_of(v, axis.band.query)] - axis.band.behind);
  *end = (int)fmax(first, fmin(*end, point[slot_of(v, axis.band.query)] + axis.band.ahead + 1));
  return first;
}

// Zeros outside a band.
static const double *value_at(Evaluation *v, const Node *node, Point point);

// Entry `i` of a value, where a number stands for every entry.
static double entry(Evaluation *v, const Node *node, Point point, int i) {
  return value_at(v, node, point)[node->shape.rank ? i : 0];
}

static double port_entry(const Evaluation *v, int index, int position, int i) {
  const SeqPort *port = &v->graph->signature->ports.items[index];
  SeqField field = v->example.fields[index];
  if (position < 0) return seq_first_previous(port);
  if (position >= field.length) return port->axis == index ? SEQ_END_TOKEN : 0;
  return port->vocabulary < 0 ? field.numbers[position * port->width + i] : (double)field.tokens[position];
}

static double random_entry(const Evaluation *v, const Node *node, Point point, int i) {
  uint32_t key = seq_subkey(v->conditions.random_key, (uint32_t)node->stream),
           place = node->axes.kind == SEQ_SPACE_SINGLE ? 0 : seq_subkey(0, v->example.id);
  Axes axes = in_full(node->axes);
  for (int axis = 0; axis < axes.count; axis++)
    place = seq_subkey(place, (uint32_t)point[slot_of(v, axes.list[axis])]);
  return seq_uniform(
      seq_subkey(axes_equal(node->axes, SINGLE_AXES) ? key : seq_subkey(key, place), (uint32_t)i));
}

// The input at another position of the node's axis, or 0 if there is no such position.
static double entry_along(Evaluation *v, const Node *node, Point point, int position, int i) {
  if (position < 0 || position >= length_at(v, node->axis, point)) return 0;
  return entry(v, node->inputs[0], moved(v, point, node->axis, position), i);
}

static double entry_of_delay(Evaluation *v, const Node *node, Point point, int i) {
  int position = point[slot_of(v, node->axis)] - node->distance;
  if (position < 0 || position >= length_at(v, node->axis, point) ||
      !exists_at(v, node->axes, moved(v, point, node->axis, position)))
    return entry(v, node->inputs[1], point, i);
  return entry_along(v, node, point, position, i);
}

static double entry_of_concat(Evaluation *v, const Node *node, Point point, int i) {
  Node **piece = node->inputs;
  while (i >= width_of(v, *piece)) i -= width_of(v, *piece++);
  return entry(v, *piece, point, i);
}

static double entry_of_reduction(Evaluation *v, const Node *node, Point point, int i) {
  const Node *input = node->inputs[0];
  int first = 0, last = width_of(v, input) - 1;
  if (node->op == OP_CUMSUM) *(node->distance > 0 ? &last : &first) = i;
  double total = node->op == OP_LARGEST ? -INFINITY : 0;
  for (int k = first; k <= last; k++)
    total =
        node->op == OP_LARGEST ? fmax(total, entry(v, input, point, k)) : total + entry(v, input, point, k);
  return total;
}

static double entry_of_leaf(const Evaluation *v, const Node *node, Point point, int i) {
  Op op = node->op;
  int position = node->axes.count ? point[slot_of(v, node->axes.list[0])] : 0;
  if (op == OP_WEIGHT) return v->conditions.weights[node->weight][(position * width_of(v, node)) + i];
  if (op == OP_PORT && is_nested(node->axes))
    position += start_of_word(v->example.fields[node->port], point[parent_of_axes(node->axes)]);
  if (op == OP_PORT) return port_entry(v, node->port, position, i);
  if (op == OP_KNOWN)
    return position >= v->example.fields[node->port].length
               ? v->graph->signature->ports.items[node->port].axis == node->port
               : seq_is_known(&v->example.fields[node->port],
                              ((size_t)position * (size_t)width_of(v, node)) + (size_t)i);
  if (op == OP_PREVIOUS) return port_entry(v, node->port, position - 1, i);
  if (op == OP_CONSTANT) return node->number;
  if (op == OP_SIZE) return count(v, node->offset[0]);
  if (op == OP_TRAINING) return v->conditions.training;
  if (op == OP_ANCHOR) return v->conditions.anchor;
  if (op == OP_PROGRESS) return 1;
  if (op == OP_SMOOTHING) return v->conditions.smoothing;
  if (op == OP_LOSS_SCALE) return v->conditions.loss_scales[node->term];
  if (op == OP_IOTA) return i;
  if (op == OP_POSITION) return position;
  if (op == OP_LAG)
    return point[slot_of(v, axis_in(v->graph->signature, node->axis).band.query)] -
           point[slot_of(v, node->axis)];
  if (op == OP_LENGTH) {
    int end = 0, first = first_position(v, node, point, &end);
    return end - first;
  }
  if (op == OP_RANDOM) return random_entry(v, node, point, i);
  abort(); // only the plans for windows have another
}

static double entry_of_framing(Evaluation *v, const Node *node, Point point, int i) {
  Framing framing = framing_of(node);
  int own = point[slot_of(v, node->to_axis)], strip = point[slot_of(v, strip_axis(1))];
  if (node->op == OP_FRAMES)
    return entry_along(v, node, point, ((own + 1) * framing.hop) - framing.size + strip, i);
  int frame = (own / framing.hop) + (count_overlaps(framing) > 1 ? strip : 0),
      part = own - (((frame + 1) * framing.hop) - framing.size);
  return part < 0 ? 0 : entry_along(v, node, point, frame, (part * width_of(v, node)) + i);
}

static double entry_on_axis(Evaluation *v, const Node *node, Point point, int i) {
  Op op = node->op;
  int position = point[slot_of(v, node->axis)], length = length_at(v, node->axis, point);
  int end = 0, first = op == OP_RENAME ? 0 : first_position(v, node, point, &end);
  int run = width_of(v, op == OP_JOIN ? node->inputs[0] : node);
  if (op == OP_SHIFT) return entry_along(v, node, point, position - node->distance, i);
  if (op == OP_REVERSE) return entry_along(v, node, point, first + end - 1 - position, i);
  if (op == OP_FIRST) return entry_along(v, node, point, first, i);
  if (op == OP_LAST) return entry_along(v, node, point, end - 1, i);
  if (op == OP_RENAME) return entry_along(v, node, point, point[slot_of(v, node->to_axis)], i);
  if (op == OP_DELAY) return entry_of_delay(v, node, point, i);
  if (op == OP_SPLIT) return entry(v, node->inputs[0], point, (position * run) + i);
  if (op == OP_JOIN) return entry_along(v, node, point, i / run, i % run);
  if (op != OP_CUMSUM_OVER) abort();
  double sum = 0;
  for (int at = position; at >= 0 && at < length; at -= node->distance)
    sum += entry_along(v, node, point, at, i);
  return sum;
}

static double entry_across(Evaluation *v, const Node *node, Point point, int i) {
  const Node *matrix = node->inputs[0];
  int columns = count(v, matrix->shape.sizes[1]);
  double total = node->op == OP_SUM_ACROSS ? 0 : -INFINITY;
  for (int k = 0; k < count(v, matrix->shape.sizes[!node->dimension]); k++) {
    double term = entry(v, matrix, point, node->dimension ? (k * columns) + i : (i * columns) + k);
    total = node->op == OP_SUM_ACROSS ? total + term : fmax(total, term);
  }
  return total;
}

static double compute_entry(Evaluation *v, const Node *node, Point point, int i) {
  Node **in = node->inputs;
  Op op = node->op;
  int columns = count(v, node->shape.sizes[1]);
  if (!node->input_count) return entry_of_leaf(v, node, point, i);
  if (op_is_elementwise(op)) {
    double operands[3] = {0};
    for (int k = 0; k < node->input_count; k++) operands[k] = entry(v, in[k], point, i);
    return op_compute(op, operands);
  }
  if (op == OP_FRAMES || op == OP_OVERLAP) return entry_of_framing(v, node, point, i);
  if (node->axis != NO_AXIS) return entry_on_axis(v, node, point, i);
  if (op == OP_SUM || op == OP_LARGEST || op == OP_CUMSUM) return entry_of_reduction(v, node, point, i);
  if (op == OP_SLICE) return entry(v, in[0], point, count(v, node->offset[0]) + i);
  if (op == OP_ROW) return entry(v, in[0], point, (int)entry(v, in[1], point, 0) * width_of(v, node) + i);
  if (op == OP_CONCAT) return entry_of_concat(v, node, point, i);
  if (op == OP_OUTER) return entry(v, in[0], point, i / columns) * entry(v, in[1], point, i % columns);
  if (op == OP_BROADCAST) return entry(v, in[0], point, node->dimension ? i % columns : i / columns);
  if (op_reduces_across(op)) return entry_across(v, node, point, i);
  if (op == OP_TRANSPOSE)
    return entry(v, in[0], point, i % columns * count(v, node->shape.sizes[0]) + i / columns);
  if (op == OP_RENAME || op == OP_GRADIENT) return entry(v, in[0], point, i);
  abort(); // only optimisation makes the others
}

// Its result, or if `share` is not negative, that operand's gradient.
static double *run_c_code(Evaluation *v, const Node *call, Point point, int share) {
  ReferenceOperand *operands = NEW_ARRAY(v->arena, ReferenceOperand, call->input_count + 1);
  for (int i = 0; i <= call->input_count; i++) {
    const Node *operand = i < call->input_count ? call->inputs[i] : call;
    operands[i] = (ReferenceOperand){operand == call ? NULL : value_at(v, operand, point),
                                     width_of(v, operand), count(v, operand->shape.sizes[1])};
  }
  double *out = NEW_ARRAY(v->arena, double, width_of(v, share < 0 ? call : call->inputs[share]));
  if (share < 0 || operands[call->input_count - 1].numbers[0] != 0)
    call_c_code(v->arena, &v->graph->signature->foreigns.items[call->call], v->conditions.vocabulary_sizes,
                operands, share, out);
  return out;
}

// A sum over examples is the caller's to finish, since this sees only one.
static void accumulate(Evaluation *v, const Node *node, Point point, double *out) {
  const Node *input = node->inputs[0];
  Axes over = in_full(input->axes), kept = in_full(node->axes);
  for (int i = 0; i < kept.count; i++) over = axes_without(over, kept.list[i]);
  int width = width_of(v, node->op == OP_FOREIGN_GRADIENT ? node : input);
  for (int i = 0; i < width && node->op == OP_MAX_OVER; i++) out[i] = -INFINITY;
  for (int number = 0; number < count_points(v, over); number++) {
    Point other = nth_point(v, point, over, number);
    if (!exists_at(v, input->axes, other)) continue;
    const double *terms = node->op == OP_FOREIGN_GRADIENT ? run_c_code(v, input, other, node->operand)
                                                          : value_at(v, input, other);
    double *target = node->op == OP_ROW_SUM ? out + (int)entry(v, node->inputs[1], other, 0) * width : out;
    for (int i = 0; i < width; i++)
      target[i] = node->op == OP_MAX_OVER ? fmax(target[i], terms[i]) : target[i] + terms[i];
  }
}

static void multiply(Evaluation *v, const Node *node, Point point, double *out) {
  const Node *left = node->inputs[0], *right = node->inputs[1];
  const double *a = value_at(v, left, point), *b = value_at(v, right, point);
  int depth = count(v, right->shape.sizes[0]), columns = count(v, right->shape.sizes[1]);
  for (int i = 0, width = width_of(v, node); i < width; i++) {
    const double *row = a + (i / columns * depth), *column = b + (i % columns);
    double sum = 0;
    for (int k = 0; k < depth; k++) sum += row[k] * column[k * columns];
    out[i] = sum;
  }
}

static Table empty_table(const Evaluation *v, const Node *node) {
  Axes axes = in_full(node->axes);
  Table table = {NEW_ARRAY(v->arena, double *, count_points(v, axes)), width_of(v, node), axes.count,
                 NEW_ARRAY(v->arena, int, axes.count), NEW_ARRAY(v->arena, int, axes.count)};
  for (int i = 0; i < axes.count; i++) {
    table.slots[i] = slot_of(v, axes.list[i]);
    table.lengths[i] = length_of(v, axes.list[i]);
  }
  return table;
}

static double *compute_value(Evaluation *v, const Node *node, Point point, int width) {
  if (!exists_at(v, node->axes, point)) return NEW_ARRAY(v->arena, double, width);
  if (node->op == OP_FOREIGN) return run_c_code(v, node, point, -1);
  double *out = NEW_ARRAY(v->arena, double, width);
  if (node->op == OP_SUM_OVER || node->op == OP_MAX_OVER || node->op == OP_ROW_SUM ||
      node->op == OP_FOREIGN_GRADIENT)
    accumulate(v, node, point, out);
  else if (node->op == OP_MATMUL)
    multiply(v, node, point, out);
  else
    for (int i = 0; i < width; i++) out[i] = compute_entry(v, node, point, i);
  return out;
}

static const double *value_at(Evaluation *v, const Node *node, Point point) {
  Table *table = &v->tables[node->id];
  if (!table->values) *table = empty_table(v, node);
  int number = 0;
  for (int i = 0; i < table->axis_count; i++) number = (number * table->lengths[i]) + point[table->slots[i]];
  double **value = &table->values[number];
  if (!*value) *value = compute_value(v, node, point, table->width);
  return *value;
}

Evaluation *evaluation_new(Arena *arena, const Graph *graph, Conditions conditions, SeqExample example) {
  return NEW(arena, Evaluation, arena, graph, conditions, example,
             NEW_ARRAY(arena, Table, graph->nodes.count));
}

// As a view has it, with zeros between the words.
static Values evaluate_within_words(Evaluation *v, const Node *node) {
  int axis = node->axes.list[0], width = width_of(v, node), each = count_points(v, fixed_axes(node->axes));
  SeqField field = v->example.fields[axis_in(v->graph->signature, axis).sequence];
  double *numbers = NEW_ARRAY(v->arena, double, (field.length * each * width));
  int *point = NEW_ARRAY(v->arena, int, v->graph->signature->axes.count + 1);
  for (int at = 0; at < field.length; at++) {
    bool ends = field.tokens[at] == SEQ_END_TOKEN;
    for (int i = 0; i < each && !ends; i++)
      memcpy(numbers + ((size_t)((at * each) + i) * (size_t)width),
             value_at(v, node, nth_point(v, point, fixed_axes(node->axes), i)),
             (size_t)width * sizeof(double));
    point[parent_of_axis(axis)] += ends;
    point[axis_index(axis)] = ends ? 0 : point[axis_index(axis)] + 1;
  }
  return (Values){numbers, field.length * each, width};
}

Values evaluate_everywhere(Evaluation *v, const Node *node, int outermost) {
  if (is_nested(node->axes)) return evaluate_within_words(v, node);
  int points = count_points(v, node->axes), width = width_of(v, node);
  double *numbers = NEW_ARRAY(v->arena, double, (points * width));
  Point origin = NEW_ARRAY(v->arena, int, v->graph->signature->axes.count + 1);
  for (int number = 0; number < points; number++) {
    const double *row = value_at(v, node, nth_point(v, origin, axes_led_by(node->axes, outermost), number));
    for (int i = 0; i < width; i++) numbers[number * width + i] = row[i];
  }
  return (Values){numbers, points, width};
}

int count_loss_rows(const Evaluation *v, int term, Axes axes) {
  const Signature *signature = v->graph->signature;
  SeqLossTerm about = signature->losses.items[term];
  if (about.kind == SEQ_LOSS_DEFAULT && signature->ports.items[about.port].axis != about.port)
    return v->example.fields[about.port].length;
  int rows = 1;
  for (int i = 0; i < axes.count; i++) {
    int sequence = axis_in(signature, axes.list[i]).sequence;
    rows *= length_of(v, axes.list[i]) -
            (sequence < signature->ports.count && signature->ports.items[sequence].form == SEQ_FORM_CTC);
  }
  return rows;
}

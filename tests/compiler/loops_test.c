// The loop IR: its builder and verifier, what lowering makes of a plan, and a stream run by the interpreter.
#include "codegen/records.h"
#include "compiler/files.h"
#include "compiler/trial.h"
#include "driver/compile.h"
#include "loops/build.h"
#include "loops/interpret.h"
#include "lower/model.h"
#include "lower/stream.h"
#include "support/expect.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static Arena *arena;

static void set_up(void) {
  scratch_enter();
  arena = arena_new();
}

static void tear_down(void) {
  arena_free(arena);
  scratch_leave();
}

TestSuite(loops, .init = set_up, .fini = tear_down);

static LoopBuilder *start(void) {
  LoopBuilder b = start_function(arena, arena, (Function){"f", .is_of_stream = true});
  return arena_copy(arena, &b, sizeof b);
}

static const char *flaw_of(LoopBuilder *b) {
  const char *flaw = function_verify(arena, finish_function(b));
  return flaw ? flaw : "none";
}

static const char *text_of(const Function *function) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  function_print(out, function, 0);
  fclose(out);
  const char *copy = arena_format(arena, "%s", text);
  free(text);
  return copy;
}

// state[first] = the sum of the squares of the 10 numbers after it
static const Function *sum_of_squares(void) {
  LoopBuilder *b = start();
  Ref total = NULL, first = build(b, DO(ARGUMENT, .integer = SEQ_TASK_FIRST, .name = "first"));
  WITHIN(b, column, DO(FOR, ON(integer(b, 1), integer(b, 11)), .width = 4, .name = "column")) {
    total = build(b, DO(CARRY, ON(number(b, 0)), .width = 4));
    Ref x = build(b, DO(LOAD, ON(offset(b, offset(b, build(b, DO(STATE)), first), column.at), column.extent),
                        .width = 4));
    map2(b, OP_MAX, x, x);
    build(b, DO(YIELD, ON(total, map2(b, OP_ADD, total, map2(b, OP_MULTIPLY, x, x)), column.extent),
                .width = 4));
  }
  Ref sum =
      build(b, DO(REDUCE, ON(build(b, DO(RESULT, ON(total), .width = 4)), NULL), .width = 1, .op = OP_ADD));
  store_one(b, offset(b, build(b, DO(STATE)), first), sum);
  return finish_function(b);
}

Test(loops, an_address_is_made_once_and_outside_its_loop_and_what_is_unused_goes) {
  EXPECT_TEXT(text_of(sum_of_squares()), "f\n"
                                         "  v5 = &state[first]\n"
                                         "  for column, columns in 1..11 step 4\n"
                                         "    v9: [4] = carry 0\n"
                                         "    v11: [4] = load v5[column], columns\n"
                                         "    v12: [4] = multiply v11, v11\n"
                                         "    v13: [4] = add v9, v12\n"
                                         "    yield v9, v13, columns\n"
                                         "  v15: [4] = result v9\n"
                                         "  v16 = reduce.add v15\n"
                                         "  store v5, v16\n");
}

Test(loops, the_last_tile_stops_at_its_extent) {
  float state[] = {-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, NAN, NAN};
  cr_expect_null(function_verify(arena, sum_of_squares()));
  interpret(sum_of_squares(), &(Invocation){.state = state, .arguments = {1}});
  cr_expect_eq(state[1], 385);
}

Test(loops, the_verifier_names_each_kind_of_flaw) {
  LoopBuilder *b = start();
  Ref state = build(b, DO(STATE)), inner = NULL;
  FOR_EACH(b, i, integer(b, 3)) inner = load_one(b, offset(b, state, i.at));
  store_one(b, state, inner);
  EXPECT_PART(flaw_of(b), "(store, in f) uses a value that it cannot see");

  b = start();
  store_one(b, integer(b, 8), number(b, 1));
  EXPECT_PART(flaw_of(b), "has an operand of the wrong type");

  b = start();
  state = build(b, DO(STATE));
  store_one(b, state, build(b, DO(LOAD, ON(state, NULL), .width = 4)));
  EXPECT_PART(flaw_of(b), "has tiles of different widths");

  b = start();
  WITHIN(b, i, DO(FOR, ON(integer(b, 0), integer(b, 9)), .width = 4))
  build(b, DO(STORE, ON(build(b, DO(STATE)), number(b, 1), i.extent), .width = 8));
  EXPECT_PART(flaw_of(b), "has an extent that does not fit its tile");

  b = start();
  WITHIN(b, i, DO(TASKS, ON(integer(b, 0), integer(b, 9)), .width = 1))
  store_one(b, build(b, DO(STATE)), build(b, DO(CARRY, ON(number(b, 0)), .width = 1)));
  EXPECT_PART(flaw_of(b), "has no `for` to carry it");

  b = start();
  Ref zero = integer(b, 0),
      wide = build(b, DO(MATRIX, ON(build(b, DO(STATE)), integer(b, 3), integer(b, 2), integer(b, 3))));
  build(b, DO(CONTRACT, ON(wide, zero, zero, NULL, wide, NULL, wide)));
  EXPECT_PART(flaw_of(b), "has matrices that do not fit each other");

  b = start();
  store_one(b, build(b, DO(BUFFER, ON(integer(b, 0)))), number(b, 1));
  EXPECT_PART(flaw_of(b), "needs what its function is not given");
}

static int count_functions(int layers) {
  write_file("deep.seq",
             "const N = 1\nmodel Deep(x: series[8]) -> y: series[8] along x = Stack[LSTM[8], N](x)\n");
  Trial *trial = trial_open("deep.seq", arena_format(arena, "N=%d", layers));
  int count = lower_model(arena, trial->plans, pack_plans(arena, trial->plans, odd_tiling))->functions.count;
  trial_close(trial);
  return count;
}

Test(loops, like_kernels_are_one_function) { cr_expect_eq(count_functions(12), count_functions(4)); }

Test(loops, the_scores_of_attention_are_tiles_across_its_queries) {
  write_file("m.seq", "model M(x: series[64]) -> y: series[64] along x = Global[Dot](x, x)\n");
  const char *text = shell_ok(
      "seqc build m.seq --cpu x86-64-v3 --emit loops -o loops.txt && grep -B5 -m1 ' = exp ' loops.txt");
  EXPECT_PART(text, "step 8");
  EXPECT_PART(text, ": [8] = exp ");
  shell_ok("seqc build m.seq --emit loops -o loops.txt"); // which may replace its own
}

Test(loops, in_decoding_the_scores_of_several_heads_are_tiles_across_those) {
  write_file("m.seq", "model M(x: series[64]) -> y: series[64] along x = MultiHead[64, 4](previous(y), x)\n");
  const char *text = shell_ok("seqc build m.seq --cpu x86-64-v3 --emit loops -o loops.txt && "
                              "sed -n '/^  decoding/,$p' loops.txt | grep -B5 -m1 ' = exp '");
  EXPECT_PART(text, "for head, heads in 0..4 step 4");
  EXPECT_PART(text, ": [4] = exp ");
}

// Streams

static float *ring_row(const Stream *stream, float *state, const Node *node, int position) {
  Ring ring = stream->rings[placement_of(stream->plan, node)->buffer];
  return state + ring.offset + (position % ring.rows * ring.stride);
}

// The weights lie where they are, as if those were places in an image.
static Stream *lay_out_on_weights(Trial *trial, const Plan *plan) {
  Packs *packs = pack_plans(arena, trial->plans, odd_tiling);
  add_packs(packs, plan, false);
  trial_load_weights(trial, &lower_model(arena, trial->plans, packs)->model);
  const SeqWeights *weights = trial->compiled;
  size_t *offsets = NEW_ARRAY(arena, size_t, packs->list.count);
  for (int i = 0; i < packs->list.count; i++)
    offsets[i] = (size_t)(((intptr_t)weights->packed.parts[i].floats - (intptr_t)weights->values) /
                          (intptr_t)sizeof(float));
  return lay_out_stream(
      plan, NEW(arena, ImageIndex, trial->vocabulary_sizes, packs, weights->offsets, offsets, 0, false));
}

ParameterizedTestParameters(loops, streams) {
  return find_test_files("tests/models/{head_states,norm_lstm}.seq");
}

ParameterizedTest(const TestFile *file, loops, streams) {
  enum { LENGTH = 40, ROWS_A_CALL = 4 };
  Trial *trial = trial_open(file->path, "");
  trial_fill_at_random(trial, 3);
  SeqField fields[] = {random_field(trial, 0, LENGTH), random_field(trial, 1, LENGTH)};
  Values wanted = evaluate_everywhere(
      reference_evaluation(trial, (SeqExample){fields, 0, NULL}),
      *result_of(trial->model, trial->model->signature->lead, SEQ_RESULT_OUTPUT), NO_AXIS);
  const Plan *plan = plan_stream(trial->model, true, &(Diagnostics){.arena = arena});
  const Stream *stream = lay_out_on_weights(trial, plan);
  Functions functions = lower_stream(arena, stream, &stream->image->packs->tiling);
  Invocation call = {.state = NEW_ARRAY(arena, float, stream->ring_floats), .image = trial->compiled->values};
  interpret(functions.items[functions.count - 2], &call);
  int width = trial->model->signature->ports.items[0].width;
  for (int first = 0; first < LENGTH; first += ROWS_A_CALL) {
    EACH(node, plan->graph->nodes)
      for (int at = first; node->op == OP_PORT && at < first + ROWS_A_CALL; at++)
        memcpy(ring_row(stream, call.state, node, at), fields[0].numbers + ((ptrdiff_t)at * width),
               (size_t)width * sizeof(float));
    call.arguments[SEQ_TASK_FIRST] = first;
    call.arguments[SEQ_TASK_END] = first + ROWS_A_CALL;
    interpret(functions.items[functions.count - 1], &call);
    for (int i = first * wanted.width; i < (first + ROWS_A_CALL) * wanted.width; i++)
      cr_assert_float_eq(ring_row(stream, call.state,
                                  *result_of(plan->graph, plan->graph->signature->lead, SEQ_RESULT_OUTPUT),
                                  i / wanted.width)[i % wanted.width],
                         wanted.numbers[i], 1e-4);
  }
  trial_close(trial);
}

// The tables

// Returns how many fields it has seen.
static int expect_fields_to_tile(const Record *record) {
  size_t end = 0;
  int seen = record->field_count;
  for (const RecordField *field = record->fields; field && field < record->fields + record->field_count;
       field++) {
    bool is_list = field->count != NOT_A_LIST;
    size_t alignment = is_list ? sizeof(void *) : field->record->alignment,
           size = is_list ? sizeof(void *) : field->record->size;
    cr_expect_eq(field->offset, (end + alignment - 1) / alignment * alignment, "%s.%s is out of place",
                 record->name, field->name);
    cr_expect(field->size % size == 0 && (!is_list || field->size == size), "%s.%s has another type",
              record->name, field->name);
    end = field->offset + field->size;
    seen += expect_fields_to_tile(field->record);
  }
  if (record->fields)
    cr_expect_lt(record->size - end, record->alignment, "%s lacks its last field", record->name);
  return seen;
}

Test(loops, the_list_of_fields_has_the_offsets_of_the_runtimes_structs) {
  cr_expect_gt(expect_fields_to_tile(&model_record), 100);
  cr_expect_eq(expect_fields_to_tile(&frame_record), 6);
  cr_expect_eq(expect_fields_to_tile(&operand_record), 4);
}

// A step of a small cell is over in a few hundred cycles, so nothing is looked up and little is called:
// several kernels lie in one function, with the loop over time around them.
#include "lower/lowering.h"

enum {
  MOST_PART_OPERATIONS = 512, // keeps the time that a back end takes over one function in bounds
  PRODUCT_OPERATIONS = 32,
  MOST_SIBLINGS = 16,
};

typedef enum { ENTRY_FINISH, ENTRY_START, ENTRY_RUN } Entry;

typedef struct {
  Arena *arena, *scratch;
  const Stream *stream;
  const Plan *plan;
  const Tiling *tiling;
  const Function **parts; // by first kernel, once they are lowered
  Functions functions;
} StreamLowering;

// Kernels that run at the same times, one after another.
typedef struct {
  int first, end;
  bool is_in_loop;
} KernelRun;

static Node *node_of(const Plan *plan, int kernel) { return plan->kernels.items[kernel].nodes.items[0]; }
static Moment moment_of(const Plan *plan, int kernel) {
  return placement_of(plan, node_of(plan, kernel))->moment;
}
static bool is_product(const Plan *plan, int kernel) {
  return plan->kernels.items[kernel].kind == KERNEL_PRODUCT;
}

bool multiply_one_vector(const Plan *plan, int one, int other) {
  return is_product(plan, one) && is_product(plan, other) &&
         placement_of(plan, node_of(plan, one))->product->inputs[0] ==
             placement_of(plan, node_of(plan, other))->product->inputs[0];
}

static bool reads_any(const Plan *plan, const Node *reader, int first_kernel) {
  EACH(read, placement_of(plan, reader)->reads)
    if (placement_of(plan, read.source)->kernel >= first_kernel) return true;
  return false;
}

// The products from `first` on that multiply the same vector, as a cell's gates do, and need none of each
// other. One row alone has too few sums to keep the processor busy, and together they have more.
static Nodes find_siblings(const Lowering *l, int first, int end) {
  const Plan *plan = l->plan;
  Nodes siblings = {0};
  for (int kernel = first; kernel < end && siblings.count < MOST_SIBLINGS && is_product(plan, kernel);
       kernel++) {
    const Node *eldest = placement_of(plan, node_of(plan, first))->product,
               *product = placement_of(plan, node_of(plan, kernel))->product;
    if (!multiply_one_vector(plan, first, kernel) || !axes_equal(product->axes, eldest->axes) ||
        reads_any(plan, node_of(plan, kernel), first) ||
        (siblings.count &&
         (is_balanced(l->tiling, product->inputs[1]) || is_balanced(l->tiling, eldest->inputs[1]))) ||
        block_precision(l->tiling, product->inputs[1]) != block_precision(l->tiling, eldest->inputs[1]))
      break;
    PUSH(l->b->scratch, siblings, node_of(plan, kernel));
  }
  return siblings;
}

static void lower_kernels(Lowering *l, KernelRun part) {
  for (int at = part.first; at < part.end;) {
    const Kernel *kernel = &l->plan->kernels.items[at];
    l->space = kernel->space;
    Nodes siblings = find_siblings(l, at, part.end);
    if (siblings.count)
      lower_products(l, siblings);
    else
      lower_kernel(l, kernel);
    at += siblings.count ? siblings.count : 1;
  }
}

static Lowering start_lowering(const StreamLowering *s, LoopBuilder *b, const char *name, bool is_exported) {
  *b = start_function(s->arena, s->scratch,
                      (Function){name, .is_of_stream = true, .is_exported = is_exported,
                                 .scratch_offset = s->stream->ring_floats});
  Lowering l = {b, s->plan, s->tiling, .stream = s->stream};
  l.first = argument(&l, SEQ_TASK_FIRST);
  l.end = argument(&l, SEQ_TASK_END);
  return l;
}

// A part is given its first row, and the count of the port's positions that its rows are to cover.
static const Function *lower_part(StreamLowering *s, KernelRun part) {
  if (s->parts[part.first]) return s->parts[part.first];
  Moment moment = moment_of(s->plan, part.first);
  const char *path = node_of(s->plan, part.end - 1)->path;
  LoopBuilder b;
  Lowering l =
      start_lowering(s, &b, arena_format(s->arena, "stream%d:%.200s", part.first, path ? path : ""), false);
  if (moment.when != AT_EACH && moment.when != AT_LAST) l.first = integer(&b, 0);
  bool has_one_row = moment.when != AT_EACH || block_rows_at(s->stream, moment.hop) == 1;
  l.end = has_one_row ? plus(&b, l.first, integer(&b, 1)) : divide_up(&b, l.end, moment.hop);
  if (part.is_in_loop) {
    WITHIN(&b, step, DO(FOR, ON(l.first, l.end), .width = 1, .name = "step")) {
      l.first = step.at;
      l.end = plus(&b, step.at, integer(&b, 1));
      lower_kernels(&l, part);
    }
  } else {
    lower_kernels(&l, part);
  }
  PUSH(s->arena, s->functions, finish_function(&b));
  return s->parts[part.first] = b.function;
}

static bool run_together(const Plan *plan, int kernel, int other) {
  Moment a = moment_of(plan, kernel), b = moment_of(plan, other);
  return a.when == b.when && a.hop == b.hop;
}

static KernelRun next_part(const StreamLowering *s, Section section, int first) {
  KernelRun part = {first, first, section.run != SEQ_RUN_ONCE};
  for (int operations = 0; part.end < section.first_kernel + section.kernel_count &&
                           run_together(s->plan, part.end, first) && operations < MOST_PART_OPERATIONS;
       part.end++) {
    if (is_product(s->plan, part.end))
      operations += PRODUCT_OPERATIONS;
    else
      EACH(node, s->plan->kernels.items[part.end].nodes)
        operations += placement_of(s->plan, node)->operations;
  }
  return part;
}

static bool is_due(Entry entry, Moment moment) {
  if (entry == ENTRY_START || moment.when == AT_RESET) return entry == ENTRY_START && moment.when == AT_RESET;
  if (moment.when == AT_EACH) return entry == ENTRY_RUN || moment.hop > 1;
  return entry == ENTRY_FINISH || moment.when == AT_FIRST;
}

// What a part is given, and whether it has anything to do. NULL if it always has.
typedef struct {
  Ref first, end, has_rows;
} Turn;

static Ref whole_frames(LoopBuilder *b, Ref positions, int hop) {
  return build(b, DO(DIVIDE, ON(positions, integer(b, hop))));
}

static Turn find_turn(const Lowering *l, Entry entry, Moment moment) {
  LoopBuilder *b = l->b;
  Ref zero = integer(b, 0), one = integer(b, 1), complete = whole_frames(b, l->end, moment.hop);
  if (moment.when == AT_RESET || moment.when == AT_ANSWER) return (Turn){zero, l->end, NULL};
  if (entry == ENTRY_RUN) {
    Ref first = whole_frames(b, l->first, moment.hop);
    return (Turn){first, times(b, complete, integer(b, moment.hop)),
                  moment.when == AT_FIRST ? is_less(b, first, least(b, complete, one))
                  : moment.hop > 1        ? is_less(b, first, complete)
                                          : NULL};
  }
  Ref begun = divide_up(b, l->end, moment.hop);
  if (moment.when == AT_FIRST) return (Turn){zero, l->end, is_less(b, complete, one)};
  if (moment.when == AT_LAST) return (Turn){minus(b, begun, one), l->end, is_less(b, zero, begun)};
  return (Turn){complete, l->end, is_less(b, complete, begun)};
}

static void invoke(StreamLowering *s, LoopBuilder *b, KernelRun part, Turn turn) {
  Instruction invocation = DO(INVOKE, ON(turn.first, turn.end), .callee = lower_part(s, part));
  if (turn.has_rows) {
    WITHIN(b, when_due, DO(IF, ON(turn.has_rows))) build(b, invocation);
  } else {
    build(b, invocation);
  }
}

// A loop of several parts takes them all through each step.
static void invoke_by_steps(StreamLowering *s, LoopBuilder *b, Section section, Turn turn) {
  int hop = moment_of(s->plan, section.first_kernel).hop;
  WITHIN(b, step, DO(FOR, ON(turn.first, divide_up(b, turn.end, hop)), .width = 1, .name = "step")) {
    Ref end = least(b, times(b, plus(b, step.at, integer(b, 1)), integer(b, hop)), turn.end);
    for (int kernel = section.first_kernel; kernel < section.first_kernel + section.kernel_count;) {
      KernelRun part = next_part(s, section, kernel);
      invoke(s, b, part, (Turn){step.at, end, NULL});
      kernel = part.end;
    }
  }
}

static void invoke_section(StreamLowering *s, const Lowering *l, Entry entry, Section section) {
  for (int kernel = section.first_kernel, end = kernel + section.kernel_count; kernel < end;) {
    KernelRun part = next_part(s, section, kernel);
    Moment moment = moment_of(s->plan, kernel);
    kernel = part.end;
    if (!is_due(entry, moment)) continue;
    if (part.is_in_loop && part.end < end) {
      invoke_by_steps(s, l->b, section, find_turn(l, entry, moment));
      return;
    }
    invoke(s, l->b, part, find_turn(l, entry, moment));
  }
}

static const Function *lower_entry(StreamLowering *s, Entry entry) {
  static const char *const names[] = {"seq_stream_finish", "seq_stream_start", "seq_stream_run"};
  bool has_answer = false;
  const Signature *signature = s->plan->graph->signature;
  EACH(port, signature->ports) has_answer |= port_index >= signature->input_count && is_answered(&port);
  LoopBuilder b;
  Lowering l = start_lowering(s, &b, names[entry], true);
  if (entry != ENTRY_FINISH || has_answer)
    EACH(section, s->plan->sections) invoke_section(s, &l, entry, section);
  return finish_function(&b);
}

Functions lower_stream(Arena *arena, const Stream *stream, const Tiling *tiling) {
  const Plan *plan = stream->plan;
  StreamLowering s = {arena, arena_new(), stream,
                      plan,  tiling,      .parts = NEW_ARRAY(arena, const Function *, plan->kernels.count)};
  const Function *entries[ENTRY_RUN + 1];
  for (Entry entry = 0; entry <= ENTRY_RUN; entry++) entries[entry] = lower_entry(&s, entry);
  for (Entry entry = 0; entry <= ENTRY_RUN; entry++) PUSH(arena, s.functions, entries[entry]);
  arena_free(s.scratch);
  return s.functions;
}

// A step of a small cell is over in a few hundred cycles, so nothing is looked up and little is called:
// several kernels lie in one function, with the loop over time around them.
#include "ir/flow.h"
#include "lower/lowering.h"

enum {
  // Enough for a product outside the loops to hide the loading of its weights, and few enough to leave the
  // cache to those inside.
  BLOCK_ROWS = 16,
  MOST_PART_OPERATIONS = 512, // keeps the time that a back end takes over one function in bounds
  PRODUCT_OPERATIONS = 32,
  MOST_SIBLINGS = 16,
};

// Rings

static Ring lay_out_ring(const Stream *stream, const Buffer *buffer) {
  const ImageIndex *image = stream->image;
  if (buffer->role == SEQ_BUFFER_WEIGHT || buffer->role == SEQ_BUFFER_PACKED) {
    size_t offset = buffer->role == SEQ_BUFFER_WEIGHT
                        ? image->weight_offsets[buffer->index]
                        : image->pack_offsets[pack_number(image->packs, stream->plan, buffer->node)];
    return (Ring){(int64_t)offset, .rows = 1, .step_rows = 1, .is_in_image = true};
  }
  Shape shape = stored_shape(&image->packs->tiling, buffer->node);
  int64_t floats = size_given(shape.sizes[0], image->vocabulary_sizes) *
                   size_given(shape.sizes[1], image->vocabulary_sizes) *
                   count_fixed_points(stream->plan->graph->signature, buffer->node->axes);
  bool spans_block =
      buffer->node->axes.ragged_count && (buffer->keep == SEQ_KEEP_ALL || buffer->keep == SEQ_KEEP_BLOCK);
  double step_rows = 1;
  for (int i = 1; i < buffer->node->axes.ragged_count && buffer->keep != SEQ_KEEP_TASK; i++)
    step_rows *= band_width(axis_in(stream->plan->graph->signature, buffer->node->axes.list[i]).band);
  return (Ring){stream->ring_floats, seq_row_stride(floats),
                count_ring_steps(buffer, spans_block ? stream->block_rows : 1),
                step_rows < INT32_MAX ? (int64_t)step_rows : INT32_MAX, false};
}

Stream *lay_out_stream(const Plan *plan, const ImageIndex *image) {
  const Graph *graph = plan->graph;
  bool reads_own_output = output_port(graph->signature)->vocabulary < 0 && reads_previous(graph);
  Stream *stream = NEW(graph->arena, Stream, plan, image, reads_own_output ? 1 : BLOCK_ROWS,
                       NEW_ARRAY(graph->arena, Ring, plan->buffers.count), .ring_floats = LINE_FLOATS);
  EACH(buffer, plan->buffers) {
    Ring ring = stream->rings[buffer_index] = lay_out_ring(stream, &buffer);
    if (ring.is_in_image) continue;
    // Saturates, so that the caller's check on the total catches an overflow.
    double end = (double)ring.offset + ((double)ring.rows * (double)ring.step_rows * (double)ring.stride) +
                 (LINE_FLOATS - 1);
    stream->ring_floats = (int64_t)(end < 0x1p50 ? end : 0x1p50) / LINE_FLOATS * LINE_FLOATS;
  }
  return stream;
}

// Functions

typedef enum {
  WHEN_RESET,  // it reads nothing along the axis
  WHEN_FIRST,  // it reads the first position, and runs with the block that holds it
  WHEN_ALWAYS, // it lies along the axis
} When;

typedef struct {
  Arena *arena, *scratch;
  const Stream *stream;
  const Plan *plan;
  When *when; // by kernel
  Functions functions;
} StreamLowering;

// Kernels that run at the same times, one after another.
typedef struct {
  int first, end;
  bool is_in_loop;
} KernelRun;

static When when_to_run(const StreamLowering *s, const Kernel *kernel) {
  if (kernel->space.ragged_count) return WHEN_ALWAYS;
  EACH(node, kernel->nodes)
    EACH(read, placement_of(s->plan, node)->reads) {
      const Placement *source = placement_of(s->plan, read.source);
      if (source->space.ragged_count ||
          (source->kind == PLACED_IN_KERNEL && s->when[source->kernel] != WHEN_RESET))
        return WHEN_FIRST;
    }
  return WHEN_RESET;
}

static Node *node_of(const Plan *plan, int kernel) { return plan->kernels.items[kernel].nodes.items[0]; }
static bool is_product(const Plan *plan, int kernel) {
  return plan->kernels.items[kernel].kind == KERNEL_PRODUCT;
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
    if (product->inputs[0] != eldest->inputs[0] || !axes_equal(product->axes, eldest->axes) ||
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
  Lowering l = {b, s->plan, &s->stream->image->packs->tiling, .stream = s->stream};
  l.first = argument(&l, SEQ_TASK_FIRST);
  l.end = argument(&l, SEQ_TASK_END);
  return l;
}

static const Function *lower_part(StreamLowering *s, KernelRun part) {
  const char *path = node_of(s->plan, part.end - 1)->path;
  LoopBuilder b;
  Lowering l =
      start_lowering(s, &b, arena_format(s->arena, "stream%d:%.200s", part.first, path ? path : ""), false);
  if (s->when[part.first] != WHEN_ALWAYS) l.first = integer(&b, 0);
  if (s->when[part.first] != WHEN_ALWAYS || s->stream->block_rows == 1)
    l.end = plus(&b, l.first, integer(&b, 1));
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
  return b.function;
}

static KernelRun next_part(const StreamLowering *s, Section section, int first) {
  KernelRun part = {first, first, section.run != SEQ_RUN_ONCE};
  for (int operations = 0; part.end < section.first_kernel + section.kernel_count &&
                           s->when[part.end] == s->when[first] && operations < MOST_PART_OPERATIONS;
       part.end++) {
    if (is_product(s->plan, part.end))
      operations += PRODUCT_OPERATIONS;
    else
      EACH(node, s->plan->kernels.items[part.end].nodes)
        operations += placement_of(s->plan, node)->operations;
  }
  return part;
}

static void invoke_parts(StreamLowering *s, LoopBuilder *b, Section section, bool resets, Ref first,
                         Ref end) {
  for (int kernel = section.first_kernel; kernel < section.first_kernel + section.kernel_count;) {
    KernelRun part = next_part(s, section, kernel);
    When when = s->when[kernel];
    kernel = part.end;
    if ((when == WHEN_RESET) != resets) continue;
    Instruction invocation = DO(INVOKE, ON(first, end), .callee = lower_part(s, part));
    if (when == WHEN_FIRST) {
      WITHIN(b, at_start, DO(IF, ON(is_less(b, first, integer(b, 1))))) build(b, invocation);
    } else {
      build(b, invocation);
    }
  }
}

static const Function *lower_entry(StreamLowering *s, const char *name, bool resets) {
  LoopBuilder b;
  Lowering l = start_lowering(s, &b, name, true);
  EACH(section, s->plan->sections) {
    bool has_one_part =
        next_part(s, section, section.first_kernel).end == section.first_kernel + section.kernel_count;
    if (resets || section.run == SEQ_RUN_ONCE || has_one_part) {
      invoke_parts(s, &b, section, resets, l.first, l.end);
      continue;
    }
    WITHIN(&b, step, DO(FOR, ON(l.first, l.end), .width = 1, .name = "step"))
    invoke_parts(s, &b, section, false, step.at, plus(&b, step.at, integer(&b, 1)));
  }
  return finish_function(&b);
}

Functions lower_stream(Arena *arena, const Stream *stream) {
  const Plan *plan = stream->plan;
  StreamLowering s = {arena, arena_new(), stream, plan, .when = NEW_ARRAY(arena, When, plan->kernels.count)};
  EACH(kernel, plan->kernels) s.when[kernel_index] = when_to_run(&s, &kernel);
  const Function *start = lower_entry(&s, "seq_stream_start", true),
                 *run = lower_entry(&s, "seq_stream_run", false);
  PUSH(arena, s.functions, start);
  PUSH(arena, s.functions, run);
  arena_free(s.scratch);
  return s.functions;
}

// A step of a small cell is over in a few hundred cycles, so no table is read and little is called: several
// kernels lie in one function, with the loop over time around them.
#include "codegen/stream.h"

#include "codegen/kernels.h"
#include "codegen/panels.h"

enum {
  MOST_PART_OPERATIONS = 512, // keeps the time that LLVM takes over one function in bounds
  PRODUCT_OPERATIONS = 32,
  MOST_SIBLINGS = 16,
  LEAST_TILED_DEPTH = 16, // shallower weights stay in cache, and are done before a tile is set up
};

// Kernels that run at the same times, one after another.
typedef struct {
  int first, end;
  bool is_in_loop;
} Part;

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
// other.
static Nodes find_siblings(Frame *frame, int first, int end) {
  const Plan *plan = frame->plan;
  const Node *eldest = placement_of(plan, node_of(plan, first))->product;
  const Target *target = frame->e->target;
  Nodes siblings = {0};
  for (int kernel = first; kernel < end && siblings.count < MOST_SIBLINGS && is_product(plan, kernel);
       kernel++) {
    const Node *product = placement_of(plan, node_of(plan, kernel))->product;
    if (product->inputs[0] != eldest->inputs[0] || reads_any(plan, node_of(plan, kernel), first) ||
        block_precision(target, product->inputs[1]) != block_precision(target, eldest->inputs[1]))
      break;
    PUSH(frame->e->scratch, siblings, node_of(plan, kernel));
  }
  return siblings;
}

// Both ways add up the same terms in the same order, so the results do not depend on how a signal is split.
static void emit_siblings(Frame *frame, Nodes siblings) {
  Emitter *e = frame->e;
  const Node *block = placement_of(frame->plan, siblings.items[0])->product->inputs[1];
  e->precision = block_precision(e->target, block);
  Index one = index_of(e, 1), rows = index_sub(e, frame->end_row, frame->first_row);
  if (frame->has_one_row) {
    emit_row_products(frame, siblings, frame->first_row);
  } else if (size_given(block->shape.sizes[0], frame->stream->image->vocabulary_sizes) < LEAST_TILED_DEPTH) {
    EMIT_DO(e, row, frame->first_row, frame->end_row, one) emit_row_products(frame, siblings, row.at);
  } else {
    EMIT_IF(e, index_less(e, rows, index_of(e, 2))) emit_row_products(frame, siblings, frame->first_row);
    EMIT_IF(e, index_less(e, one, rows))
      EACH(node, siblings) emit_product(frame, node);
  }
}

// The state starts as zeros, which are the padding.
static void emit_packing(Frame *frame, const Node *block) {
  Emitter *e = frame->e;
  Index zero = index_of(e, 0), one = index_of(e, 1), depth = frame_size(frame, block->shape.sizes[0]);
  Index panel = index_of(e, panel_width(e->unit, block->shape.sizes[1])),
        stride = frame_size(frame, block->inputs[0]->shape.sizes[1]);
  Ptr from = locate_rows(frame, block->inputs[0], zero, NULL).start,
      to = locate_rows(frame, block, zero, NULL).start;
  from = ptr_add(e, from,
                 index_add(e, index_mul(e, frame_size(frame, block->offset[0]), stride),
                           frame_size(frame, block->offset[1])));
  EMIT_FOR(e, n, zero, frame_size(frame, block->shape.sizes[1]), one) {
    Index whole = index_mul(e, index_div(e, n.at, panel), panel);
    Ptr column = ptr_add(e, to, index_add(e, index_mul(e, whole, depth), index_sub(e, n.at, whole)));
    EMIT_FOR(e, k, zero, depth, one) {
      Index entry = block->is_transposed ? index_add(e, index_mul(e, n.at, stride), k.at)
                                         : index_add(e, index_mul(e, k.at, stride), n.at);
      vec_store(e, ptr_add(e, column, index_mul(e, k.at, panel)),
                vec_load(e, ptr_add(e, from, entry), 1, ALL_LANES), ALL_LANES);
    }
  }
}

static void emit_kernels(Frame *frame, Part part) {
  for (int at = part.first; at < part.end;) {
    const Kernel *kernel = &frame->plan->kernels.items[at];
    frame->space = kernel->space;
    Nodes siblings = is_product(frame->plan, at) ? find_siblings(frame, at, part.end) : (Nodes){0};
    if (siblings.count)
      emit_siblings(frame, siblings);
    else if (kernel->kind == KERNEL_PACK)
      emit_packing(frame, kernel->nodes.items[0]);
    else
      emit_kernel(frame, kernel);
    at += siblings.count ? siblings.count : 1;
  }
}

// A function of the state, a first row and an end.
static LLVMValueRef emit_part(Emitter *e, StreamLayout *layout, Part part) {
  LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->ir);
  const Stream *stream = layout->stream;
  const char *path = node_of(stream->plan, part.end - 1)->path;
  arena_clear(e->scratch);
  LLVMValueRef function = begin_function(
      e, arena_format(e->scratch, "k%07d:stream:%.200s", e->kernel_count++, path ? path : ""), "pxx");
  Index first = {LLVMGetParam(function, 1)}, end = {LLVMGetParam(function, 2)}, one = index_of(e, 1);
  Frame frame = {e,
                 .plan = stream->plan,
                 .function = function,
                 .first_row = first,
                 .end_row = end,
                 .stream = layout,
                 .has_one_row =
                     part.is_in_loop || stream->block_rows == 1 || stream->when[part.first] != WHEN_ALWAYS};
  if (part.is_in_loop) {
    EMIT_DO(e, row, first, end, one) {
      frame.first_row = row.at;
      frame.end_row = index_add(e, row.at, one);
      emit_kernels(&frame, part);
    }
  } else {
    emit_kernels(&frame, part);
  }
  LLVMBuildRetVoid(e->ir);
  resume(e, caller);
  return function;
}

static int count_operations(const Plan *plan, int kernel) {
  int operations = 0;
  EACH(node, plan->kernels.items[kernel].nodes) operations += placement_of(plan, node)->operations;
  return is_product(plan, kernel) ? PRODUCT_OPERATIONS : operations;
}

static Part next_part(const Stream *stream, Section section, int first) {
  Part part = {first, first, section.run != SEQ_RUN_ONCE};
  for (int operations = 0; part.end < section.first_kernel + section.kernel_count &&
                           stream->when[part.end] == stream->when[first] &&
                           operations < MOST_PART_OPERATIONS;)
    operations += count_operations(stream->plan, part.end++);
  return part;
}

// `rows` are the state, the first row and the end. At a reset they are those of the only row.
static void call_parts(Emitter *e, StreamLayout *layout, Section section, bool resets, LLVMValueRef *rows) {
  const Stream *stream = layout->stream;
  for (int first = section.first_kernel; first < section.first_kernel + section.kernel_count;) {
    Part part = next_part(stream, section, first);
    When when = stream->when[first];
    first = part.end;
    if ((when == WHEN_RESET) != resets) continue;
    LLVMValueRef function = emit_part(e, layout, part);
    if (when == WHEN_FIRST) {
      EMIT_IF(e, index_less(e, (Index){rows[1]}, index_of(e, 1)))
        call_function(e, function, (LLVMValueRef[]){rows[0], index_of(e, 0).ref, index_of(e, 1).ref});
    } else {
      call_function(e, function, rows);
    }
  }
}

static LLVMValueRef begin_entry(Emitter *e, const char *name, const char *parameters) {
  LLVMValueRef function = begin_function(e, name, parameters);
  LLVMSetLinkage(function, LLVMExternalLinkage);
  LLVMSetVisibility(function, LLVMHiddenVisibility);
  return function;
}

void emit_stream(Emitter *e, StreamLayout *layout) {
  const Plan *plan = layout->stream->plan;
  Index zero = index_of(e, 0), one = index_of(e, 1);
  LLVMValueRef start = begin_entry(e, "seq_stream_start", "p"), rows[3];
  EACH(section, plan->sections)
    call_parts(e, layout, section, true, (LLVMValueRef[]){LLVMGetParam(start, 0), zero.ref, one.ref});
  LLVMBuildRetVoid(e->ir);

  LLVMGetParams(begin_entry(e, "seq_stream_run", "pxx"), rows);
  EACH(section, plan->sections) {
    bool has_one_part = next_part(layout->stream, section, section.first_kernel).end ==
                        section.first_kernel + section.kernel_count;
    if (section.run == SEQ_RUN_ONCE || has_one_part) {
      call_parts(e, layout, section, false, rows);
      continue;
    }
    EMIT_DO(e, row, (Index){rows[1]}, (Index){rows[2]}, one)
    call_parts(e, layout, section, false,
               (LLVMValueRef[]){rows[0], row.at.ref, index_add(e, row.at, one).ref});
  }
  LLVMBuildRetVoid(e->ir);
}

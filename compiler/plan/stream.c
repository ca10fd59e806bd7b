#include "plan/stream.h"

#include "ir/flow.h"

// Enough for a product outside the loops to hide the loading of its weights, and few enough to leave the
// cache to those inside.
enum { BLOCK_ROWS = 16 };

static bool reads_own_output(const Graph *graph) {
  return output_port(graph->signature)->vocabulary < 0 && reads_previous(graph);
}

static void note_recall(const Plan *plan, const Node *source, int positions, int64_t *recalled) {
  int buffer = placement_of(plan, source)->buffer;
  if (positions > recalled[buffer]) recalled[buffer] = positions;
}

static void size_rings(Stream *stream) {
  const Plan *plan = stream->plan;
  int64_t *recalled = NEW_ARRAY(plan->graph->arena, int64_t, plan->buffers.count);
  EACH(kernel, plan->kernels)
    EACH(node, kernel.nodes) {
      if (node->op == OP_CUMSUM_OVER) note_recall(plan, node, 1, recalled);
      EACH(read, placement_of(plan, node)->reads)
        if (read.through && read.through->op != OP_FIRST)
          note_recall(plan, read.source, read.through->distance, recalled);
    }
  EACH(buffer, plan->buffers) {
    bool spans_block =
        buffer.node->axes.count && (buffer.keep == SEQ_KEEP_ALL || buffer.keep == SEQ_KEEP_BLOCK);
    int64_t rows = 1, wanted = (spans_block ? stream->block_rows : 1) + recalled[buffer_index];
    while (rows < wanted) rows *= 2;
    stream->ring_rows[buffer_index] = rows;
  }
}

static When when_to_run(const Stream *stream, const Kernel *kernel) {
  if (kernel->space.count) return WHEN_ALWAYS;
  EACH(node, kernel->nodes)
    EACH(read, placement_of(stream->plan, node)->reads) {
      const Placement *source = placement_of(stream->plan, read.source);
      if (source->space.count ||
          (source->kind == PLACED_IN_KERNEL && stream->when[source->kernel] != WHEN_RESET))
        return WHEN_FIRST;
    }
  return WHEN_RESET;
}

Stream *make_stream(const Plan *plan) {
  Arena *arena = plan->graph->arena;
  Stream *stream =
      NEW(arena, Stream, plan, reads_own_output(plan->graph) ? 1 : BLOCK_ROWS,
          NEW_ARRAY(arena, int64_t, plan->buffers.count), NEW_ARRAY(arena, When, plan->kernels.count));
  size_rings(stream);
  EACH(kernel, plan->kernels) stream->when[kernel_index] = when_to_run(stream, &kernel);
  return stream;
}

#include "codegen/rings.h"

#include "codegen/panels.h"

static int64_t count_floats(const ImageIndex *image, const Node *node) {
  const Size *sizes = node->shape.sizes;
  int64_t columns = size_given(sizes[1], image->vocabulary_sizes);
  // Room for the last panel's padding.
  if (node->op == OP_BLOCK) columns += panel_width(image->packs->target->vectors, sizes[1]);
  return size_given(sizes[0], image->vocabulary_sizes) * columns;
}

StreamLayout *lay_out_stream(const Stream *stream, const ImageIndex *image) {
  const Plan *plan = stream->plan;
  Arena *arena = plan->graph->arena;
  StreamLayout *layout = NEW(arena, StreamLayout, stream, image, NEW_ARRAY(arena, Ring, plan->buffers.count),
                             .ring_floats = LINE_FLOATS);
  EACH(buffer, plan->buffers) {
    Ring *ring = &layout->rings[buffer_index];
    if (buffer.role == SEQ_BUFFER_WEIGHT || buffer.role == SEQ_BUFFER_PACKED) {
      size_t offset = buffer.role == SEQ_BUFFER_WEIGHT
                          ? image->weight_offsets[buffer.index]
                          : image->pack_offsets[pack_number(image->packs, plan, buffer.node)];
      *ring = (Ring){(int64_t)offset, .rows = 1, .is_in_image = true};
      continue;
    }
    *ring = (Ring){layout->ring_floats, seq_row_stride(count_floats(image, buffer.node)),
                   .rows = stream->ring_rows[buffer_index]};
    // Saturates, so that the caller's check on the total catches an overflow.
    double end = (double)ring->offset + ((double)ring->rows * (double)ring->stride) + (LINE_FLOATS - 1);
    layout->ring_floats = (int64_t)(end < 0x1p50 ? end : 0x1p50) / LINE_FLOATS * LINE_FLOATS;
  }
  return layout;
}

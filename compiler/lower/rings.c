// Where a stream's buffers lie in its state.
#include "ir/flow.h"
#include "lower/lowering.h"

int block_rows_at(const Stream *stream, int hop) {
  int rows = stream->block_rows;
  for (; rows > 1 && hop % 2 == 0; hop /= 2) rows /= 2;
  return rows;
}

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
  Moment moment = placement_of(stream->plan, buffer->node)->moment;
  bool is_given = buffer->role != SEQ_BUFFER_WORK;
  bool spans_block = (moment.when == AT_EACH || (moment.when == AT_LAST && is_given)) &&
                     (buffer->keep == SEQ_KEEP_ALL || buffer->keep == SEQ_KEEP_BLOCK);
  double step_rows = 1;
  for (int i = 1; i < buffer->node->axes.ragged_count && buffer->keep != SEQ_KEEP_TASK; i++)
    step_rows *= band_width(axis_in(stream->plan->graph->signature, buffer->node->axes.list[i]).band);
  return (Ring){0, seq_row_stride(floats),
                count_ring_steps(buffer, spans_block ? block_rows_at(stream, moment.hop) : 1),
                step_rows < INT32_MAX ? (int64_t)step_rows : INT32_MAX, false};
}

// Sharing
//
// Most buffers are done with a kernel or two after they are written. Taking turns in the same memory, they
// stay in the nearest cache, and fit in a microcontroller.

// The kernels between which a buffer holds something.
typedef struct {
  int first, last;
  bool outlasts_block;
} Life;

static bool runs_with_each_block(const Plan *plan, const Node *node) {
  const Placement *placement = placement_of(plan, node);
  return placement->moment.when == AT_EACH && placement->moment.hop == 1 && node->axes.ragged_count == 1 &&
         placement->work_space.ragged_count == 1;
}

// A loop's kernels take turns, and products of one vector run at once.
static Life *find_kernel_lives(const Plan *plan) {
  Life *lives = NEW_ARRAY(plan->graph->arena, Life, plan->kernels.count);
  EACH(section, plan->sections) {
    int end = section.first_kernel + section.kernel_count;
    for (int kernel = end - 1; kernel >= section.first_kernel; kernel--)
      lives[kernel] = section.run != SEQ_RUN_ONCE ? (Life){section.first_kernel, end - 1, false}
                      : kernel + 1 < end && multiply_one_vector(plan, kernel, kernel + 1)
                          ? (Life){kernel, lives[kernel + 1].last, false}
                          : (Life){kernel, kernel, false};
  }
  return lives;
}

static void touch(Life *life, Life kernel, bool is_within_block) {
  if (kernel.first < life->first) life->first = kernel.first;
  if (kernel.last > life->last) life->last = kernel.last;
  life->outlasts_block |= !is_within_block;
}

// By buffer.
static Life *find_lives(const Plan *plan) {
  const Life *kernels = find_kernel_lives(plan);
  Life *lives = NEW_ARRAY(plan->graph->arena, Life, plan->buffers.count);
  EACH(buffer, plan->buffers)
    lives[buffer_index] = (Life){
        INT32_MAX, -1, buffer.role != SEQ_BUFFER_WORK || buffer.reach || is_result(plan->graph, buffer.node)};
  EACH(kernel, plan->kernels)
    EACH(node, kernel.nodes) {
      const Placement *placement = placement_of(plan, node);
      bool is_plain = runs_with_each_block(plan, node) && node->op != OP_CUMSUM_OVER;
      if (placement->buffer != NO_BUFFER) touch(&lives[placement->buffer], kernels[kernel_index], is_plain);
      EACH(read, placement->reads) {
        int source = placement_of(plan, read.source)->buffer;
        if (source != NO_BUFFER) touch(&lives[source], kernels[kernel_index], is_plain && !read.through);
      }
    }
  return lives;
}

typedef struct {
  int64_t offset;
  double floats;
  int last; // kernel that needs it so far
} Room;

typedef LIST(Room) Rooms;

// Saturates, so that the caller's check on the total catches an overflow.
static int64_t take_floats(Stream *stream, double floats) {
  int line = stream->image->packs->tiling.line_floats;
  int64_t offset = stream->ring_floats;
  double end = (double)offset + floats + (line - 1);
  stream->ring_floats = (int64_t)(end < 0x1p50 ? end : 0x1p50) / line * line;
  return offset;
}

static int64_t share_room(Stream *stream, Rooms *rooms, double floats, Life life) {
  EACH(room, *rooms) {
    if (room.floats != floats || room.last >= life.first) continue;
    rooms->items[room_index].last = life.last;
    return room.offset;
  }
  Room room = {take_floats(stream, floats), floats, life.last};
  PUSH(stream->plan->graph->arena, *rooms, room);
  return room.offset;
}

static double count_floats(Ring ring) {
  return (double)ring.rows * (double)ring.step_rows * (double)ring.stride;
}

Stream *lay_out_stream(const Plan *plan, const ImageIndex *image) {
  Arena *arena = plan->graph->arena;
  const Tiling *tiling = &image->packs->tiling;
  bool reads_own_output = lead_port(plan->graph->signature)->vocabulary < 0 && reads_previous(plan->graph);
  Stream *stream = NEW(arena, Stream, plan, image, reads_own_output ? 1 : tiling->stream_rows,
                       NEW_ARRAY(arena, Ring, plan->buffers.count), .ring_floats = tiling->line_floats);
  const Life *lives = find_lives(plan);
  Ints *born = NEW_ARRAY(arena, Ints, plan->kernels.count);
  EACH(buffer, plan->buffers) {
    Ring *ring = &stream->rings[buffer_index];
    *ring = lay_out_ring(stream, &buffer);
    if (ring->is_in_image) continue;
    if (lives[buffer_index].outlasts_block)
      ring->offset = take_floats(stream, count_floats(*ring));
    else
      PUSH(arena, born[lives[buffer_index].first], buffer_index);
  }
  Rooms rooms = {0};
  for (int kernel = 0; kernel < plan->kernels.count; kernel++)
    EACH(buffer, born[kernel])
      stream->rings[buffer].offset =
          share_room(stream, &rooms, count_floats(stream->rings[buffer]), lives[buffer]);
  return stream;
}

#include "gpu/shapes.h"

#include <math.h>

enum { WARP_EXAMPLES = 8 }; // that a resident product takes at a time

static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// For the block of a group that holds the most.
static int64_t count_resident_bytes(const SeqGpuKernel *kernel, int32_t blocks) {
  int64_t most = 0;
  for (int32_t block = 0; block < blocks; block++) {
    int64_t floats = 0, dealt = 0;
    for (const SeqResident *matrix = kernel->residents; matrix < kernel->residents + kernel->resident_count;
         matrix++) {
      int64_t first = (block + blocks - (dealt % blocks)) % blocks;
      floats += divide_up(matrix->panels - first, blocks) * matrix->panel_floats;
      dealt += matrix->panels;
    }
    if (floats > most) most = floats;
  }
  return most * (int64_t)sizeof(float);
}

// A block that holds all the weights needs no other, and waits for none. Otherwise a group is as large as
// leaves each its share of the examples, or failing that as small as will hold them.
static int32_t choose_group(const SeqGpu *gpu, const SeqGpuKernel *kernel, int32_t members) {
  int64_t room = least(gpu->resident_bytes, gpu->shared_bytes - kernel->shared_bytes), panels = 0;
  if (count_resident_bytes(kernel, 1) <= room) return 1;
  for (int32_t i = 0; i < kernel->resident_count; i++) panels += kernel->residents[i].panels;
  int64_t most = least(gpu->multiprocessors, panels),
          wanted = least(most, gpu->multiprocessors / divide_up(members, WARP_EXAMPLES));
  for (int32_t blocks = wanted > 2 ? (int32_t)wanted : 2; blocks <= most; blocks++)
    if (count_resident_bytes(kernel, blocks) <= room) return blocks;
  return 0;
}

static SeqLaunchShape shape_persistent(const SeqGpu *gpu, const SeqGpuKernel *kernel, int32_t members) {
  int32_t size = choose_group(gpu, kernel, members);
  if (!size) return (SeqLaunchShape){0};
  int64_t each = divide_up(members, gpu->multiprocessors / size);
  return (SeqLaunchShape){(int32_t)divide_up(members, each) * size, size, (int32_t)each,
                          (int32_t)count_resident_bytes(kernel, size)};
}

SeqLaunchShape seq_launch_shape(const SeqMachine *machine, const SeqOp *op, int64_t rows, int32_t members) {
  const SeqGpu *gpu = seq_gpu_of(machine->weights);
  const SeqGpuKernel *kernel = &gpu->code->kernels[op->gpu_kernel];
  SeqOpSizes sizes = machine->op_sizes[op - machine->plan->ops];
  if (kernel->grouping == SEQ_GROUP_CHOSEN) return shape_persistent(gpu, kernel, members > 1 ? members : 1);
  double wanted = (double)sizes.threads_a_row * (double)rows;
  if (op->grid == SEQ_GRID_SCAN || op->grid == SEQ_GRID_REGION)
    wanted = (double)members * sizes.slice_count / (kernel->grouping == SEQ_GROUP_BLOCK ? 1 : kernel->warps);
  return (SeqLaunchShape){.blocks = (int32_t)fmax(1, fmin(ceil(wanted), seq_gpu_most_blocks(gpu, kernel)))};
}

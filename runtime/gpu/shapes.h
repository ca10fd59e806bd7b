// How many blocks an op is launched with. Its results do not depend on that.
#pragma once

#include "core/running.h"
#include "gpu/gpu.h"

typedef struct {
  int32_t blocks; // 0 if it is persistent, and its weights do not fit
  // If it is persistent:
  int32_t group_blocks, group_members, resident_bytes;
} SeqLaunchShape;

// `members` are a scan's or a region's examples. With more of those or more rows, only a persistent op can
// get fewer blocks.
SeqLaunchShape seq_launch_shape(const SeqMachine *machine, const SeqOp *op, int64_t rows, int32_t members);

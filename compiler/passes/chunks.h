// Why a matrix state is not given the chunk form.
#pragma once

#include "ir/graph.h"

typedef struct {
  const Node *state, *cause;
  const char *reason; // what the cause does, as in "is not linear in the state"
} ChunkObstacle;

typedef LIST(ChunkObstacle) ChunkObstacles;

// Of a graph as form_chunks would be given it.
ChunkObstacles find_chunk_obstacles(const Graph *graph);

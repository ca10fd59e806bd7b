// How a large product is cut up: its columns into panels, and its rows and depth into blocks that fit in
// cache.
#pragma once

#include "codegen/builder.h"

// The columns in a panel of a packed matrix that has so many in all, or 0 if that is not known yet.
int panel_width(const VectorUnit *unit, int64_t columns);

// Emits `body` for each panel of a matrix's `columns` that starts from `first` up to `end`. The vectors after
// the `whole_vectors` may reach past the last column.
typedef void PanelBody(void *context, Index column, int vectors, int whole_vectors);
void for_each_panel(Emitter *e, int panel, Index columns, Index first, Index end, PanelBody *body,
                    void *context);

// The size of the fewest equal blocks that are no larger than `largest`. Both are even, for bf16's pairs.
Index even_block(Emitter *e, Index total, int largest);
// The size of the block that a loop is at.
Index block_at(Emitter *e, const Loop *blocks);

// The words from one row of a copy to the next, for up to `depth` words in each.
int copy_stride(int depth);

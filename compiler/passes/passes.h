// The passes. Each makes a new graph and leaves its input alone; driver/compile.c lists them in order.
#pragma once

#include "ir/graph.h"

// Keep the results that one plan gives, and settle `training` and `previous` for it.
Graph *for_training(const Graph *graph);
Graph *for_evaluation(const Graph *graph);
Graph *for_evaluation_in_windows(const Graph *graph);
Graph *for_prediction(const Graph *graph);
Graph *for_following(const Graph *graph);
Graph *for_inspection(const Graph *graph);
Graph *for_tracing(const Graph *graph);
Graph *for_streaming(const Graph *graph);
Graph *for_first_values(const Graph *graph);

// These two follow for_streaming.
Graph *form_running(const Graph *from);
Graph *retime(const Graph *from);

Graph *decode_by_steps(const Graph *graph);
Graph *carry_across_windows(const Graph *from);
Graph *sink_renames(const Graph *graph);
// The rest of carry_across_windows, for once sink_renames has settled what each `past` is of.
Graph *carry_pasts(const Graph *graph);
// The runtime reads a value with a row for every pair, which has zeros outside a band.
Graph *show_whole_bands(const Graph *graph);
Graph *distribute_products(const Graph *graph);
Graph *split_products(const Graph *graph);
// The same, treating no matrix as shared.
Graph *broadcast_products(const Graph *graph);
Graph *mark_uneven(const Graph *graph);
Graph *group_sums(const Graph *graph);
Graph *differentiate(const Graph *from);
Graph *trace_states(const Graph *from);
Graph *form_chunks(const Graph *from);
Graph *cut_into_strips(const Graph *from);
Graph *recompute_states(const Graph *from);
Graph *isolate_states(const Graph *from);
Graph *list_rows(const Graph *graph);
Graph *narrow_pairs(const Graph *graph);
Graph *look_up_entries(const Graph *graph);
Graph *split_tanh(const Graph *graph);
Graph *contract_pairs(const Graph *graph);
Graph *form_regions(const Graph *from);
Graph *sum_by_examples(const Graph *graph);

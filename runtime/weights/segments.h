// How long sequences are cut into examples. The file is read with a *row model*, whose sequences all lie
// along one axis, and each example takes some of those rows.
#pragma once

#include "common/error.h"
#include "common/span.h"
#include "seq/model.h"

// {0} leaves sequences whole. `stride` is set whenever `segment` is.
typedef struct {
  int32_t segment, stride, horizon;
} SeqCut;

// What a caller wants, before it knows how the weights were trained.
typedef struct {
  bool is_whole;   // nothing is to be cut
  SeqCut given;    // each field that is not 0 comes before the weights' own
  SeqCut fallback; // for weights that have none
} SeqCutRequest;

// A stride that nothing gives stays 0.
SeqCut seq_cut_choose(SeqCutRequest request, SeqCut trained);

// Fails if the model's ports cannot be cut so.
// `trained` is the cut that the weights hold to, or {0} where they are about to learn this one.
bool seq_cut_check(SeqCut cut, SeqCut trained, const SeqModel *model, SeqError *error);

// Changes a copy of the model's ports to the row model's. With `has_value_a_row`, as where a table's rows are
// positions, the ports that are no sequences are given in every row. It may be called again, to add that.
void seq_cut_lay_out(SeqCut cut, const SeqModel *model, SeqPort *ports, bool has_value_a_row);

// Whether it is a sequence with a position for each row. A nested port follows its parent's words instead.
static inline bool seq_port_has_rows(const SeqPort *port) { return port->axis >= 0 && !port->is_nested; }
// The first such port, or -1.
int32_t seq_first_sequence(const SeqModel *model);
bool seq_outputs_are_sequences(const SeqModel *model);

// The rows that are known of a sequence.
typedef struct {
  int64_t count;
  bool is_whole, has_output;
} SeqRowsSoFar;

// Finds the rows of a sequence's segment with this number. False if it has none, or none as yet.
bool seq_cut_segment(SeqCut cut, int64_t number, SeqRowsSoFar rows, SeqSpan *segment);

// The bytes that a port takes for a segment, of all those that it has in the sequence. Not for a nested one.
SeqSpan seq_cut_bytes(SeqCut cut, const SeqModel *model, const SeqModel *row_model, int32_t port,
                      SeqSpan segment);

static inline int64_t seq_position_bytes(const SeqPort *port) { return port->width * (int64_t)sizeof(float); }

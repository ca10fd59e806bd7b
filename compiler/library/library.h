// A library in the making. build.c takes it through the steps that are declared here, in their order.
#pragma once

#include "codegen/codegen.h"
#include "common/outputs.h"
#include "driver/stored.h"
#include "library/build.h"
#include "library/load.h"
#include "passes/reach.h"
#include "seq/keys.h"

// Beyond these, code could not reach its constants, nor a browser hold a state.
enum { MOST_IMAGE_BYTES = 1 << 30, MOST_STATE_BYTES = 1 << 30 };

// Where a port's facts lie in the image, in bytes. 0 stands for none.
typedef struct {
  size_t spellings, starts, order, pieces, pieces_length;
} PortImage;

typedef struct {
  Code bytes;
  PortImage *ports;
  size_t unicode_rules;
  int unicode_rule_count;
} Image;

// A weight, or a port's means or deviations, among the numbers that a library's weights are made from.
typedef struct {
  const char *path;
  int rank;
  int64_t shape[3];
  int weight; // or -1
  size_t offset, count;
  const float *values; // in the weights file
} Tensor;

// Offsets count floats from the start of the image, or of a loadable library's `weights`.
typedef struct {
  LIST(Tensor) tensors;
  size_t number_count, floats;
  LIST(SeqLoadStep) steps;
  ImageIndex index;
  size_t *units; // by port, as seq_units_among takes them
} WeightLayout;

typedef struct {
  Arena *arena;
  const LibraryOptions *options;
  const Target *target;
  const Signature *signature;
  Diagnostics *diagnostics;
  const Source *source; // of the main file, or NULL where no code is made
  bool reads_previous;  // as it is written, so that no optimisation can change a call's parameters

  const char *prefix, *macro_prefix;
  Strings port_names; // as they stand in C's names
  bool streams, predicts, settles;
  int latency; // of a stream's outputs
  Reach reach;
  int64_t memory; // the earlier positions that can reach one of those, or -1 for all

  Plan *plans[SEQ_PLAN_COUNT];
  const Plan *stream_plan;
  Contents contents;
  Stored stored;
  Image image;
  WeightLayout weights;
} Library;

// Settles the names, and which calls it has.
bool choose_interface(Library *library, const Graph *model);
// Whether the image needs Unicode's rules.
bool reads_text(const Library *library);
// Reads the weights, and lays out all that the planned calls need of them.
bool make_image(Library *library);
// Two of its steps. The weights start no earlier than `first_float`, and `image` has zeros there.
void lay_out_weights(Library *library, size_t first_float);
bool fill_weights(const Library *library, float *image);

// The texts. Each needs the generated code's layout.
void print_header(FILE *out, const Library *library);
void print_glue(FILE *out, const Library *library);
void print_module(FILE *out, const Library *library, const char *wasm_name);
void print_declarations(FILE *out, const Library *library);

// Their parts.
void declare_loading(FILE *out, const Library *library);
void define_loading(FILE *out, const Library *library);
bool can_settle(const Library *library);
void declare_settling(FILE *out, const Library *library);
void define_settling(FILE *out, const Library *library);

static inline const SeqPort *port_of(const Library *library, int port) {
  return &library->signature->ports.items[port];
}
static inline bool is_output(const Library *library, int port) {
  return port >= library->signature->input_count;
}
static inline bool has_several_outputs(const Library *library) {
  return count_outputs(library->signature) > 1;
}

// How many of the input's positions each frame of a `ctc` stands for. 0 for any other port.
static inline int ctc_hop(const Library *library, const SeqPort *port) {
  return port->form == SEQ_FORM_CTC ? framing_in(library->signature, port->frames).hop : 0;
}

static inline size_t state_bytes(const Library *library) {
  const Stream *stream = library->contents.stream;
  return ((size_t)(stream->ring_floats + stream->scratch_floats) * sizeof(float) + 63) / 64 * 64;
}

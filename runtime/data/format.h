// What a data format provides: for each example, where each port's value stands in the file.
// Formats know nothing of tokens or numbers, which are the business of values.c.
#pragma once

#include "data/lines.h"
#include "seq/model.h"

#include <jansson.h>

typedef enum { SEQ_HEADER_DETECT, SEQ_HEADER_PRESENT, SEQ_HEADER_ABSENT } SeqHeader;

typedef struct SeqFormat SeqFormat;

// Where data comes from.
typedef struct {
  const char *path;        // "-" for standard input
  const SeqFormat *format; // NULL to go by the suffix
  SeqHeader header;
  void (*warn)(const SeqError *doubt); // told when a file could be read in two ways; may be NULL
  // If not NULL, each port's own file, or NULL for a port that has none. `path` is then one of them.
  const char *const *port_paths;
  bool keeps_case; // in the texts of `lowercase` inputs, which are to be copied into the output
} SeqSource;

// One port's value as the file spells it: `json`, or else `text`, which lies within `line`.
typedef struct {
  const SeqLine *line;
  SeqText text;
  const json_t *json;
} SeqCell;

// A file being read in some format.
typedef struct {
  const SeqModel *model;
  int32_t port_count; // those that an example must give: all of the model's, or only its inputs
  SeqSource source;
  bool keeps_blank_lines; // they are part of a stream of characters
  bool is_live;           // each example is wanted as soon as it arrives
  SeqLines *lines;        // NULL where each port has its own file
  SeqLine line;
  void *state; // the format's own, NULL at first
} SeqParser;

struct SeqFormat {
  const char *names[3]; // each is a suffix, and a value for --format
  // Fills in the cells of the ports that the example gives, which last until the next call.
  SeqRead (*next)(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error);
  void (*free_state)(void *state);
};

extern const SeqFormat seq_tsv_format, seq_jsonl_format;
// For a source with `port_paths`.
extern const SeqFormat seq_aligned_format;

// What a data format provides: for each example, where each port's value stands in the file.
// Formats know nothing of tokens or of how numbers are spelt, which are the business of data/values.h.
#pragma once

#include "formats/numerals.h"
#include "io/lines.h"
#include "time/dates.h"
#include "weights/segments.h"
#include "weights/vocabulary.h"

#include <jansson.h>

enum {
  SEQ_MAX_TITLE_LINES = 100, // above a header
  SEQ_MAX_POSITIONS = 1 << 30,
  SEQ_TIME_NAME_BYTES = 64,
  SEQ_PART_VALUES = 1 << 16, // a long sequence comes in parts of about so many numbers
};

typedef enum { SEQ_HEADER_DETECT, SEQ_HEADER_PRESENT, SEQ_HEADER_ABSENT } SeqHeader;
typedef enum { SEQ_QUOTES_DETECT, SEQ_QUOTES_ENCLOSE, SEQ_QUOTES_ARE_TEXT } SeqQuoting;
typedef enum { SEQ_ROWS_DETECT, SEQ_ROWS_EXAMPLES, SEQ_ROWS_POSITIONS } SeqRowRole;

typedef struct SeqFormat SeqFormat;

// Where data comes from, and how it is read.
typedef struct {
  const char *path;        // "-" for standard input
  const SeqFormat *format; // NULL to go by the suffix
  // If not NULL, each port's own file, or NULL for a port that has none. `path` is then one of them.
  const char *const *port_paths;
  const struct SeqMemoryData *memory; // if not NULL, the data itself, which `path` only names
  const char *encoding;               // NULL for UTF-8
  const char *group;                  // the column that splits a table into sequences, or NULL
  const char *columns;                // these two as their flags spell them, or NULL
  const char *time;
  SeqDateOrder date_order;
  SeqRowRole rows;
  SeqHeader header;
  SeqQuoting quoting; // in TSV
  SeqDecimalMark decimal_mark;
  SeqCut cut;
  SeqSpan ignored_lines;                // counted from 1
  void (*warn)(const SeqError *notice); // told of what is right but may surprise; may be NULL
  bool has_sibling;                     // another source of the same command, whose flags are the same
  char separator;                       // of a CSV file, or 0 for that of its header
  bool is_ungrouped;                    // whatever training was
  bool as_read;                         // what looks like a mistake is meant
  bool is_latest;                       // only the forecast that follows each sequence's end is wanted
  bool may_stream;                      // a sequence's first rows can be answered before its last have come
  bool is_served;   // if it is a pipe or a terminal, a client awaits an answer to each line
  bool keeps_texts; // whatever it is read for
  bool keeps_case;  // in the texts of `lowercase` inputs, which are to be copied into the output
} SeqSource;

// One port's value, or its next positions, as the file has them: `parts`, `numbers`, `json`, or else `text`.
typedef struct SeqCell {
  const SeqLine *line; // NULL if there is no value
  SeqText text;
  const json_t *json;
  const float *numbers;
  const char *sound_path;      // in place of a value. The reader gets the samples, through sound_cells.h
  const struct SeqCell *parts; // one for each of the port's columns
  size_t count;                // of the numbers or the parts
  bool is_position;            // just one, so that a word may hold spaces and a number commas
  bool is_run;                 // each part is one field of a run, as --columns NAME* makes
  bool is_skipped;             // it stands for a time that has no row
  bool is_sound;               // its numbers are samples, so none is a code for a missing one
} SeqCell;

// Where a port's values lie, for people.
typedef struct {
  char text[96];
} SeqWhere;

// What is known of a file once an example has been read from it.
typedef struct {
  bool is_one_sequence;
  bool is_conllu;
  bool names_files;      // an example's origin is the file that it came from
  bool is_in_file_order; // its rows are the positions of a series, and no time was found for them
  bool may_have_header;  // no name or flag has said that the first row is data
  SeqWhere *wheres;      // [ports], each empty if it goes by the port's names
  SeqTableFacts facts;
  // If `facts` has a step:
  char time_name[SEQ_TIME_NAME_BYTES];
  SeqTimeStyle time_style;
  bool is_reordered, is_streamed;
  int64_t early_count;   // of the rows that come half a step or less after another
  int64_t skipped_count; // of the steps that have no row, as far as the rows have been read
  int32_t spare_count; // of positions that are added to each sequence, for the calendar of its last forecast
  int32_t *sample_rates; // [ports], once converted; 0 for one that is not audio
  int32_t *sample_bits;  // [ports], or SEQ_FLOAT_SAMPLES
} SeqTraits;

typedef struct SeqSound SeqSound;

// A file being read in some format.
typedef struct {
  const SeqModel *model; // with the ports as the file has them
  SeqPort *ports;        // the same, for a format that finds its rows to be positions
  const SeqTableFacts *trained;
  int32_t port_count; // those that an example must give: all of the model's, or only its inputs
  const SeqVocabularies *vocabularies;
  SeqSource source;
  const SeqFormat *format;
  bool ignores_output,
      is_training;         // the second finds a step in time anew, and sets rates that are not yet set
  bool has_unknown_suffix; // so it is read only if its lines show their format
  bool keeps_blank_lines;  // they are part of a stream of characters
  bool is_live;            // each example is wanted as soon as it arrives
  SeqLines *lines;         // NULL where each port has its own file
  // After the last read, a failed one too, since each example is a line.
  bool is_between_examples;
  SeqLine line;
  SeqNumerals numerals;
  SeqTraits traits;
  SeqText origin; // what an answer is written beside: the example's group, file or sentence of CoNLL-U
  SeqTime time;   // of the position, if the traits have a step
  void *state;    // the format's own, NULL at first
  // For sounds:
  SeqUnits *units;         // [ports]
  const SeqSound **sounds; // [ports]: those that are open
  bool has_told_of_rate, has_told_of_channels;
} SeqParser;

// A file of numbers for one port.
typedef struct {
  // NULL on failure.
  void *(*open)(SeqParser *parser, int32_t port, const char *path, int64_t *example_count, SeqError *error);
  // The next example, or a part of it.
  SeqRead (*next)(void *file, SeqCell *cell, SeqError *error);
  void (*close)(void *file);
} SeqArrayFormat;

struct SeqFormat {
  const char *names[4]; // each is a suffix, and a value for --format
  // Fills in the cells of the ports that the example gives. They start empty, and last until the next call.
  SeqRead (*next)(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error);
  void (*free_state)(void *state);
  const SeqArrayFormat *array; // in place of those two
};

extern const SeqFormat seq_tsv_format, seq_jsonl_format, seq_csv_format, seq_conll_format, seq_conllu_format,
    seq_fasttext_format, seq_npy_format, seq_wav_format;
// For a source with `port_paths`.
extern const SeqFormat seq_aligned_format;
// For a source whose `path` is a folder of sounds.
extern const SeqFormat seq_folder_format;

// Whether what stands in place of a port's own file is its value, as in `gain=0.5`.
bool seq_is_given_value(const SeqPort *port, const char *path);

// Whether text, whose lines stand before the first that is not blank, is in one of those formats.
bool seq_looks_like_conll(SeqParser *parser);
bool seq_looks_like_fasttext(SeqParser *parser);

// Parses `text`, a part of `line`. NULL on failure.
json_t *seq_json_parse(const SeqLine *line, SeqText text, SeqError *error);

// Whether any of the model's first so many ports holds numbers.
static inline bool seq_has_numbers(const SeqModel *model, int32_t port_count) {
  for (int32_t port = 0; port < port_count; port++)
    if (!seq_port_has_tokens(&model->ports[port])) return true;
  return false;
}

// A nested port has no place in the data, and formats pass over it. These two go by the other ports: how many
// of those the first so many hold, and which has this rank among them.
int32_t seq_count_placed(const SeqModel *model, int32_t port_count);
int32_t seq_placed_port(const SeqModel *model, int32_t rank);

// The first so many ports are read, if the example gives them.
static inline int32_t seq_count_wanted(const SeqParser *parser) {
  return parser->ignores_output ? parser->model->input_count : parser->model->port_count;
}

// Whether even a line that a file of this format would skip is given as SEQ_READ_BLANK.
static inline bool seq_answers_every_line(const SeqParser *parser) {
  return parser->source.is_served && seq_lines_are_live(parser->lines);
}

// Whether the port is an output of labels, which an example may lack.
static inline bool seq_may_lack_labels(const SeqModel *model, int32_t port) {
  return port >= model->input_count &&
         (model->ports[port].kind == SEQ_PORT_LABEL || model->ports[port].kind == SEQ_PORT_LABELS);
}

// Whether the port's vocabulary has this spelling so far.
bool seq_is_token_of(const SeqParser *parser, int32_t port, SeqText spelling);

// The first that an example must give, or NULL.
const SeqPort *seq_find_series(const SeqParser *parser);

// The format that `name` stands for, in any letter case, or NULL.
const SeqFormat *seq_format_named(SeqText name);
// The format that a file's suffix stands for, or NULL. That of a sound may also be a language's code, so it
// counts only for a series.
const SeqFormat *seq_format_of_file(const char *path, const SeqPort *port);
#define SEQ_FORMAT_NAMES "tsv, txt, jsonl, csv, conll, conllu, fasttext, npy or wav"

// What follows the last dot of a file's name, apart from `.gz`. Empty if there is none.
SeqText seq_suffix_of(const char *path);
// Fails for a file whose suffix names no format.
bool seq_refuse_suffix(const char *path, SeqError *error);

// Opens a file's lines as the source says. NULL on failure.
SeqLines *seq_parser_open_lines(const SeqParser *parser, const char *path, SeqError *error);

// The words of a message that say how to be rid of some lines.
typedef struct {
  char text[80];
} SeqAdvice;
SeqAdvice seq_advise_leaving_out(const SeqParser *parser, int64_t first, int64_t last);

// Whether CRs among the file's LFs may end lines, as they cut this one into several of `width` fields.
bool seq_may_be_lines(const SeqLine *line, char separator, int32_t width);
// Fails at the line's first CR.
bool seq_refuse_return(const SeqLine *line, SeqError *error);

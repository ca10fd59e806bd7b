// Makes checked examples of the cells that a file's format finds.
#include "data/reader.h"

#include "common/interrupt.h"
#include "core/missing.h"
#include "data/gaps.h"
#include "data/values.h"
#include "formats/columns.h"
#include "formats/format.h"
#include "formats/memory.h"
#include "formats/sound_cells.h"
#include "seq/sharing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

// Choosing a format
//
// What is decided before a file is opened: its format, and whether the model's ports can be read from it so.

// An array is one port's, and a forecast's output is cut from its input.
static bool give_to_one_port(SeqParser *parser, const char **paths, SeqError *error) {
  const SeqModel *model = parser->model;
  SeqSource *source = &parser->source;
  if (parser->port_count > 1 && !(model->input_count == 1 && source->cut.horizon))
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "%s holds the numbers of one port; give each its own file, as --data %s=FILE --data %s=FILE",
        seq_file_name(source->path), model->ports[seq_placed_port(model, 0)].name,
        model->ports[seq_placed_port(model, 1)].name);
  for (int32_t port = 0; port == 0 || port < parser->port_count; port++) paths[port] = source->path;
  source->port_paths = paths;
  return true;
}

// A model with no series could take no sound from one.
static bool reads_folder(const SeqParser *parser) {
  const char *path = parser->source.path;
  struct stat status;
  return seq_find_series(parser) && strcmp(path, "-") != 0 && stat(path, &status) == 0 &&
         S_ISDIR(status.st_mode);
}

// Sets the parser's format. `paths` is [ports], and lasts as long as the parser.
// A name with no suffix, as standard input and a shell's `<(...)` have, means text.
static bool choose_format(SeqParser *parser, const char **paths, SeqError *error) {
  const SeqFormat **format = &parser->format;
  const SeqSource *source = &parser->source;
  if (source->memory) {
    *format = source->memory->layout == SEQ_MEMORY_TABLE ? &seq_memory_table_format : &seq_memory_format;
    return true;
  }
  SeqText suffix = seq_suffix_of(source->path);
  *format = source->port_paths     ? &seq_aligned_format
            : reads_folder(parser) ? &seq_folder_format
            : source->format       ? source->format
            : suffix.length        ? seq_format_of_file(source->path, parser->model->ports)
                                   : &seq_tsv_format;
  // Files of fastText and CoNLL are often named for their use, as `.train` is.
  parser->has_unknown_suffix = !*format;
  if (!*format && (source->group || source->separator)) return seq_refuse_suffix(source->path, error);
  if (!*format) *format = &seq_tsv_format;
  // These flags say that a .txt or a pipe may have any separator.
  if (*format == &seq_tsv_format && !source->format && (source->group || source->separator))
    *format = &seq_csv_format;
  bool has_time = source->time && !seq_text_is_name(seq_text(source->time), "none");
  if ((source->group || has_time) && *format != &seq_csv_format && *format != &seq_tsv_format)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s names a column of CSV or TSV, and %s is not read as either",
                    source->group ? "group" : "time", seq_file_name(source->path));
  if (!(*format)->array) return true;
  *format = &seq_aligned_format;
  return give_to_one_port(parser, paths, error);
}

// For the parser's model, once it is laid out by rows.
static bool check_column_counts(const SeqParser *parser, SeqError *error) {
  for (const SeqPort *port = parser->ports; port < parser->ports + parser->port_count; port++)
    if (!seq_port_has_tokens(port) && seq_column_count(port) > 1 && port->from_count != port->width)
      return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has %d numbers from %d columns, so it needs --horizon %d",
                      port->name, port->width, port->from_count, port->width / port->from_count);
  return true;
}

// For training the model as it is declared.
// Such an output is the last of the input's rows, which any model can copy.
static bool check_target(const SeqModel *model, int32_t index, const SeqSource *source, SeqError *error) {
  const SeqPort *output = &model->ports[index];
  int32_t past = seq_past_of_output(model->ports, model->input_count, index);
  if (past < 0 || output->axis >= 0 || source->cut.horizon || source->port_paths || source->as_read ||
      seq_port_is_text(&model->ports[past]))
    return true;
  return seq_fail(
      error, SEQ_BAD_DATA,
      "`%s` reads the same column as `%s`, so the model would be given its answer; to forecast the rows that "
      "follow, set `segment` and `horizon` in the `train` block, or pass --segment N --horizon %d. If it is "
      "meant, pass --as-read",
      output->name, model->ports[past].name, output->width / seq_column_count(output));
}

// The reader

_Static_assert(sizeof(float) == sizeof(int32_t), "a token and a number take the same room");

typedef struct {
  SeqBytes values, spelt, is_later; // what the record points to
  int64_t length;                   // of the example so far
  int64_t later_count;              // of those positions, the pieces that start no word
  int64_t unlabelled_count;         // of those positions, the ones that the data leaves without a label
  bool is_given;                    // the example has had a cell of it
  bool has_token;                   // that is not missing
  bool is_unlabelled;               // as a whole, so its positions are added at the example's end
  SeqGaps gaps;
  SeqNewLabels new_labels;
} PortReader;

struct SeqReader {
  SeqParser parser;
  SeqModel row_model;
  SeqPurpose purpose;
  SeqVocabularies *vocabularies;
  // Each is [ports].
  SeqPort *row_ports;
  const char **paths;
  PortReader *ports;
  SeqCell *cells;
  SeqField *fields;
  SeqText *texts;
  SeqLine *places;
  SeqSoundCells sounds;
  SeqBytes scratch, times;
  int64_t known_count;        // as in SeqRecord
  bool is_midway, has_output; // through an example
  bool has_told_of_outputs;
};

// Opening

static bool allocate(SeqReader *reader) {
  size_t count = (size_t)reader->row_model.port_count;
  SeqTraits *traits = &reader->parser.traits;
  return (reader->row_ports = calloc(count, sizeof *reader->row_ports)) &&
         (reader->paths = (const char **)calloc(count, sizeof *reader->paths)) &&
         (reader->ports = calloc(count, sizeof *reader->ports)) &&
         (reader->cells = calloc(count, sizeof *reader->cells)) &&
         (reader->fields = calloc(count, sizeof *reader->fields)) &&
         (reader->texts = calloc(count, sizeof *reader->texts)) &&
         (reader->places = calloc(count, sizeof *reader->places)) &&
         (reader->parser.sounds = (const SeqSound **)calloc(count, sizeof *reader->parser.sounds)) &&
         (traits->wheres = calloc(count, sizeof *traits->wheres)) &&
         (traits->sample_rates = calloc(count, sizeof *traits->sample_rates)) &&
         (traits->sample_bits = calloc(count, sizeof *traits->sample_bits));
}

static bool prepare(SeqReader *reader, SeqError *error) {
  SeqParser *parser = &reader->parser;
  SeqModel *model = &reader->row_model;
  if (!allocate(reader) ||
      (parser->source.group && !(parser->traits.facts.group = strdup(parser->source.group))))
    return seq_out_of_memory(error);
  if (!seq_cut_check(parser->source.cut, reader->vocabularies->cut, model, error)) return false;
  for (int32_t port = model->input_count; parser->is_training && port < model->port_count; port++)
    if (!check_target(model, port, &parser->source, error)) return false;
  if (!choose_format(parser, reader->paths, error)) return false;
  const SeqFormat *format = parser->format;
  memcpy(reader->row_ports, model->ports, (size_t)model->port_count * sizeof *model->ports);
  seq_cut_lay_out(parser->source.cut, model, reader->row_ports, false);
  model->ports = parser->ports = reader->row_ports;

  parser->is_live = reader->purpose != SEQ_FOR_TRAINING && reader->purpose != SEQ_FOR_EVALUATION;
  if (seq_is_continuous(model) && model->port_count == 1 &&
      (format == &seq_tsv_format || format == &seq_aligned_format)) {
    parser->keeps_blank_lines = !parser->is_live && model->ports->kind == SEQ_PORT_CHARS;
    if (parser->source.header == SEQ_HEADER_DETECT && seq_port_is_text(model->ports))
      parser->source.header = SEQ_HEADER_ABSENT;
  }
  return check_column_counts(parser, error) &&
         (format == &seq_aligned_format || format == &seq_folder_format || format == &seq_memory_format ||
          (parser->lines = seq_parser_open_lines(parser, parser->source.path, error)));
}

SeqReader *seq_reader_open(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies,
                           SeqError *error) {
  SeqReader *reader = calloc(1, sizeof *reader);
  if (!reader) {
    seq_out_of_memory(error);
    return NULL;
  }
  const SeqModel *model = vocabularies->model;
  bool needs_output = purpose != SEQ_FOR_PREDICTION && purpose != SEQ_FOR_INSPECTION;
  reader->row_model = *model;
  reader->parser = (SeqParser){.model = &reader->row_model,
                               .port_count = needs_output ? model->port_count : model->input_count,
                               .vocabularies = vocabularies,
                               .trained = &vocabularies->table,
                               .units = vocabularies->units,
                               .source = source,
                               .is_training = purpose == SEQ_FOR_TRAINING,
                               .ignores_output = purpose == SEQ_FOR_PREDICTION,
                               .numerals.given = source.decimal_mark};
  reader->purpose = purpose;
  reader->vocabularies = vocabularies;
  if (prepare(reader, error)) return reader;
  seq_reader_close(reader);
  return NULL;
}

void seq_reader_close(SeqReader *reader) {
  if (!reader) return;
  SeqParser *parser = &reader->parser;
  seq_sound_cells_release(&reader->sounds);
  if (parser->state) parser->format->free_state(parser->state);
  seq_lines_close(parser->lines);
  for (int32_t port = 0; reader->ports && port < parser->model->port_count; port++) {
    seq_bytes_release(&reader->ports[port].values);
    seq_bytes_release(&reader->ports[port].spelt);
    seq_bytes_release(&reader->ports[port].is_later);
    seq_gaps_release(&reader->ports[port].gaps);
  }
  seq_table_facts_release(&parser->traits.facts);
  seq_bytes_release(&reader->times);
  seq_bytes_release(&reader->scratch);
  void *arrays[] = {reader->row_ports,
                    (void *)reader->paths,
                    reader->ports,
                    reader->cells,
                    reader->fields,
                    reader->texts,
                    reader->places,
                    (void *)parser->sounds,
                    parser->traits.wheres,
                    parser->traits.sample_rates,
                    parser->traits.sample_bits};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  free(reader);
}

const SeqModel *seq_reader_model(const SeqReader *reader) { return &reader->row_model; }
const SeqTraits *seq_reader_traits(const SeqReader *reader) { return &reader->parser.traits; }

bool seq_reader_can_go_on(const SeqReader *reader) {
  const SeqParser *parser = &reader->parser;
  return parser->is_between_examples && !reader->sounds.is_midway && !reader->is_midway && parser->lines &&
         seq_lines_are_live(parser->lines) && !seq_lines_are_lost(parser->lines);
}

SeqTableFacts seq_reader_take_facts(SeqReader *reader) {
  SeqTableFacts facts = reader->parser.traits.facts;
  reader->parser.traits.facts = (SeqTableFacts){0};
  return facts;
}

// Fields

static bool keeps_texts(const SeqReader *reader) {
  return reader->purpose == SEQ_FOR_EVALUATION || reader->purpose == SEQ_FOR_PREDICTION ||
         reader->parser.source.keeps_texts;
}

// Labels and numbers have nothing to put beside a line end, so a stream that holds any has none.
static bool has_line_ends(const SeqModel *model) {
  bool all_text = seq_is_continuous(model);
  for (int32_t port = 0; port < model->port_count; port++) all_text &= seq_port_is_text(&model->ports[port]);
  return all_text;
}

// Replaces the sink's text from `start`, and leaves its tokens.
static bool spell_with_case(const SeqCell *cell, SeqTokenSink sink, size_t start, SeqError *error) {
  SeqPort cased = *sink.port;
  SeqBytes ignored = {0}, ignored_marks = {0};
  cased.lowercase = false;
  sink.port = &cased;
  sink.tokens = &ignored;
  sink.is_later = &ignored_marks;
  sink.text->length = start;
  bool ok = seq_read_tokens(cell, &sink, error);
  seq_bytes_release(&ignored);
  seq_bytes_release(&ignored_marks);
  return ok;
}

static bool is_measured(const SeqReader *reader, int32_t index) {
  return (reader->purpose == SEQ_FOR_EVALUATION || reader->purpose == SEQ_FOR_INSPECTION) &&
         index >= reader->row_model.input_count;
}

// New labels count as missed. A loss that does not heed `known` would score their stand-ins.
static SeqTokenSink sink_of(SeqReader *reader, int32_t index) {
  PortReader *own = &reader->ports[index];
  own->new_labels.spellings = &reader->vocabularies->new_labels;
  bool is_unmasked = is_measured(reader, index) && seq_is_read_unmasked(&reader->row_model, index);
  return (SeqTokenSink){
      .port = &reader->row_ports[index],
      .vocabulary = seq_vocabulary_of(reader->vocabularies, index),
      .counting = !reader->vocabularies->settled,
      .follows = own->has_token,
      .tokens = &own->values,
      .is_later = &own->is_later,
      .text = keeps_texts(reader) && !reader->row_ports[index].is_nested ? &own->spelt : NULL,
      .scratch = &reader->scratch,
      .new_labels = is_measured(reader, index) && !is_unmasked ? &own->new_labels : NULL,
      .is_read_unmasked = is_unmasked,
      .null_count = seq_may_lack_labels(&reader->row_model, index) ? &own->unlabelled_count : NULL};
}

// A forecast's last rows have no output yet.
static bool lacks_token(const SeqReader *reader, const SeqCell *cell) {
  bool lacks = cell->is_position && (cell->is_skipped || reader->parser.source.cut.horizon);
  for (size_t i = 0; lacks && i < seq_cell_field_count(cell); i++)
    lacks = seq_text_trim(seq_cell_field(cell, i)).length == 0;
  return lacks;
}

// With one output, an empty cell would leave its example nothing to teach, and is likelier a mistake.
static bool lacks_labels(const SeqReader *reader, int32_t index, const SeqCell *cell) {
  const SeqModel *model = &reader->row_model;
  bool lacks = seq_may_lack_labels(model, index) && !cell->numbers;
  const SeqCell *parts = cell->parts ? cell->parts : cell;
  for (size_t i = 0; lacks && i < (cell->parts ? cell->count : 1); i++)
    lacks = parts[i].json ? json_is_null(parts[i].json)
                          : seq_output_count(model) > 1 && seq_text_trim(parts[i].text).length == 0;
  return lacks;
}

static bool add_unlabelled(PortReader *own, int64_t count, SeqError *error) {
  own->unlabelled_count += count;
  own->gaps.has_missing |= count > 0;
  for (int64_t i = 0; i < count; i++)
    if (!seq_bytes_append(&own->values, &(int32_t){SEQ_MISSING_TOKEN}, sizeof(int32_t)))
      return seq_out_of_memory(error);
  return true;
}

static bool read_values(SeqReader *reader, int32_t index, const SeqCell *cell, SeqError *error) {
  const SeqPort *port = &reader->row_ports[index];
  PortReader *own = &reader->ports[index];
  size_t first = own->values.length / sizeof(float);
  if (!seq_port_has_tokens(port))
    return seq_read_numbers(cell, port, &reader->parser.numerals, &own->values, error) &&
           (cell->is_sound ||
            seq_gaps_note(&own->gaps, port, own->values.data, first,
                          (own->values.length / sizeof(float)) - first, cell->line) ||
            seq_out_of_memory(error));
  // No token could stand in for a sequence's first.
  bool lacks = own->length > 0 && lacks_token(reader, cell);
  SeqCell stand_in = {.line = cell->line, .text = seq_text(SEQ_WORD_JOINER)};
  if (lacks && port->is_cut_by_word) {
    cell = &stand_in;
  } else if (lacks) {
    own->gaps.has_missing |= !port->is_nested; // there it is a word of no characters
    int32_t token = port->is_nested ? SEQ_END_TOKEN : SEQ_MISSING_TOKEN;
    return seq_bytes_append(&own->values, &token, sizeof token) || seq_out_of_memory(error);
  }
  if (lacks_labels(reader, index, cell)) {
    // Labels of a length of their own get one position, whose mark tells them from an empty run.
    own->is_unlabelled = !cell->is_position && port->axis >= 0 && port->axis != index;
    return own->is_unlabelled || add_unlabelled(own, 1, error);
  }
  SeqTokenSink sink = sink_of(reader, index);
  size_t start = own->spelt.length;
  int64_t new_count = own->new_labels.count, unlabelled_before = own->unlabelled_count;
  if (!seq_read_tokens(cell, &sink, error)) return false;
  size_t null_count = (size_t)(own->unlabelled_count - unlabelled_before);
  own->has_token |= own->values.length / sizeof(int32_t) > first + null_count;
  own->gaps.has_missing |= own->new_labels.count > new_count || null_count > 0;
  return !sink.text || !port->lowercase || !reader->parser.source.keeps_case ||
         spell_with_case(cell, sink, start, error);
}

// For the values of a forecast's output from `first` on, which end at the sequence's last row so far.
static void note_known(SeqReader *reader, int32_t index, size_t first) {
  const SeqPort *port = &reader->row_ports[index];
  const PortReader *own = &reader->ports[index];
  size_t count = own->values.length / sizeof(float), end = count;
  while (end > first &&
         (seq_port_has_tokens(port) ? ((const int32_t *)own->values.data)[end - 1] == SEQ_MISSING_TOKEN
                                    : seq_is_missing(port, ((const float *)own->values.data)[end - 1])))
    end--;
  if (reader->known_count < 0) reader->known_count = 0;
  int64_t known_count = own->length - (int64_t)((count - end) / (size_t)port->width);
  if (end > first && known_count > reader->known_count) reader->known_count = known_count;
}

// Prediction needs no more of the output than where it ends, so nothing in its column is an error.
static void glance_at_output(SeqReader *reader, int32_t index) {
  const SeqPort *port = &reader->row_ports[index];
  const SeqCell *cell = &reader->cells[index];
  PortReader *own = &reader->ports[index];
  SeqNumerals numerals = {.given = reader->parser.numerals.given, .shown = SEQ_DECIMAL_POINT};
  SeqError ignored;
  bool ok = seq_port_has_tokens(port) ? cell->is_position && !lacks_token(reader, cell) &&
                                            seq_bytes_zeros(&own->values, sizeof(int32_t))
                                      : seq_read_numbers(cell, port, &numerals, &own->values, &ignored);
  own->length += cell->is_position ? 1 : (int64_t)own->values.length / seq_position_bytes(port);
  if (!ok) own->values.length = 0;
  if (cell->is_position || own->length == reader->ports[port->axis].length) note_known(reader, index, 0);
  own->values.length = 0;
}

static bool read_cell(SeqReader *reader, int32_t index, const SeqCell *cell, SeqError *error) {
  PortReader *own = &reader->ports[index];
  size_t before = own->values.length, marked = own->is_later.length;
  if (!read_values(reader, index, cell, error)) return false;
  for (; marked < own->is_later.length; marked++) own->later_count += ((uint8_t *)own->is_later.data)[marked];
  own->is_given = true;
  reader->places[index] = (SeqLine){.file = cell->line->file, .number = cell->line->number};
  own->length += (int64_t)(own->values.length - before) / seq_position_bytes(&reader->row_ports[index]);
  if (reader->parser.source.cut.horizon && index >= reader->row_model.input_count)
    note_known(reader, index, before / sizeof(float));
  return own->length <= SEQ_MAX_POSITIONS ||
         seq_fail_at(error, cell->line, NULL, "`%s` has more than %d positions",
                     reader->row_ports[index].name, SEQ_MAX_POSITIONS);
}

// Checks

static bool check_axis(const SeqReader *reader, int32_t index, SeqError *error) {
  const SeqPort *ports = reader->row_ports, *declared = reader->vocabularies->model->ports;
  const PortReader *own = &reader->ports[index];
  int32_t axis = ports[index].axis;
  if (axis < 0 || axis == index) return true;
  int64_t wanted = reader->ports[axis].length - reader->ports[axis].later_count;
  if (own->length == wanted) return true;
  const char *unit = !ports[axis].is_cut_by_word ? "" : wanted == 1 ? " word" : " words";
  const SeqCell *cell = &reader->cells[index];
  const char *other_file = reader->places[axis].file;
  bool is_elsewhere = other_file && other_file != reader->places[index].file;
  return seq_fail_at(error, cell->line ? cell->line : &reader->places[index], cell->text.start,
                     "`%s` has %" PRId64 " position%s, but %s `%s`, which has %" PRId64 "%s%s%s",
                     ports[index].name, own->length, seq_plural(own->length),
                     declared[index].axis == declared[axis].axis ? "lies along" : "is cut into segments with",
                     ports[axis].name, wanted, unit, is_elsewhere ? " in " : "",
                     is_elsewhere ? other_file : "");
}

static bool check_path(const SeqReader *reader, int32_t index, SeqError *error) {
  const PortReader *own = &reader->ports[index];
  const SeqPort *port = &reader->row_ports[index];
  return port->form != SEQ_FORM_CRF || own->unlabelled_count == 0 || !own->has_token ||
         seq_fail_at(error, &reader->places[index], NULL,
                     "`%s` lacks %" PRId64 " of its %" PRId64
                     " labels, but `crf` scores a whole path, with the moves between neighbours; give all of "
                     "this sequence's labels, or none",
                     port->name, own->unlabelled_count, own->length);
}

static bool check_codes(const SeqReader *reader, SeqError *error) {
  for (int32_t port = 0; port < reader->row_model.port_count; port++)
    if (!seq_gaps_check_codes(&reader->ports[port].gaps, &reader->row_ports[port], error)) return false;
  return true;
}

// At the end. With no label in common, this is other data or another column.
static bool check_new_labels(const SeqReader *reader, SeqError *error) {
  for (int32_t port = 0; port < reader->row_model.port_count; port++) {
    const SeqNewLabels *labels = &reader->ports[port].new_labels;
    if (labels->count == 0) continue;
    if (labels->known_count == 0) {
      *error = labels->first;
      return false;
    }
    SeqError notice = labels->first;
    size_t length = strlen(notice.message);
    (void)snprintf(notice.message + length, sizeof notice.message - length,
                   "; such labels count as missed, and the loss leaves them out (%" PRId64 " of %" PRId64 ")",
                   labels->count, labels->count + labels->known_count);
    if (reader->parser.source.warn) reader->parser.source.warn(&notice);
  }
  return true;
}

// Examples

// With the ports that lie within it.
static bool read_port(SeqReader *reader, int32_t index, SeqError *error) {
  const SeqCell *cell = &reader->cells[index];
  if (!cell->line) return true;
  bool ok = read_cell(reader, index, cell, error);
  for (int32_t port = 0; ok && port < reader->row_model.input_count; port++)
    if (reader->row_ports[port].is_nested && reader->row_ports[port].parent == index)
      ok = read_cell(reader, port, cell, error);
  return ok;
}

// At an example's end, when the sequence that the port lies along has its length.
static bool end_port(SeqReader *reader, int32_t index, SeqError *error) {
  PortReader *own = &reader->ports[index];
  if (own->is_unlabelled) {
    const PortReader *axis = &reader->ports[reader->row_ports[index].axis];
    own->length = axis->length - axis->later_count;
    if (!add_unlabelled(own, own->length, error)) return false;
  }
  return check_axis(reader, index, error) && check_path(reader, index, error);
}

// No loss can be had from only some of them.
static void pass_over_outputs(SeqReader *reader) {
  int32_t given = -1, lacking = -1;
  for (int32_t port = reader->row_model.port_count - 1; port >= reader->row_model.input_count; port--) {
    PortReader *own = &reader->ports[port];
    *(own->is_given ? &given : &lacking) = port;
    own->values.length = own->spelt.length = 0;
  }
  if (given < 0 || reader->has_told_of_outputs || !reader->parser.source.warn) return;
  reader->has_told_of_outputs = true;
  SeqError notice;
  seq_line_error(&notice, &reader->places[given], NULL,
                 "this example has `%s` but not `%s`; any that lacks an output is read as having none",
                 reader->row_ports[given].name, reader->row_ports[lacking].name);
  reader->parser.source.warn(&notice);
}

static bool read_cells(SeqReader *reader, bool ends, SeqError *error) {
  const SeqModel *model = &reader->row_model;
  int32_t wanted = seq_count_wanted(&reader->parser);
  reader->has_output = !reader->parser.ignores_output;
  for (int32_t port = model->input_count; port < wanted; port++)
    reader->has_output &= reader->ports[port].is_given || reader->cells[port].line;
  for (int32_t port = 0; port < wanted; port++)
    if (!model->ports[port].is_nested &&
        (!read_port(reader, port, error) ||
         (ends && (port < model->input_count || reader->has_output) && !end_port(reader, port, error))))
      return false;
  for (int32_t port = 0; ends && reader->has_output && port < wanted && has_line_ends(model); port++) {
    SeqTokenSink sink = sink_of(reader, port);
    if (!seq_add_line_end(&reader->cells[port], &sink, error)) return false;
  }
  for (int32_t port = wanted; reader->parser.source.cut.horizon && port < model->port_count; port++)
    if (reader->cells[port].line) glance_at_output(reader, port);
  if (ends && !reader->has_output) pass_over_outputs(reader);
  return ends || !reader->parser.traits.facts.has_step ||
         seq_bytes_append(&reader->times, &reader->parser.time, sizeof(SeqTime)) || seq_out_of_memory(error);
}

static size_t count_values(const SeqReader *reader) {
  size_t bytes = 0;
  for (int32_t port = 0; port < reader->row_model.port_count; port++)
    bytes += reader->ports[port].values.length;
  return bytes / sizeof(float);
}

// Joins the format's parts, which may be single rows, until there are many or no more have arrived.
static SeqRead gather(SeqReader *reader, bool wait, SeqError *error) {
  SeqParser *parser = &reader->parser;
  for (size_t count = 0; count < SEQ_PART_VALUES; count = count_values(reader)) {
    memset(reader->cells, 0, (size_t)parser->model->port_count * sizeof *reader->cells);
    parser->is_between_examples = false;
    SeqRead read = seq_sound_cells_next(&reader->sounds, parser, wait && count == 0, reader->cells, error);
    if (read == SEQ_READ_LATER && count > 0) break;
    if (read == SEQ_READ_END && !(check_codes(reader, error) && check_new_labels(reader, error)))
      return SEQ_READ_FAILED;
    if (read != SEQ_READ_ONE && read != SEQ_READ_PART) return read;
    reader->is_midway = read == SEQ_READ_PART;
    if (!read_cells(reader, !reader->is_midway, error)) return SEQ_READ_FAILED;
    if (read == SEQ_READ_ONE) return read;
  }
  return SEQ_READ_PART;
}

static bool make_field(SeqReader *reader, int32_t index, SeqError *error) {
  const SeqPort *port = &reader->row_ports[index];
  PortReader *own = &reader->ports[index];
  SeqField *field = &reader->fields[index];
  *field = (SeqField){.tokens = own->values.data, // or the numbers, which share the pointer
                      .length = (int32_t)((int64_t)own->values.length / seq_position_bytes(port))};
  reader->texts[index] = seq_bytes_text(&own->spelt);
  if (port->is_cut_by_word) {
    field->is_later = own->is_later.data;
    return true;
  }
  if (field->length == 0 || (!reader->is_midway && !own->gaps.has_missing)) return true;
  // The commonest label, which has no number until all are counted.
  own->gaps.stand_in = reader->vocabularies->settled ? 0 : SEQ_MISSING_TOKEN;
  if (!seq_gaps_fill(&own->gaps, port, &own->values, own->length == field->length, &field->missing))
    return seq_out_of_memory(error);
  // A held-out word is later discounted, whether or not it was a stand-in.
  for (int32_t at = 0;
       field->missing && seq_port_is_text(port) && !reader->vocabularies->settled && at < field->length;
       at++) {
    SeqVocabulary *vocabulary = seq_vocabulary_of(reader->vocabularies, index);
    if (field->missing[at])
      (void)seq_vocabulary_count(vocabulary, seq_vocabulary_spelling(vocabulary, field->tokens[at]));
  }
  return true;
}

SeqRead seq_reader_next(SeqReader *reader, bool wait, SeqRecord *record, SeqError *error) {
  if (!seq_check_interrupt(error)) return SEQ_READ_FAILED;
  int32_t port_count = reader->row_model.port_count;
  if (!reader->is_midway) reader->known_count = -1;
  reader->times.length = 0;
  for (PortReader *port = reader->ports; port < reader->ports + port_count; port++) {
    port->values.length = port->spelt.length = port->is_later.length = 0;
    if (!reader->is_midway) port->length = port->later_count = port->unlabelled_count = 0;
    port->is_given &= reader->is_midway;
    port->has_token &= reader->is_midway;
    port->is_unlabelled &= reader->is_midway;
  }
  SeqRead read = gather(reader, wait, error);
  if (read != SEQ_READ_ONE && read != SEQ_READ_PART) return read;
  if (reader->parser.is_live && !check_codes(reader, error)) return SEQ_READ_FAILED;
  for (int32_t port = 0; port < port_count; port++)
    if (!make_field(reader, port, error)) return SEQ_READ_FAILED;
  *record = (SeqRecord){.fields = reader->fields,
                        .texts = keeps_texts(reader) ? reader->texts : NULL,
                        .places = reader->places,
                        .has_output = reader->has_output,
                        .origin = reader->parser.origin,
                        .times = reader->times.data,
                        .time_count = (int64_t)(reader->times.length / sizeof(SeqTime)),
                        .known_count = reader->known_count};
  return read;
}

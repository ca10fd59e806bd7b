// CoNLL's columns: a line for each word, with tabs or spaces between its fields, and a blank line after each
// sentence. Unless a header or --columns names them, the inputs are first and the outputs last.
#include "formats/columns.h"

#include <stdlib.h>

enum {
  RARE = 20,             // one line in so many may have a word with a space in it
  MOST_PLAIN_FIELDS = 5, // wider formats number their words
};

typedef struct {
  SeqColumns columns;
  SeqBytes fields, names;
  int32_t width;      // 0 before the first row
  int64_t word_count; // in this sentence
} ConllFile;

static void close_file(void *state) {
  ConllFile *file = state;
  seq_columns_release(&file->columns);
  seq_bytes_release(&file->fields);
  seq_bytes_release(&file->names);
  free(file);
}

static bool split(const SeqLine *line, SeqBytes *fields, SeqRow *row, SeqError *error) {
  if (seq_text_holds(line->text, '\t')) {
    if (!seq_split_at_tabs(line, fields, row, error)) return false;
    row->count = seq_row_filled_width(*row);
    return true;
  }
  fields->length = 0;
  for (SeqText rest = line->text, word; seq_text_take_word(&rest, &word);)
    if (!(seq_bytes_append(fields, &word, sizeof word) || seq_out_of_memory(error)) ||
        !seq_check_field_count(line, fields->length / sizeof word, error))
      return false;
  *row = (SeqRow){line, fields->data, (int32_t)(fields->length / sizeof(SeqText))};
  return true;
}

static bool is_word(SeqText field, const char *word) {
  return seq_text_equal(seq_text_trim(field), seq_text(word));
}
static bool starts_document(SeqRow row) { return row.count > 0 && is_word(row.fields[0], "-DOCSTART-"); }

// `#` may be a word too. `width` is 0 if it is not yet known.
static bool is_comment(SeqRow row, int32_t width) {
  return *row.line->text.start == '#' && !seq_text_holds(row.line->text, '\t') &&
         ((width ? row.count != width : row.count > 1 && is_word(row.fields[0], "#")) ||
          seq_text_holds(row.line->text, '='));
}

// Whether every port has a token for each word.
static bool fits(const SeqModel *model) {
  int32_t first = seq_placed_port(model, 0);
  for (const SeqPort *port = model->ports; port < model->ports + model->port_count; port++)
    if (!port->is_nested &&
        (port->axis != first || (!seq_port_takes_words(port) && port->kind != SEQ_PORT_LABELS)))
      return false;
  return model->port_count > 1;
}

// Telling it from a sentence a line

typedef struct {
  const SeqParser *parser;
  SeqBytes fields;
  int32_t width;
  int64_t line_count, run, spaced_count, tagged_count;
  bool is_uneven, has_tabs, has_long_run, has_break, starts_document;
} ConllSample;

static bool note_line(void *context, const SeqLine *line) {
  ConllSample *survey = context;
  SeqError ignored;
  SeqRow row;
  if (!split(line, &survey->fields, &row, &ignored)) return !(survey->is_uneven = true);
  survey->starts_document |= starts_document(row);
  if (row.count == 0) survey->run = 0;
  if (row.count == 0 || starts_document(row) || (survey->run == 0 && is_comment(row, survey->width)))
    return true;
  if (!survey->width) survey->width = row.count;
  survey->is_uneven |= row.count != survey->width && !survey->has_break;
  survey->has_tabs |= seq_text_holds(line->text, '\t');
  survey->has_break |= survey->run == 0 && survey->line_count > 0;
  survey->has_long_run |= ++survey->run > 1;
  survey->line_count++;
  SeqText last = seq_text_trim(row.fields[row.count - 1]);
  bool is_spaced = row.count != survey->width;
  for (int32_t i = 0; i < row.count; i++) is_spaced |= seq_text_holds(seq_text_trim(row.fields[i]), ' ');
  survey->spaced_count += is_spaced;
  survey->tagged_count += seq_is_token_of(survey->parser, survey->parser->model->port_count - 1, last);
  return !survey->is_uneven;
}

bool seq_looks_like_conll(SeqParser *parser) {
  const SeqSource *source = &parser->source;
  if (!fits(parser->model) || source->rows) return fits(parser->model) && source->rows == SEQ_ROWS_POSITIONS;
  ConllSample survey = {.parser = parser};
  seq_lines_preview(parser->lines, SEQ_HEAD_BYTES, note_line, &survey);
  seq_bytes_release(&survey.fields);
  if (survey.starts_document) return true;
  if (survey.is_uneven || !survey.has_long_run || survey.spaced_count * RARE > survey.line_count)
    return false;
  bool was_trained = parser->trained->is_conll;
  if (survey.width == 1) return was_trained && survey.has_break;
  // Where the tags may be left out, lines of two words could be sentences.
  bool has_tags = survey.has_tabs || parser->port_count == parser->model->port_count ||
                  survey.tagged_count * RARE >= survey.line_count * (RARE - 1);
  return has_tags && (survey.has_break || was_trained);
}

// Reading

static bool name_in_order(SeqParser *parser, ConllFile *file, SeqRow row, SeqError *error) {
  const SeqModel *model = parser->model;
  int32_t needed = seq_count_placed(model, parser->port_count),
          inputs = seq_count_placed(model, model->input_count);
  if (row.count < needed)
    return seq_fail_at(error, row.line, NULL,
                       "a word needs %d fields, the word first and the tag last, but this has %d", needed,
                       row.count);
  if (row.count > MOST_PLAIN_FIELDS && is_word(row.fields[0], "1"))
    return seq_fail_at(
        error, row.line, NULL,
        "the first field may number the words; name the fields with --columns, or pass --format conllu");
  SeqText *names = seq_bytes_zeros(&file->names, (size_t)row.count * sizeof *names);
  if (!names) return seq_out_of_memory(error);
  // Of fewer fields than outputs, nothing says whose they are.
  int32_t first_output = row.count - seq_output_count(model);
  for (int32_t i = 0; i < row.count; i++) {
    int32_t port = i < inputs                                    ? seq_placed_port(model, i)
                   : first_output >= inputs && i >= first_output ? model->input_count + i - first_output
                                                                 : -1;
    names[i] = seq_text(port < 0 ? "" : seq_column_name(&model->ports[port], 0));
  }
  SeqRow named = {row.line, names, row.count};
  if (!seq_columns_by_name(&file->columns, parser, named)) return seq_out_of_memory(error);
  seq_columns_describe(&file->columns, parser, (SeqRow){0});
  return seq_columns_check(&file->columns, named, error);
}

static bool name_by_list(SeqParser *parser, ConllFile *file, SeqRow first, SeqError *error) {
  SeqRow names;
  if (!seq_columns_by_list(&file->columns, parser, first, &file->names, &names, error)) return false;
  seq_columns_describe(&file->columns, parser, names);
  return (file->columns.name_count ? first.count >= names.count : first.count == names.count) ||
         seq_fail_at(error, first.line, NULL, "the row has %d field%s, but --columns names %d", first.count,
                     seq_plural(first.count), names.count);
}

static bool name_fields(SeqParser *parser, ConllFile *file, SeqRow first, bool *is_header, SeqError *error) {
  const SeqSource *source = &parser->source;
  file->width = first.count;
  if (!seq_columns_by_name(&file->columns, parser, first)) return seq_out_of_memory(error);
  bool names_all =
      !file->columns.missing && (file->columns.named_count > 1 || source->header == SEQ_HEADER_PRESENT);
  *is_header = source->header == SEQ_HEADER_PRESENT || (source->header == SEQ_HEADER_DETECT && names_all);
  parser->traits.may_have_header = !*is_header && source->header == SEQ_HEADER_DETECT;
  if (*is_header && names_all && !source->columns) {
    seq_columns_describe(&file->columns, parser, first);
    return seq_columns_check(&file->columns, first, error);
  }
  return seq_columns_listed_for(parser, first) ? name_by_list(parser, file, first, error)
                                               : name_in_order(parser, file, first, error);
}

static bool take_word(SeqParser *parser, ConllFile *file, SeqRow row, SeqCell *cells, SeqError *error) {
  if (seq_text_holds(row.line->text, '\r')) return seq_refuse_return(row.line, error);
  if (row.count != file->width)
    return seq_fail_at(error, row.line, NULL, "the row has %d field%s, but the first has %d", row.count,
                       seq_plural(row.count), file->width);
  if (!seq_columns_fit(&file->columns, row)) return seq_out_of_memory(error);
  for (int32_t port = 0; port < parser->model->port_count; port++) {
    cells[port] = seq_columns_cell(&file->columns, port, row);
    cells[port].is_position = true;
  }
  file->word_count++;
  return true;
}

static bool open_file(SeqParser *parser, SeqError *error) {
  if (!fits(parser->model))
    return seq_fail(error, SEQ_BAD_DATA,
                    "cannot read %s: CoNLL's columns are for `words` and `labels` that lie along each other, "
                    "or along `pieces`",
                    seq_file_name(parser->source.path));
  parser->traits.facts.is_conll = true;
  return (parser->state = calloc(1, sizeof(ConllFile))) || seq_out_of_memory(error);
}

static SeqRead next_word(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !open_file(parser, error)) return SEQ_READ_FAILED;
  for (ConllFile *file = parser->state;;) {
    SeqRow row = {0};
    SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read == SEQ_READ_ONE && !split(&parser->line, &file->fields, &row, error)) return SEQ_READ_FAILED;
    if (read != SEQ_READ_ONE && (read != SEQ_READ_END || file->word_count == 0)) return read;
    if (row.count == 0 || starts_document(row)) {
      if (file->word_count == 0) continue;
      file->word_count = 0;
      return SEQ_READ_ONE;
    }
    if (file->word_count == 0 && is_comment(row, file->width)) continue;
    bool is_header = false;
    if (!file->width && !name_fields(parser, file, row, &is_header, error)) return SEQ_READ_FAILED;
    if (!is_header) return take_word(parser, file, row, cells, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
  }
}

const SeqFormat seq_conll_format = {{"conll", "iob", "iob2", "bio"}, next_word, close_file, NULL};

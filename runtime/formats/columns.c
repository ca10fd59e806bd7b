// A header's names go into two hash tables, as they are spelt and in lower case, so that a search of a wide
// table for many columns takes linear time.
#include "formats/columns.h"

#include "data/vocabulary.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_LISTED = 12 };

typedef struct {
  int32_t first, count; // of its places
  int32_t needed;
} PortColumns;

typedef struct {
  int32_t column;
  bool is_repeated;
} Match;

typedef struct {
  SeqVocabulary names[2]; // by whether letter case is ignored
  SeqBytes matches[2];
  SeqBytes scratch;
} Index;

static void release_index(Index *index) {
  for (int folds = 0; folds < 2; folds++) {
    seq_vocabulary_release(&index->names[folds]);
    seq_bytes_release(&index->matches[folds]);
  }
  seq_bytes_release(&index->scratch);
}

// Apart from letter case, `Oil temp` is also `oil_temp` and `oil  temp`.
static bool make_key(SeqText *name, bool folds, SeqBytes *scratch) {
  *name = seq_text_trim(*name);
  SeqBytes normal = {0};
  bool ok = seq_text_normalise(name, folds, &normal);
  scratch->length = 0;
  ok = ok && seq_bytes_reserve(scratch, name->length);
  char *key = scratch->data;
  for (size_t i = 0; ok && i < name->length; i++) {
    bool is_no_break_space = name->length - i >= 2 && memcmp(name->start + i, "\u00A0", 2) == 0;
    char byte = name->start[i];
    if (folds && (is_no_break_space || seq_is_space(byte) || byte == '_')) {
      i += is_no_break_space;
      if (scratch->length > 0 && key[scratch->length - 1] != ' ') key[scratch->length++] = ' ';
    } else {
      key[scratch->length++] = byte;
    }
  }
  seq_bytes_release(&normal);
  *name = seq_text_trim(seq_bytes_text(scratch));
  return ok;
}

static bool build_index(Index *index, SeqRow header) {
  for (int folds = 0; folds < 2; folds++)
    for (int32_t column = 0; column < header.count; column++) {
      SeqText name = header.fields[column];
      // NumPy's savetxt writes a header as a comment.
      if (folds && column == 0 && name.length > 2 && memcmp(name.start, "# ", 2) == 0)
        name = (SeqText){name.start + 2, name.length - 2};
      int32_t size = index->names[folds].size;
      int32_t entry =
          make_key(&name, folds, &index->scratch) ? seq_vocabulary_count(&index->names[folds], name) : -1;
      if (entry < 0) return false;
      if (entry < size)
        ((Match *)index->matches[folds].data)[entry].is_repeated = true;
      else if (!seq_bytes_append(&index->matches[folds], &(Match){column, false}, sizeof(Match)))
        return false;
    }
  return true;
}

// An exact spelling wins, as columns may differ only in case.
static Match look_up(Index *index, const char *name) {
  for (int folds = 0; folds < 2; folds++) {
    SeqText key = seq_text(name);
    int32_t entry = make_key(&key, folds, &index->scratch) && key.length > 0
                        ? seq_vocabulary_find(&index->names[folds], key)
                        : -1;
    if (entry >= 0) return ((const Match *)index->matches[folds].data)[entry];
  }
  return (Match){SEQ_NO_COLUMN, false};
}

int32_t seq_columns_find_other(SeqColumns *columns, SeqRow header, const char *name) {
  Index index = {0};
  Match match = build_index(&index, header) ? look_up(&index, name) : (Match){SEQ_NO_COLUMN, false};
  release_index(&index);
  if (match.column == SEQ_NO_COLUMN && !columns->missing) columns->missing = name;
  if (match.is_repeated) columns->repeated = name;
  return match.column;
}

// `predict` writes a port that has one name and several numbers as `y.0`, `y.1` and so on.
static Match look_up_component(Index *index, const SeqPort *port, int32_t component) {
  char *name = NULL;
  if (asprintf(&name, "%s.%d", seq_column_name(port, 0), component) < 0) return (Match){SEQ_NO_COLUMN, false};
  Match match = look_up(index, name);
  free(name);
  return match;
}

static void start_again(SeqColumns *columns) {
  *columns = (SeqColumns){.ports = columns->ports, .places = columns->places, .parts = columns->parts};
  columns->ports.length = columns->places.length = 0;
}

static bool add_place(SeqColumns *columns, PortColumns *port, int32_t column) {
  if (port->count++ == 0) port->first = (int32_t)(columns->places.length / sizeof column);
  if (column >= port->needed) port->needed = column + 1;
  return seq_bytes_append(&columns->places, &column, sizeof column) &&
         seq_bytes_reserve(&columns->parts, columns->places.length / sizeof column * sizeof(SeqCell));
}

static bool add_named_port(SeqColumns *columns, Index *index, const SeqPort *port, bool is_needed) {
  bool is_numbered = seq_column_count(port) == 1 && port->width > 1 &&
                     look_up(index, seq_column_name(port, 0)).column == SEQ_NO_COLUMN &&
                     look_up_component(index, port, port->width - 1).column != SEQ_NO_COLUMN;
  PortColumns found = {0};
  bool is_whole = true;
  for (int32_t i = 0; i < (is_numbered ? port->width : seq_column_count(port)); i++) {
    const char *name = seq_column_name(port, is_numbered ? 0 : i);
    Match match = is_numbered ? look_up_component(index, port, i) : look_up(index, name);
    if (!add_place(columns, &found, match.column)) return false;
    is_whole &= match.column != SEQ_NO_COLUMN;
    if (match.column == SEQ_NO_COLUMN && is_needed && !columns->missing) columns->missing = name;
    if (match.is_repeated && is_needed) columns->repeated = name;
    if (match.column != SEQ_NO_COLUMN && columns->named_count++ == 0) columns->named = name;
  }
  return seq_bytes_append(&columns->ports, is_whole ? &found : &(PortColumns){0}, sizeof found);
}

bool seq_columns_by_name(SeqColumns *columns, const SeqParser *parser, SeqRow header) {
  start_again(columns);
  Index index = {0};
  bool ok = build_index(&index, header);
  for (int32_t port = 0; ok && port < parser->model->port_count; port++)
    ok = add_named_port(columns, &index, &parser->model->ports[port], port < parser->port_count);
  release_index(&index);
  return ok;
}

// In CSV each number has a field. In TSV a port has one for each name in its `from:`.
bool seq_columns_in_order(SeqColumns *columns, const SeqParser *parser) {
  start_again(columns);
  int32_t column = 0;
  for (const SeqPort *port = parser->model->ports; port < parser->model->ports + parser->model->port_count;
       port++) {
    bool has_field_a_number = parser->format == &seq_csv_format && !seq_port_has_tokens(port);
    PortColumns found = {0};
    for (int32_t i = 0; i < (has_field_a_number ? port->width : seq_column_count(port)); i++)
      if (!add_place(columns, &found, column++)) return false;
    if (!seq_bytes_append(&columns->ports, &found, sizeof found)) return false;
  }
  return true;
}

void seq_columns_release(SeqColumns *columns) {
  seq_bytes_release(&columns->ports);
  seq_bytes_release(&columns->places);
  seq_bytes_release(&columns->parts);
}

bool seq_columns_check(const SeqColumns *columns, SeqRow header, SeqError *error) {
  if (!columns->missing)
    return !columns->repeated ||
           seq_fail_at(error, header.line, NULL, "the header names `%s` twice", columns->repeated);
  char listed[1024] = "";
  for (int32_t i = 0, length = 0; i < header.count && i < MOST_LISTED; i++)
    length += snprintf(listed + length, sizeof listed - (size_t)length, "%s`%.*s`", i ? ", " : "",
                       SEQ_EXCERPT(seq_text_trim(header.fields[i])));
  return seq_fail_at(error, header.line, NULL, "the header has no column `%s`, only %s%s", columns->missing,
                     listed, header.count > MOST_LISTED ? " and others" : "");
}

int32_t seq_columns_needed(const SeqColumns *columns, int32_t port) {
  return ((const PortColumns *)columns->ports.data)[port].needed;
}

int32_t seq_columns_width(const SeqColumns *columns, int32_t port_count) {
  int32_t width = 0;
  for (int32_t port = 0; port < port_count; port++)
    if (seq_columns_needed(columns, port) > width) width = seq_columns_needed(columns, port);
  return width;
}

SeqCell seq_columns_cell(SeqColumns *columns, int32_t port, SeqRow row) {
  PortColumns own = ((const PortColumns *)columns->ports.data)[port];
  if (own.needed == 0 || own.needed > row.count) return (SeqCell){0};
  const int32_t *places = (const int32_t *)columns->places.data + own.first;
  SeqCell cell = {.line = row.line, .text = row.fields[*places]};
  if (own.count == 1) return cell;
  SeqCell *parts = (SeqCell *)columns->parts.data + own.first;
  for (int32_t i = 0; i < own.count; i++)
    parts[i] = (SeqCell){.line = row.line, .text = row.fields[places[i]]};
  cell.parts = parts;
  cell.count = (size_t)own.count;
  return cell;
}

bool seq_check_field_count(const SeqLine *line, size_t count, SeqError *error) {
  return count <= SEQ_MAX_COLUMNS ||
         seq_fail_at(error, line, NULL, "the row has more than %d columns", SEQ_MAX_COLUMNS);
}

bool seq_split_at_tabs(const SeqLine *line, SeqBytes *fields, SeqRow *row, SeqError *error) {
  fields->length = 0;
  for (SeqText rest = line->text, field; seq_text_take_until(&rest, '\t', &field);) {
    if (!seq_bytes_append(fields, &field, sizeof field)) return seq_out_of_memory(error);
    if (!seq_check_field_count(line, fields->length / sizeof field, error)) return false;
  }
  *row = (SeqRow){line, fields->data, (int32_t)(fields->length / sizeof(SeqText))};
  return true;
}

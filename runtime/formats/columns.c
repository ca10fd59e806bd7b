#include "formats/columns.h"

#include <stdio.h>
#include <stdlib.h>

// The index of a header
//
// Finds a header's columns by name, in any letter case.
// The names go into two hash tables, as they are spelt and in lower case, so that a search of a wide table
// for many columns takes linear time.

typedef struct {
  int32_t column;
  bool is_repeated;
} SeqHeaderMatch;

// Starts as {0}.
typedef struct {
  SeqVocabulary names[2]; // by whether letter case is ignored
  SeqBytes matches[2];
  SeqBytes scratch;
} SeqHeaderIndex;

static void header_index_release(SeqHeaderIndex *index) {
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

// False when memory runs out.
static bool header_index_build(SeqHeaderIndex *index, SeqRow header) {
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
        ((SeqHeaderMatch *)index->matches[folds].data)[entry].is_repeated = true;
      else if (!seq_bytes_append(&index->matches[folds], &(SeqHeaderMatch){column, false},
                                 sizeof(SeqHeaderMatch)))
        return false;
    }
  return true;
}

// Its column is SEQ_NO_COLUMN if there is none.
// An exact spelling wins, as columns may differ only in case.
static SeqHeaderMatch header_look_up(SeqHeaderIndex *index, const char *name) {
  for (int folds = 0; folds < 2; folds++) {
    SeqText key = seq_text(name);
    int32_t entry = make_key(&key, folds, &index->scratch) && key.length > 0
                        ? seq_vocabulary_find(&index->names[folds], key)
                        : -1;
    if (entry >= 0) return ((const SeqHeaderMatch *)index->matches[folds].data)[entry];
  }
  return (SeqHeaderMatch){SEQ_NO_COLUMN, false};
}

// Columns

enum {
  MOST_LISTED = 12,
  FIRST_CALENDAR_PLACE = SEQ_NO_COLUMN - 1, // the others lie below it
};

typedef struct {
  int32_t first, count; // of its places
  int32_t needed;
} PortColumns;

bool seq_find_column(SeqRow header, SeqText wanted, int32_t *column, SeqError *error) {
  SeqHeaderIndex index = {0};
  char *name = strndup(wanted.start, wanted.length);
  bool ok = (name && header_index_build(&index, header)) || seq_out_of_memory(error);
  SeqHeaderMatch match = ok ? header_look_up(&index, name) : (SeqHeaderMatch){SEQ_NO_COLUMN, false};
  header_index_release(&index);
  *column = match.column;
  ok = ok && seq_columns_check(&(SeqColumns){.missing = match.column == SEQ_NO_COLUMN ? name : NULL,
                                             .repeated = match.is_repeated ? name : NULL},
                               header, error);
  free(name);
  return ok;
}

// `date.hour`, or the same with the name of a column.
static SeqHeaderMatch look_up_calendar(SeqColumns *columns, SeqHeaderIndex *index, const char *name) {
  const char *dot = strrchr(name, '.');
  int32_t part = 0;
  while (dot && part < SEQ_CALENDAR_PARTS && !seq_text_is_name(seq_text(dot + 1), seq_calendar_names[part]))
    part++;
  char *source = dot && part < SEQ_CALENDAR_PARTS ? strndup(name, (size_t)(dot - name)) : NULL;
  bool is_any = source && seq_text_is_name(seq_text(source), "date");
  int32_t column = source && !is_any ? header_look_up(index, source).column : SEQ_NO_COLUMN;
  free(source);
  if (!is_any && column == SEQ_NO_COLUMN) return (SeqHeaderMatch){SEQ_NO_COLUMN, false};
  columns->calendar_name = name;
  if (!is_any) columns->calendar_column = column;
  return (SeqHeaderMatch){FIRST_CALENDAR_PLACE - part, false};
}

// `predict` writes a port that has one name and several numbers as `y.0`, `y.1` and so on.
static SeqHeaderMatch look_up_component(SeqHeaderIndex *index, const SeqPort *port, int32_t component) {
  char *name = NULL;
  if (asprintf(&name, "%s.%d", seq_column_name(port, 0), component) < 0)
    return (SeqHeaderMatch){SEQ_NO_COLUMN, false};
  SeqHeaderMatch match = header_look_up(index, name);
  free(name);
  return match;
}

static void start_again(SeqColumns *columns) {
  *columns = (SeqColumns){.ports = columns->ports,
                          .places = columns->places,
                          .parts = columns->parts,
                          .calendar_column = SEQ_NO_COLUMN};
  columns->ports.length = columns->places.length = 0;
}

static bool add_place(SeqColumns *columns, PortColumns *port, int32_t column) {
  if (port->count++ == 0) port->first = (int32_t)(columns->places.length / sizeof column);
  if (column >= port->needed) port->needed = column + 1;
  return seq_bytes_append(&columns->places, &column, sizeof column) &&
         seq_bytes_reserve(&columns->parts, columns->places.length / sizeof column * sizeof(SeqCell));
}

static bool add_named_port(SeqColumns *columns, SeqHeaderIndex *index, const SeqPort *port, bool is_needed) {
  if (port->is_nested) return seq_bytes_append(&columns->ports, &(PortColumns){0}, sizeof(PortColumns));
  bool is_numbered = seq_column_count(port) == 1 && port->width > 1 &&
                     header_look_up(index, seq_column_name(port, 0)).column == SEQ_NO_COLUMN &&
                     look_up_component(index, port, port->width - 1).column != SEQ_NO_COLUMN;
  PortColumns found = {0};
  bool is_whole = true;
  for (int32_t i = 0; i < (is_numbered ? port->width : seq_column_count(port)); i++) {
    const char *name = seq_column_name(port, is_numbered ? 0 : i);
    SeqHeaderMatch match = is_numbered ? look_up_component(index, port, i) : header_look_up(index, name);
    if (match.column == SEQ_NO_COLUMN) match = look_up_calendar(columns, index, name);
    if (!add_place(columns, &found, match.column)) return false;
    is_whole &= match.column != SEQ_NO_COLUMN;
    if (match.column == SEQ_NO_COLUMN && is_needed && !columns->missing) columns->missing = name;
    if (match.is_repeated && is_needed) columns->repeated = name;
    if (match.column >= 0 && columns->named_count++ == 0) columns->named = name;
  }
  return seq_bytes_append(&columns->ports, is_whole ? &found : &(PortColumns){0}, sizeof found);
}

static bool match_ports(SeqColumns *columns, const SeqParser *parser, SeqRow header, bool takes_own_names) {
  start_again(columns);
  SeqHeaderIndex index = {0};
  bool ok = header_index_build(&index, header);
  for (int32_t i = 0; ok && i < parser->model->port_count; i++) {
    SeqPort port = parser->model->ports[i];
    if (takes_own_names && header_look_up(&index, seq_column_name(&port, 0)).column == SEQ_NO_COLUMN &&
        header_look_up(&index, port.name).column != SEQ_NO_COLUMN)
      port.from = NULL;
    ok = add_named_port(columns, &index, &port, i < parser->port_count);
  }
  header_index_release(&index);
  return ok;
}

bool seq_columns_by_name(SeqColumns *columns, const SeqParser *parser, SeqRow header) {
  return match_ports(columns, parser, header, false);
}

static const int32_t *places_of(const SeqColumns *columns, int32_t port, int32_t *count) {
  PortColumns own = ((const PortColumns *)columns->ports.data)[port];
  *count = own.count;
  return (const int32_t *)columns->places.data + own.first;
}

static bool check_list(const SeqColumns *columns, const SeqParser *parser, const char *list,
                       SeqError *error) {
  if (columns->missing || columns->repeated)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    columns->missing ? "--columns %s has no field for `%s`" : "--columns %s names `%s` twice",
                    list, columns->missing ? columns->missing : columns->repeated);
  for (int32_t port = 0, count = 0; columns->name_count && port < parser->model->port_count; port++) {
    const int32_t *places = places_of(columns, port, &count);
    for (int32_t i = 0; count > 1 && i < count; i++)
      if (places[i] == columns->run)
        return seq_fail(error, SEQ_BAD_REQUEST,
                        "`%s` has several columns, so `*` in --columns cannot follow one of them",
                        parser->model->ports[port].name);
  }
  return true;
}

bool seq_columns_by_list(SeqColumns *columns, SeqParser *parser, SeqRow first, SeqBytes *fields,
                         SeqRow *names, SeqError *error) {
  // The names point into the list, and training replaces what the weights had.
  const char *list = parser->traits.facts.columns = strdup(seq_columns_listed_for(parser, first));
  if (!list) return seq_out_of_memory(error);
  parser->traits.facts.field_count = first.count;
  int32_t count = 0, run = SEQ_NO_COLUMN;
  fields->length = 0;
  for (SeqText rest = seq_text(list), name; seq_text_take_until(&rest, ',', &name); count++) {
    name = seq_text_trim(name);
    if (name.length > 0 && name.start[name.length - 1] == '*') {
      if (run != SEQ_NO_COLUMN)
        return seq_fail(error, SEQ_BAD_REQUEST, "--columns %s has two names with `*`", list);
      run = count;
      name.length--;
    }
    if (!seq_bytes_append(fields, &name, sizeof name)) return seq_out_of_memory(error);
  }
  static const SeqLine flag = {.file = "--columns"};
  *names = (SeqRow){&flag, fields->data, count};
  if (!match_ports(columns, parser, *names, true)) return seq_out_of_memory(error);
  columns->name_count = run == SEQ_NO_COLUMN ? 0 : count;
  columns->run = run;
  return check_list(columns, parser, list, error);
}

const char *seq_columns_listed_for(const SeqParser *parser, SeqRow first) {
  if (parser->source.columns) return parser->source.columns;
  return first.count == parser->trained->field_count ? parser->trained->columns : NULL;
}

// In CSV each number has a field. In TSV a port has one for each name in its `from:`.
bool seq_columns_in_order(SeqColumns *columns, const SeqParser *parser, bool is_csv) {
  start_again(columns);
  int32_t column = 0;
  for (const SeqPort *port = parser->model->ports; port < parser->model->ports + parser->model->port_count;
       port++) {
    bool has_field_a_number = is_csv && !seq_port_has_tokens(port);
    PortColumns found = {0};
    for (int32_t i = 0; !port->is_nested && i < (has_field_a_number ? port->width : seq_column_count(port));
         i++)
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

void seq_columns_describe(const SeqColumns *columns, SeqParser *parser, SeqRow names) {
  for (int32_t port = 0, count = 0; port < parser->port_count; port++) {
    const int32_t *places = places_of(columns, port, &count);
    char *text = parser->traits.wheres[port].text, *end = text + sizeof(SeqWhere) - 1;
    for (int32_t i = 0; i < count && text < end; i++) {
      int32_t place = places[i];
      const char *comma = i ? ", " : "";
      SeqText name = place >= 0 && place < names.count ? seq_text_trim(names.fields[place]) : seq_text("");
      size_t room = (size_t)(end - text) + 1;
      if (place < 0)
        text +=
            snprintf(text, room, "%sthe time's %s", comma, seq_calendar_names[FIRST_CALENDAR_PLACE - place]);
      else if (columns->name_count && place >= columns->run)
        text +=
            snprintf(text, room, place == columns->run ? "%scolumn %d and on" : "%scolumn %d from the end",
                     comma, place == columns->run ? place + 1 : columns->name_count - place);
      else
        text += snprintf(text, room, name.length ? "%scolumn %d `%.*s`" : "%scolumn %d", comma, place + 1,
                         SEQ_EXCERPT(name));
    }
    if (text > end) (void)snprintf(parser->traits.wheres[port].text, sizeof(SeqWhere), "%d columns", count);
  }
}

void seq_columns_mark_read(const SeqColumns *columns, bool *is_read, int32_t count) {
  const int32_t *places = columns->places.data;
  for (size_t i = 0; i < columns->places.length / sizeof *places; i++)
    if (places[i] >= 0 && places[i] < count) is_read[places[i]] = true;
}

// The run's parts follow those of all places.
bool seq_columns_fit(SeqColumns *columns, SeqRow row) {
  size_t count = (columns->places.length / sizeof(int32_t)) + (size_t)row.count;
  return !columns->name_count || seq_bytes_reserve(&columns->parts, count * sizeof(SeqCell));
}

void seq_columns_set_time(SeqColumns *columns, SeqTime time) {
  int32_t numbers[SEQ_CALENDAR_PARTS];
  seq_calendar_numbers(time, numbers);
  for (int32_t part = 0; part < SEQ_CALENDAR_PARTS; part++)
    (void)snprintf(columns->calendar[part], sizeof columns->calendar[part], "%u",
                   (unsigned)numbers[part] % 1000);
}

static SeqText text_at(const SeqColumns *columns, SeqRow row, int32_t place) {
  return place < 0 ? seq_text(columns->calendar[FIRST_CALENDAR_PLACE - place])
                   : seq_columns_field(columns, row, place);
}

SeqCell seq_columns_cell(SeqColumns *columns, int32_t port, SeqRow row) {
  PortColumns own = ((const PortColumns *)columns->ports.data)[port];
  if (own.count == 0 || own.needed > row.count || columns->name_count > row.count) return (SeqCell){0};
  const int32_t *places = (const int32_t *)columns->places.data + own.first;
  SeqCell cell = {.line = row.line,
                  .text = text_at(columns, row, *places),
                  .is_run = columns->name_count && *places == columns->run};
  if (own.count == 1 && !cell.is_run) return cell;
  SeqCell *parts = (SeqCell *)columns->parts.data +
                   (cell.is_run ? columns->places.length / sizeof *places : (size_t)own.first);
  int32_t count = cell.is_run ? row.count - columns->name_count + 1 : own.count;
  for (int32_t i = 0; i < count; i++)
    parts[i] = (SeqCell){.line = row.line,
                         .text = cell.is_run ? row.fields[*places + i] : text_at(columns, row, places[i])};
  cell.parts = parts;
  cell.count = (size_t)count;
  return cell;
}

int32_t seq_row_filled_width(SeqRow row) {
  while (row.count > 0 && seq_text_trim(row.fields[row.count - 1]).length == 0) row.count--;
  return row.count;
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

// A row on the tape is a head, the span of each field, and the text. Each head leads to the group's next row.
#include "formats/groups.h"

enum { NO_ROW = -1 };

typedef struct {
  int64_t next, line_number;
  uint32_t field_count, text_length;
} Head;

typedef struct {
  uint32_t start, length;
} Span;

typedef struct {
  int64_t first, last;
} Chain;

static bool link_row(SeqGroups *groups, SeqText name, int64_t place, SeqError *error) {
  int32_t size = groups->names.size, group = seq_text_normalise(&name, false, &groups->record)
                                                 ? seq_vocabulary_count(&groups->names, name)
                                                 : -1;
  if (group < 0) return seq_out_of_memory(error);
  if (group == size)
    return seq_bytes_append(&groups->chains, &(Chain){place, place}, sizeof(Chain)) ||
           seq_out_of_memory(error);
  Chain *chain = (Chain *)groups->chains.data + group;
  int64_t last = chain->last;
  chain->last = place;
  return seq_tape_write(&groups->rows, last + (int64_t)offsetof(Head, next), &place, sizeof place, error);
}

bool seq_groups_add(SeqGroups *groups, SeqText name, SeqRow row, SeqError *error) {
  SeqTape *tape = &groups->rows;
  SeqText text = row.line->text;
  groups->line.file = row.line->file;
  Head head = {NO_ROW, row.line->number, (uint32_t)row.count, (uint32_t)text.length};
  bool ok = link_row(groups, name, seq_tape_length(tape), error) &&
            seq_tape_append(tape, &head, sizeof head, error);
  for (int32_t i = 0; ok && i < row.count; i++) {
    Span span = {(uint32_t)(row.fields[i].start - text.start), (uint32_t)row.fields[i].length};
    ok = seq_tape_append(tape, &span, sizeof span, error);
  }
  return ok && seq_tape_append(tape, text.start, text.length, error);
}

static bool take_row(SeqGroups *groups, Chain *chain, SeqRow *row, SeqError *error) {
  Head head;
  if (!seq_tape_read(&groups->rows, chain->first, &head, sizeof head, error)) return false;
  size_t span_bytes = head.field_count * sizeof(Span), length = span_bytes + head.text_length;
  groups->record.length = 0;
  if (!seq_bytes_reserve(&groups->record, length + 1) ||
      !seq_bytes_reserve(&groups->fields, head.field_count * sizeof(SeqText)))
    return seq_out_of_memory(error);
  const Span *spans = groups->record.data;
  char *text = (char *)groups->record.data + span_bytes;
  if (!seq_tape_read(&groups->rows, chain->first + (int64_t)sizeof head, groups->record.data, length, error))
    return false;
  text[head.text_length] = '\0';
  SeqText *fields = groups->fields.data;
  for (uint32_t i = 0; i < head.field_count; i++)
    fields[i] = (SeqText){text + spans[i].start, spans[i].length};
  groups->line.number = head.line_number;
  groups->line.text = (SeqText){text, head.text_length};
  *row = (SeqRow){&groups->line, fields, (int32_t)head.field_count};
  chain->first = head.next;
  return true;
}

SeqRead seq_groups_next(SeqGroups *groups, SeqText *name, SeqRow *row, SeqError *error) {
  if (groups->current == groups->names.size) return SEQ_READ_END;
  *name = seq_vocabulary_spelling(&groups->names, groups->current);
  Chain *chain = (Chain *)groups->chains.data + groups->current;
  if (chain->first != NO_ROW) return take_row(groups, chain, row, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
  groups->current++;
  return SEQ_READ_ONE;
}

void seq_groups_release(SeqGroups *groups) {
  seq_vocabulary_release(&groups->names);
  seq_tape_release(&groups->rows);
  seq_bytes_release(&groups->chains);
  seq_bytes_release(&groups->record);
  seq_bytes_release(&groups->fields);
}

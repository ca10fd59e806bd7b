// Rows gather in memory, a few megabytes at a time. Then each group's go to the spool side by side, as a
// chunk that starts with the span of the group's chunk before. So the spool is only appended to, and is read
// a chunk and not a row at a time.
#include "formats/groups.h"

#include <stdalign.h>
#include <stdlib.h>

enum { RECENT_BYTES = 1 << 22, NO_ROW = -1 };

typedef struct {
  uint32_t start, length;
} Field;

// The text follows the fields.
typedef struct {
  int64_t next; // of its group, among the recent rows
  int64_t line_number;
  SeqTime time;
  uint32_t field_count, text_length;
  Field fields[];
} GroupRow;

typedef struct {
  SeqSpan last_chunk;
  int64_t first_recent, last_recent;
  int64_t last_instant;
  bool has_rows, rises, falls; // from some row to the next
} Chain;

static size_t row_bytes(const GroupRow *row) {
  size_t length = sizeof *row + (row->field_count * sizeof(Field)) + row->text_length + 1;
  return (length + alignof(GroupRow) - 1) / alignof(GroupRow) * alignof(GroupRow);
}

static GroupRow *row_at(const SeqBytes *rows, int64_t offset) {
  return (GroupRow *)((char *)rows->data + offset);
}

static Chain *chain_of(const SeqGroups *groups, int32_t group) {
  return (Chain *)groups->chains.data + group;
}

static bool write_chunk(SeqGroups *groups, Chain *chain, SeqError *error) {
  int64_t start = seq_spool_length(&groups->chunks);
  if (!seq_spool_append(&groups->chunks, &chain->last_chunk, sizeof chain->last_chunk, error)) return false;
  while (chain->first_recent != NO_ROW) {
    const GroupRow *row = row_at(&groups->recent, chain->first_recent);
    if (!seq_spool_append(&groups->chunks, row, row_bytes(row), error)) return false;
    chain->first_recent = row->next;
  }
  chain->last_chunk = (SeqSpan){start, seq_spool_length(&groups->chunks) - start};
  return true;
}

static bool write_recent(SeqGroups *groups, SeqError *error) {
  const int32_t *touched = groups->touched.data;
  for (size_t i = 0; i < groups->touched.length / sizeof *touched; i++)
    if (!write_chunk(groups, chain_of(groups, touched[i]), error)) return false;
  groups->recent.length = groups->touched.length = 0;
  return true;
}

// -1 when memory runs out. Most rows are of the same group as the one before.
static int32_t find_group(SeqGroups *groups, SeqText name) {
  int32_t size = groups->names.size;
  if (size > 0 && seq_text_equal(name, seq_vocabulary_spelling(&groups->names, groups->latest)))
    return groups->latest;
  int32_t group = seq_text_normalise(&name, SEQ_KEEP_CASE, &groups->name)
                      ? seq_vocabulary_count(&groups->names, name)
                      : -1;
  Chain chain = {.first_recent = NO_ROW};
  if (group < 0 || (group == size && !seq_bytes_append(&groups->chains, &chain, sizeof chain))) return -1;
  return groups->latest = group;
}

// These two are false when memory runs out.
static bool link_next_row(SeqGroups *groups, int32_t group) {
  Chain *chain = chain_of(groups, group);
  int64_t place = (int64_t)groups->recent.length;
  bool is_first = chain->first_recent == NO_ROW;
  *(is_first ? &chain->first_recent : &row_at(&groups->recent, chain->last_recent)->next) = place;
  chain->last_recent = place;
  return !is_first || seq_bytes_append(&groups->touched, &group, sizeof group);
}

static bool keep_row(SeqBytes *rows, SeqRow row, SeqTime time) {
  SeqText text = row.line->text;
  GroupRow head = {NO_ROW, row.line->number, time, (uint32_t)row.count, (uint32_t)text.length};
  size_t length = row_bytes(&head);
  if (!seq_bytes_reserve(rows, length)) return false;
  GroupRow *kept = memset(row_at(rows, (int64_t)rows->length), 0, length);
  *kept = head;
  for (int32_t i = 0; i < row.count; i++)
    kept->fields[i] = (Field){(uint32_t)(row.fields[i].start - text.start), (uint32_t)row.fields[i].length};
  memcpy(kept->fields + row.count, text.start, text.length);
  rows->length += length;
  return true;
}

bool seq_groups_add(SeqGroups *groups, SeqText name, SeqRow row, SeqTime time, SeqError *error) {
  groups->line.file = row.line->file;
  groups->line.is_in_memory = row.line->is_in_memory;
  int32_t group = find_group(groups, name);
  if (group < 0 || !link_next_row(groups, group) || !keep_row(&groups->recent, row, time))
    return seq_out_of_memory(error);
  Chain *chain = chain_of(groups, group);
  int64_t rise = seq_instant(time) - chain->last_instant;
  if (chain->has_rows) {
    chain->rises |= rise >= 0;
    chain->falls |= rise < 0;
    groups->is_unsorted |= chain->falls;
    groups->is_shuffled |= chain->rises && chain->falls;
    if (groups->row_count == groups->names.size || llabs(rise) < groups->least_gap)
      groups->least_gap = llabs(rise);
    if (llabs(rise) > groups->largest_gap) groups->largest_gap = llabs(rise);
  }
  chain->has_rows = true;
  chain->last_instant = seq_instant(time);
  groups->row_count++;
  return groups->recent.length < RECENT_BYTES || write_recent(groups, error);
}

static bool list_chunks(SeqGroups *groups, const Chain *chain, SeqError *error) {
  groups->unread.length = 0;
  for (SeqSpan span = chain->last_chunk; span.count > 0;) {
    if (!seq_bytes_append(&groups->unread, &span, sizeof span)) return seq_out_of_memory(error);
    if (!seq_spool_read(&groups->chunks, span.first, &span, sizeof span, error)) return false;
  }
  return true;
}

static bool read_chunk(SeqGroups *groups, SeqError *error) {
  groups->unread.length -= sizeof(SeqSpan);
  SeqSpan span = ((const SeqSpan *)groups->unread.data)[groups->unread.length / sizeof span];
  groups->chunk_offset = sizeof span;
  groups->chunk.length = 0;
  if (!seq_bytes_reserve(&groups->chunk, (size_t)span.count)) return seq_out_of_memory(error);
  groups->chunk.length = (size_t)span.count;
  return seq_spool_read(&groups->chunks, span.first, groups->chunk.data, groups->chunk.length, error);
}

// Sorting

typedef struct {
  int64_t instant;
  SeqSpan bytes; // in the spool
} SortKey;

static int compare_keys(const void *left, const void *right) {
  const SortKey *a = left, *b = right;
  if (a->instant != b->instant) return a->instant < b->instant ? -1 : 1;
  return (a->bytes.first > b->bytes.first) - (a->bytes.first < b->bytes.first);
}

static bool list_keys(SeqGroups *groups, const Chain *chain, SeqBytes *keys, SeqError *error) {
  keys->length = 0;
  if (!list_chunks(groups, chain, error)) return false;
  while (groups->unread.length > 0) {
    int64_t start =
        ((const SeqSpan *)groups->unread.data)[(groups->unread.length / sizeof(SeqSpan)) - 1].first;
    if (!read_chunk(groups, error)) return false;
    for (SortKey key; groups->chunk_offset < groups->chunk.length;
         groups->chunk_offset += (size_t)key.bytes.count) {
      const GroupRow *row = row_at(&groups->chunk, (int64_t)groups->chunk_offset);
      key =
          (SortKey){seq_instant(row->time), {start + (int64_t)groups->chunk_offset, (int64_t)row_bytes(row)}};
      if (!seq_bytes_append(keys, &key, sizeof key)) return seq_out_of_memory(error);
    }
  }
  return true;
}

// Adds the rows again, in order, to a chain that starts afresh. Only their keys need fit in memory.
static bool sort_group(SeqGroups *groups, int32_t group, SeqBytes *keys, SeqError *error) {
  Chain *chain = chain_of(groups, group);
  if (!list_keys(groups, chain, keys, error)) return false;
  size_t count = keys->length / sizeof(SortKey);
  if (count > 0) qsort(keys->data, count, sizeof(SortKey), compare_keys);
  *chain = (Chain){.first_recent = NO_ROW};
  SeqBytes *recent = &groups->recent;
  for (size_t i = 0; i < count; i++) {
    SeqSpan bytes = ((const SortKey *)keys->data)[i].bytes;
    if (!link_next_row(groups, group) || !seq_bytes_reserve(recent, (size_t)bytes.count))
      return seq_out_of_memory(error);
    GroupRow *row = row_at(recent, (int64_t)recent->length);
    if (!seq_spool_read(&groups->chunks, bytes.first, row, (size_t)bytes.count, error)) return false;
    row->next = NO_ROW;
    recent->length += (size_t)bytes.count;
    if (recent->length >= RECENT_BYTES && !write_recent(groups, error)) return false;
  }
  return true;
}

bool seq_groups_sort(SeqGroups *groups, SeqError *error) {
  SeqBytes keys = {0};
  bool ok = write_recent(groups, error);
  for (int32_t group = 0; ok && group < groups->names.size; group++)
    ok = !(chain_of(groups, group)->rises && chain_of(groups, group)->falls) ||
         sort_group(groups, group, &keys, error);
  seq_bytes_release(&keys);
  return ok;
}

// Reading

// A group that came newest first needs no sorting: it is read from its end.
static bool list_backwards(SeqGroups *groups, SeqError *error) {
  groups->starts.length = 0;
  for (size_t at = groups->chunk_offset; at < groups->chunk.length;
       at += row_bytes(row_at(&groups->chunk, (int64_t)at)))
    if (!seq_bytes_append(&groups->starts, &at, sizeof at)) return seq_out_of_memory(error);
  return true;
}

static void reverse_chunks(SeqGroups *groups) {
  SeqSpan *spans = groups->unread.data;
  for (size_t low = 0, high = groups->unread.length / sizeof *spans; low + 1 < high; low++) {
    SeqSpan span = spans[--high];
    spans[high] = spans[low];
    spans[low] = span;
  }
}

static bool take_row(SeqGroups *groups, bool wants_fields, SeqRow *row, SeqTime *time, SeqError *error) {
  size_t start = groups->chunk_offset;
  if (groups->starts.length > 0) {
    groups->starts.length -= sizeof start;
    start = ((const size_t *)groups->starts.data)[groups->starts.length / sizeof start];
  }
  const GroupRow *kept = row_at(&groups->chunk, (int64_t)start);
  groups->chunk_offset += row_bytes(kept);
  uint32_t count = wants_fields ? kept->field_count : 0;
  if (!seq_bytes_reserve(&groups->fields, count * sizeof(SeqText))) return seq_out_of_memory(error);
  const char *text = (const char *)(kept->fields + kept->field_count);
  SeqText *fields = groups->fields.data;
  for (uint32_t i = 0; i < count; i++)
    fields[i] = (SeqText){text + kept->fields[i].start, kept->fields[i].length};
  groups->line.number = kept->line_number;
  groups->line.text = (SeqText){text, kept->text_length};
  *row = (SeqRow){&groups->line, fields, (int32_t)count};
  *time = kept->time;
  return true;
}

SeqRead seq_groups_next(SeqGroups *groups, bool wants_fields, SeqText *name, SeqRow *row, SeqTime *time,
                        SeqError *error) {
  if (groups->current == groups->names.size) return SEQ_READ_END;
  *name = seq_vocabulary_spelling(&groups->names, groups->current);
  bool goes_back = chain_of(groups, groups->current)->falls;
  if (!groups->has_listed) {
    if (!write_recent(groups, error) || !list_chunks(groups, chain_of(groups, groups->current), error))
      return SEQ_READ_FAILED;
    if (goes_back) reverse_chunks(groups);
    groups->chunk_offset = groups->chunk.length = groups->starts.length = 0;
    groups->has_listed = true;
  }
  if (groups->chunk_offset == groups->chunk.length) {
    if (groups->unread.length == 0) {
      groups->current++;
      groups->has_listed = false;
      return SEQ_READ_ONE;
    }
    if (!read_chunk(groups, error) || (goes_back && !list_backwards(groups, error))) return SEQ_READ_FAILED;
  }
  return take_row(groups, wants_fields, row, time, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
}

void seq_groups_rewind(SeqGroups *groups) {
  groups->current = 0;
  groups->has_listed = false;
}

void seq_groups_release(SeqGroups *groups) {
  seq_vocabulary_release(&groups->names);
  seq_spool_release(&groups->chunks);
  seq_bytes_release(&groups->chains);
  seq_bytes_release(&groups->recent);
  seq_bytes_release(&groups->touched);
  seq_bytes_release(&groups->unread);
  seq_bytes_release(&groups->chunk);
  seq_bytes_release(&groups->starts);
  seq_bytes_release(&groups->name);
  seq_bytes_release(&groups->fields);
}

// A file may have millions of lines, so it is read once, and only the numbers that are kept are converted.
// A word may hold spaces, so a line is divided from its end.
#include "data/vectors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// Fields
//
// Only ASCII's spaces divide them, as in the programs that write these files.

static SeqText without_last_spaces(SeqText text) {
  while (text.length > 0 && seq_is_space(text.start[text.length - 1])) text.length--;
  return text;
}

// Leaves no space at the end of *rest, which must have none before.
static SeqText take_last_field(SeqText *rest) {
  size_t first = rest->length;
  while (first > 0 && !seq_is_space(rest->start[first - 1])) first--;
  SeqText field = {rest->start + first, rest->length - first};
  *rest = without_last_spaces((SeqText){rest->start, first});
  return field;
}

// A space or a line's end follows the field.
static bool parse_number(SeqText field, float *number) {
  char *end = NULL;
  *number = strtof(field.start, &end);
  return field.length > 0 && end == field.start + field.length;
}

static bool is_whole(SeqText field) {
  return field.length > 0 && seq_text_count_digits(field) == field.length;
}

// Those at its end. The first field is a word, whatever it looks like.
static int64_t count_numbers(SeqText text) {
  int64_t count = 0;
  for (float number = 0; parse_number(take_last_field(&text), &number) && text.length > 0;) count++;
  return count;
}

// Lines

// Passes over blank lines. A line that is not UTF-8 is given too, as word2vec cuts long words anywhere.
static SeqRead next_line(SeqVectors *vectors, SeqError *error) {
  SeqLine *line = &vectors->line;
  do {
    line->text = (SeqText){0};
    SeqRead read = seq_lines_next(vectors->lines, true, line, error);
    if (read != SEQ_READ_ONE && !line->text.start) return read;
    line->text = without_last_spaces(line->text);
  } while (line->text.length == 0);
  return SEQ_READ_ONE;
}

static bool wrong_count(const SeqVectors *vectors, SeqError *error) {
  int64_t count = count_numbers(vectors->line.text);
  return seq_fail_at(error, &vectors->line, NULL,
                     "this line has %" PRId64 " number%s after its word, but the vectors have %" PRId64,
                     count, seq_plural(count), vectors->width);
}

static bool divide_line(SeqVectors *vectors, SeqError *error) {
  SeqText text = vectors->line.text, word = text, field = {0};
  for (int64_t i = 0; i < vectors->width && word.length > 0; i++) field = take_last_field(&word);
  // Some files have a vector for a space.
  if (word.length == 0 && (!seq_is_space(*text.start) || count_numbers(text) + 1 < vectors->width))
    return wrong_count(vectors, error);
  vectors->word = word;
  vectors->numbers = (SeqText){field.start, (size_t)(text.start + text.length - field.start)};
  // `Windows 7` is a word where the vector's numbers are not whole. Otherwise that is one number too many.
  SeqText ending = take_last_field(&word);
  float number = 0;
  return word.length == 0 || !parse_number(ending, &number) || (is_whole(ending) && !is_whole(field)) ||
         wrong_count(vectors, error);
}

static bool parse_row(const SeqVectors *vectors, float *row, SeqError *error) {
  SeqText rest = vectors->numbers;
  for (int64_t i = vectors->width - 1; i >= 0; i--) {
    SeqText field = take_last_field(&rest);
    if (parse_number(field, &row[i]) && isfinite(row[i])) continue;
    if (seq_text_find_flaw(field)) return seq_fail_at(error, &vectors->line, NULL, "this line is not text");
    return seq_fail_at(error, &vectors->line, field.start, "a vector needs finite numbers, found `%.*s`",
                       SEQ_EXCERPT(field));
  }
  return true;
}

// The beginning

static bool starts_with(SeqText text, const char *start) {
  return text.length >= strlen(start) && memcmp(text.start, start, strlen(start)) == 0;
}

static bool check_is_text(const SeqLine *line, SeqError *error) {
  const char *kind =
      starts_with(line->text, "\xBA\x16\x4F\x2F") ? "a binary model of fastText; give its text, the .vec file"
      : starts_with(line->text, "PK\3\4")         ? "a zip archive; unpack it, and give one of its files"
      : starts_with(line->text, "\xFF\xFE") || starts_with(line->text, "\xFE\xFF")
          ? "UTF-16; save it as UTF-8"
      : seq_text_holds(line->text, '\0') ? "neither a safetensors file nor word vectors as text"
                                         : NULL;
  return !kind || seq_fail(error, SEQ_BAD_DATA, "%s is %s", line->file, kind);
}

static bool take_header(SeqVectors *vectors) {
  SeqText count = vectors->line.text, width = take_last_field(&count);
  if (!is_whole(count) || !is_whole(width)) return false;
  vectors->promised_count = strtoll(count.start, NULL, 10);
  vectors->width = strtoll(width.start, NULL, 10);
  return true;
}

// It has the same header and words as the text, with raw floats after each. Their first byte may be a line
// feed.
static bool is_binary_word2vec(SeqText line) {
  const char *space = memchr(line.start, ' ', line.length);
  for (const char *at = space; space && at < line.start + line.length; at++)
    if ((*at < ' ' && *at != '\t') || *at > '~') return true;
  return !space;
}

static bool need_line(SeqVectors *vectors, const char *path, SeqError *error) {
  SeqRead read = next_line(vectors, error);
  return read == SEQ_READ_ONE ||
         (read == SEQ_READ_END && seq_fail(error, SEQ_BAD_DATA, "%s holds no vectors", path));
}

bool seq_vectors_open(SeqVectors *vectors, const char *path, SeqError *error) {
  const SeqLine *line = &vectors->line;
  vectors->lines = seq_lines_open(path, NULL, false, error);
  if (!vectors->lines || !need_line(vectors, path, error) || !check_is_text(line, error)) return false;
  if (!take_header(vectors)) {
    vectors->width = count_numbers(line->text);
    return vectors->width > 0 ||
           seq_fail_at(error, line, NULL,
                       "this is not a word and its numbers with spaces between, and the file is no "
                       "safetensors file either");
  }
  if (!need_line(vectors, path, error)) return false;
  if (count_numbers(line->text) < vectors->width && is_binary_word2vec(line->text))
    return seq_fail(error, SEQ_BAD_DATA,
                    "%s is in word2vec's binary form; save it as text, as word2vec does with `-binary 0`",
                    path);
  return true;
}

// The rest

static bool can_be_token(const SeqPort *port, SeqText word) {
  return port->kind == SEQ_PORT_CHARS ? seq_text_character_count(word) == 1
                                      : word.length > 0 && seq_text_trim(word).length == word.length;
}

// What seq_word_index_find may look for.
static bool list_wanted(const SeqPort *port, const SeqVocabulary *known, SeqVocabulary *wanted,
                        SeqBytes *scratch) {
  for (int32_t token = 0; token < known->size; token++) {
    SeqText word = seq_vocabulary_spelling(known, token);
    if (seq_vocabulary_count(wanted, word) < 0) return false;
    if (seq_port_is_text(port) &&
        !(seq_text_normalise(&word, SEQ_LOWER, scratch) && seq_vocabulary_count(wanted, word) >= 0))
      return false;
  }
  return true;
}

static bool keep_vector(SeqVectors *vectors, SeqError *error) {
  size_t row_bytes = (size_t)vectors->width * sizeof(float);
  int32_t entry = 0;
  if (!seq_word_index_add(&vectors->kept, vectors->word, &entry) ||
      !seq_bytes_reserve(&vectors->rows, row_bytes))
    return seq_out_of_memory(error);
  vectors->rows.length = (size_t)vectors->kept.words.size * row_bytes;
  return entry < 0 || parse_row(vectors, (float *)vectors->rows.data + (entry * vectors->width), error);
}

static bool take_line(SeqVectors *vectors, const SeqVocabulary *wanted, int32_t *room, SeqError *error) {
  SeqWordIndex *kept = &vectors->kept;
  if (seq_text_holds(vectors->line.text, '\0'))
    return seq_fail_at(error, &vectors->line, NULL, "found a NUL byte, which no text holds");
  if (!divide_line(vectors, error)) return false;
  vectors->count++;
  SeqText word = vectors->word;
  if (seq_text_find_flaw(word)) {
    if (vectors->garbled_count++ == 0) vectors->first_garbled = vectors->line.number;
    return true;
  }
  if (!seq_text_normalise(&word, kept->casing, &kept->scratch)) return seq_out_of_memory(error);
  if (seq_vocabulary_find(wanted, word) < 0 && seq_vocabulary_find(&kept->words, word) < 0) {
    if (*room == 0 || !can_be_token(kept->port, word)) return true;
    --*room;
  }
  return keep_vector(vectors, error);
}

bool seq_vectors_read(SeqVectors *vectors, const SeqPort *port, const SeqVocabulary *known,
                      int32_t most_others, SeqError *error) {
  vectors->kept = (SeqWordIndex){.port = port, .casing = seq_casing(port, known)};
  SeqVocabulary wanted = {0};
  bool ok = list_wanted(port, known, &wanted, &vectors->kept.scratch) || seq_out_of_memory(error);
  SeqRead read = SEQ_READ_ONE;
  while (ok && read == SEQ_READ_ONE) {
    ok = take_line(vectors, &wanted, &most_others, error);
    if (ok) read = next_line(vectors, error);
  }
  seq_vocabulary_release(&wanted);
  return ok && read == SEQ_READ_END;
}

void seq_vectors_close(SeqVectors *vectors) {
  seq_lines_close(vectors->lines);
  seq_word_index_release(&vectors->kept);
  seq_bytes_release(&vectors->rows);
}

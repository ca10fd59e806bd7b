// Slices of UTF-8 text.
#pragma once

#include "core/bytes.h"

#include <stdint.h>
#include <string.h>

// Borrowed, and not ended by a NUL.
typedef struct {
  const char *start;
  size_t length;
} SeqText;

static inline SeqText seq_text(const char *string) { return (SeqText){string, strlen(string)}; }
static inline SeqText seq_bytes_text(const SeqBytes *bytes) { return (SeqText){bytes->data, bytes->length}; }

static inline bool seq_text_equal(SeqText a, SeqText b) {
  return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool seq_text_holds(SeqText text, char byte) {
  return text.length > 0 && memchr(text.start, byte, text.length);
}

// Those that it starts with.
static inline size_t seq_text_count_digits(SeqText text) {
  size_t count = 0;
  while (count < text.length && text.start[count] >= '0' && text.start[count] <= '9') count++;
  return count;
}

// UTF-8's bytes sort as its code points do.
static inline int seq_text_compare(SeqText a, SeqText b) {
  size_t shared = a.length < b.length ? a.length : b.length;
  int order = shared ? memcmp(a.start, b.start, shared) : 0;
  return order ? order : (a.length > b.length) - (a.length < b.length);
}

// ASCII's own. Trimming and splitting take all of Unicode's spaces.
static inline bool seq_is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

SeqText seq_text_trim(SeqText text);

// Each of these cuts a piece from the front of *rest, and is false once there is none.
bool seq_text_take_word(SeqText *rest, SeqText *word);
bool seq_text_take_character(SeqText *rest, SeqText *character);
// Pieces between separators may be empty, so text without a separator is one piece, even if empty.
bool seq_text_take_until(SeqText *rest, char separator, SeqText *piece);

// Reads the first character of a text that is not empty. Returns its length, or 0 if it is not valid.
size_t seq_text_decode(SeqText text, int32_t *code);
size_t seq_text_character_count(SeqText text);
// The first byte that is NUL or starts no valid character, or NULL.
const char *seq_text_find_flaw(SeqText text);

// Whether `path` is `owner`, or names something within it.
static inline bool seq_path_is_under(const char *path, SeqText owner) {
  return strncmp(path, owner.start, owner.length) == 0 &&
         (path[owner.length] == '\0' || path[owner.length] == '.');
}

// The arguments for a "%.*s" that quotes text in a message, cut short if it is long.
#define SEQ_EXCERPT(text) seq_text_excerpt_length(text), (text).start
int seq_text_excerpt_length(SeqText text);

// The ending that makes a noun agree with `count`.
static inline const char *seq_plural(int64_t count) { return count == 1 ? "" : "s"; }

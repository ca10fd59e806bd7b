// After the magic, the version and its length, a header is a Python dictionary:
//   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#include "formats/npy_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = sizeof MAGIC - 1, PREAMBLE_BYTES = MAGIC_BYTES + 2 + 4 };

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\r\n"); }

// What follows a key and its colon, or "".
static const char *value_of(const char *dictionary, const char *key) {
  const char *at = strstr(dictionary, key);
  if (!at || !*(at += strlen(key))) return "";
  at = skip_spaces(at + 1);
  return *at == ':' ? skip_spaces(at + 1) : "";
}

static bool read_type(const char *text, SeqNpyHeader *header) {
  if (!*text || !strchr("'\"", *text) || !text[1] || !strchr("<>|=", text[1]) || !text[2]) return false;
  char *end = NULL;
  long bytes = strtol(text + 3, &end, 10);
  header->is_big_endian = text[1] == '>';
  header->kind = text[2];
  header->item_bytes = (int32_t)bytes;
  if (*end != *text || (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)) return false;
  return header->kind == 'f'   ? bytes > 1
         : header->kind == 'b' ? bytes == 1
                               : strchr("iu", header->kind) != NULL;
}

// The rank may come out above the most, with only the first sizes kept.
static bool read_shape(const char *text, SeqNpyHeader *header) {
  if (*text != '(') return false;
  for (text = skip_spaces(text + 1); *text != ')'; header->rank++) {
    char *end = NULL;
    int64_t size = strtoll(text, &end, 10);
    if (end == text || size < 0) return false;
    if (header->rank < SEQ_NPY_MAX_RANK) header->shape[header->rank] = size;
    text = skip_spaces(end + (*end == 'L')); // Python 2's long
    if (*text == ',') text = skip_spaces(text + 1);
  }
  return true;
}

static bool read_dictionary(const char *text, const char *name, SeqNpyHeader *header, SeqError *error) {
  const char *type = value_of(text, "descr"), *order = value_of(text, "fortran_order");
  header->is_column_major = strncmp(order, "True", 4) == 0;
  if (!*type || !(header->is_column_major || strncmp(order, "False", 5) == 0) ||
      !read_shape(value_of(text, "shape"), header))
    return seq_fail(error, SEQ_BAD_DATA, "%s is damaged: its header does not describe an array", name);
  if (!read_type(type, header))
    return seq_fail(error, SEQ_BAD_DATA,
                    "%s holds neither floats, integers nor booleans; save numbers as "
                    "array.astype(\"float32\"), and text as lines of a text file",
                    name);
  return header->rank <= SEQ_NPY_MAX_RANK ||
         seq_fail(error, SEQ_BAD_DATA, "%s has %d axes, and the most are [examples, positions, N]", name,
                  header->rank);
}

static bool check_length(const SeqSpool *file, const char *name, const SeqNpyHeader *header,
                         SeqError *error) {
  int64_t wanted = header->item_bytes, found = seq_spool_length(file) - header->data_start;
  for (int32_t axis = 0; axis < header->rank; axis++)
    if (__builtin_mul_overflow(wanted, header->shape[axis], &wanted)) wanted = INT64_MAX;
  if (found < wanted)
    return seq_fail(error, SEQ_BAD_DATA,
                    "%s is truncated: its shape %s needs %" PRId64 " bytes of numbers, and it has %" PRId64,
                    name, seq_npy_spell_shape(header).text, wanted, found);
  return found == wanted ||
         seq_fail(error, SEQ_BAD_DATA,
                  "%s goes on for %" PRId64 " bytes after its array of shape %s; save one array "
                  "to a file",
                  name, found - wanted, seq_npy_spell_shape(header).text);
}

bool seq_npy_read_header(SeqSpool *file, const char *name, SeqNpyHeader *header, SeqError *error) {
  unsigned char start[PREAMBLE_BYTES] = {0};
  int64_t length = seq_spool_length(file);
  size_t start_bytes = length < PREAMBLE_BYTES ? (size_t)length : PREAMBLE_BYTES;
  if (!seq_spool_read(file, 0, start, start_bytes, error)) return false;
  if (length == 0 || memcmp(start, MAGIC, start_bytes < MAGIC_BYTES ? start_bytes : MAGIC_BYTES) != 0)
    return seq_fail(error, SEQ_BAD_DATA, "%s is not a .npy file%s", name,
                    memcmp(start, "PK", 2) == 0 ? ", but an archive; unzip a .npz to get its arrays" : "");
  int version = start[MAGIC_BYTES], size_bytes = version == 1 ? 2 : 4;
  int64_t size = 0, first = MAGIC_BYTES + 2 + size_bytes;
  for (int i = size_bytes - 1; i >= 0; i--) size = size << 8 | start[MAGIC_BYTES + 2 + i];
  if (length >= PREAMBLE_BYTES && (version < 1 || version > 3))
    return seq_fail(error, SEQ_BAD_DATA, "%s has version %d of the .npy format, and 1 to 3 are known", name,
                    version);
  if (size > SEQ_NPY_MAX_HEADER_BYTES)
    return seq_fail(error, SEQ_BAD_DATA, "%s has a header of %" PRId64 " bytes, and the limit is %d", name,
                    size, SEQ_NPY_MAX_HEADER_BYTES);
  if (first + size > length)
    return seq_fail(error, SEQ_BAD_DATA, "%s is truncated: it ends in its header", name);

  *header = (SeqNpyHeader){.data_start = first + size};
  char *text = calloc((size_t)size + 1, 1);
  if (!text) return seq_out_of_memory(error);
  bool ok =
      seq_spool_read(file, first, text, (size_t)size, error) && read_dictionary(text, name, header, error);
  free(text);
  return ok && check_length(file, name, header, error);
}

SeqNpyShape seq_npy_spell_shape(const SeqNpyHeader *header) {
  SeqNpyShape shape = {"("};
  size_t length = 1;
  for (int32_t axis = 0; axis < header->rank; axis++)
    length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64,
                               axis ? ", " : "", header->shape[axis]);
  (void)snprintf(shape.text + length, sizeof shape.text - length, header->rank == 1 ? ",)" : ")");
  return shape;
}

void seq_npy_format_header(const SeqNpyHeader *header, char bytes[SEQ_NPY_WRITTEN_HEADER_BYTES]) {
  enum { FIRST = MAGIC_BYTES + 4, SIZE = SEQ_NPY_WRITTEN_HEADER_BYTES - FIRST };
  char dictionary[2 * SIZE];
  (void)snprintf(dictionary, sizeof dictionary, "{'descr': '<f4', 'fortran_order': False, 'shape': %s, }",
                 seq_npy_spell_shape(header).text);
  (void)snprintf(bytes, SEQ_NPY_WRITTEN_HEADER_BYTES, MAGIC "\1%c%c%c%-*.*s", 0, SIZE, 0, SIZE - 1, SIZE - 1,
                 dictionary);
  bytes[SEQ_NPY_WRITTEN_HEADER_BYTES - 1] = '\n';
}

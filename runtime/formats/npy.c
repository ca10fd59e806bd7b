// NumPy's .npy: an array for one port, which is read as [examples, positions, components].
#include "formats/format.h"
#include "formats/npy_header.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXAMPLES, POSITIONS, COMPONENTS, AXES };

// In a column-major file, neighbouring examples' numbers lie side by side, so many are read together.
enum { BLOCK_BYTES = 1 << 24 };

typedef struct {
  SeqSpool spool;
  SeqLine place;
  SeqNpyHeader header;
  int64_t sizes[AXES];
  int64_t example, position; // the next
  bool holds_labels;
  SeqBytes numbers; // as floats, or for labels spelt out with a space after each
  SeqBytes block;   // of the examples from `block_first`, as the file orders them
  int64_t block_first, block_count;
} NpyFile;

static void close_file(void *state) {
  NpyFile *file = state;
  seq_spool_release(&file->spool);
  seq_bytes_release(&file->numbers);
  seq_bytes_release(&file->block);
  free(file);
}

// An axis of one component may be left out, and then that of the examples if there is one example.
static bool fit_shape(NpyFile *file, const SeqPort *port) {
  const int64_t *shape = file->header.shape;
  int32_t rank = file->header.rank, most = port->axis >= 0 ? 3 : 2;
  bool has_components = rank > 0 && shape[rank - 1] == port->width && (rank > 1 || port->width > 1);
  if (file->holds_labels && rank < most) has_components = false;
  if (rank == 0 || rank > most || (!has_components && port->width > 1)) return false;
  rank -= has_components;
  if (rank == most || (port->kind == SEQ_PORT_SERIES && (rank == 0 || (rank == 2 && !has_components))))
    return false;
  file->sizes[COMPONENTS] = port->width;
  file->sizes[POSITIONS] = port->axis >= 0 ? shape[--rank] : 1;
  file->sizes[EXAMPLES] = rank ? shape[0] : 1;
  return true;
}

static bool check_shape(SeqParser *parser, NpyFile *file, const SeqPort *port, SeqError *error) {
  const char *name = file->place.file;
  if (seq_port_is_text(port))
    return seq_fail(error, SEQ_BAD_DATA, "%s holds numbers, but `%s` is text", name, port->name);
  if (!fit_shape(file, port))
    return port->axis < 0
               ? seq_fail(error, SEQ_BAD_DATA, "%s has the shape %s, but `%s` needs (examples, %d)", name,
                          seq_npy_spell_shape(&file->header).text, port->name, port->width)
               : seq_fail(error, SEQ_BAD_DATA,
                          "%s has the shape %s, but `%s` needs (examples, positions, %d), or "
                          "(positions, %d) for one sequence",
                          name, seq_npy_spell_shape(&file->header).text, port->name, port->width,
                          port->width);
  if (file->sizes[POSITIONS] > SEQ_MAX_POSITIONS)
    return seq_fail(error, SEQ_BAD_DATA, "%s has sequences of %" PRId64 " positions, and the limit is %d",
                    name, file->sizes[POSITIONS], SEQ_MAX_POSITIONS);
  if (file->sizes[POSITIONS] == 0)
    return seq_fail(error, SEQ_BAD_DATA, "%s holds no numbers: its shape is %s", name,
                    seq_npy_spell_shape(&file->header).text);
  parser->traits.is_one_sequence |= port->axis >= 0 && file->header.rank < 3 && file->sizes[EXAMPLES] == 1;
  return true;
}

static void *open_file(SeqParser *parser, int32_t port, const char *path, int64_t *example_count,
                       SeqError *error) {
  NpyFile *file = calloc(1, sizeof *file);
  if (!file) {
    seq_out_of_memory(error);
    return NULL;
  }
  file->place.file = seq_file_name(path);
  file->holds_labels = seq_port_has_tokens(&parser->model->ports[port]);
  bool ok = seq_spool_open(&file->spool, path, error) &&
            seq_npy_read_header(&file->spool, file->place.file, &file->header, error) &&
            check_shape(parser, file, &parser->model->ports[port], error);
  *example_count = file->sizes[EXAMPLES];
  if (ok) return file;
  close_file(file);
  return NULL;
}

static double from_half(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31);
  double fraction = (double)(bits & 1023);
  double size = exponent == 0   ? ldexp(fraction, -24)
                : exponent < 31 ? ldexp(fraction + 1024, exponent - 25)
                : fraction == 0 ? INFINITY
                                : NAN;
  return bits >> 15 ? -size : size;
}

// A signed integer is widened.
static uint64_t item_bits(const SeqNpyHeader *header, const unsigned char *bytes) {
  int size = header->item_bytes;
  uint64_t bits = 0, sign = header->kind == 'i' ? (uint64_t)1 << ((8 * size - 1) & 63) : 0;
  for (int i = 0; i < size; i++) bits = bits << 8 | bytes[header->is_big_endian ? i : size - 1 - i];
  return (bits ^ sign) - sign;
}

static double decode(const SeqNpyHeader *header, uint64_t bits) {
  int size = header->item_bytes;
  if (header->kind == 'i') return (double)(int64_t)bits;
  if (header->kind != 'f') return (double)bits;
  if (size == 2) return from_half(bits);
  union {
    uint64_t wide_bits;
    double wide;
    uint32_t narrow_bits;
    float narrow;
  } number = {0};
  if (size == 4)
    number.narrow_bits = (uint32_t)bits;
  else
    number.wide_bits = bits;
  return size == 4 ? number.narrow : number.wide;
}

// With all of an integer's digits, which a float would round. Adding 0 makes -0 into 0.
static bool add_label(NpyFile *file, uint64_t bits) {
  const SeqNpyHeader *header = &file->header;
  char text[32];
  int length = header->kind == 'f'   ? snprintf(text, sizeof text, "%.*g ", header->item_bytes == 8 ? 16 : 9,
                                                decode(header, bits) + 0.0)
               : header->kind == 'i' ? snprintf(text, sizeof text, "%" PRId64 " ", (int64_t)bits)
                                     : snprintf(text, sizeof text, "%" PRIu64 " ", bits);
  return seq_bytes_append(&file->numbers, text, (size_t)length);
}

static bool read_items(NpyFile *file, int64_t first, int64_t count, void *into, SeqError *error) {
  return seq_spool_read(&file->spool, file->header.data_start + (first * file->header.item_bytes), into,
                        (size_t)(count * file->header.item_bytes), error);
}

// Fills the block with some positions of the next example, and if that is all of them, of those after it.
static bool read_columns(NpyFile *file, int64_t count, SeqError *error) {
  const int64_t *sizes = file->sizes;
  int64_t item = file->header.item_bytes, example_bytes = count * sizes[COMPONENTS] * item;
  int64_t left = sizes[EXAMPLES] - file->example;
  int64_t together = count == sizes[POSITIONS] ? 1 + (BLOCK_BYTES / example_bytes) : 1;
  file->block_first = file->example;
  file->block_count = together = together < left ? together : left;
  if (!seq_bytes_reserve(&file->block, (size_t)(together * example_bytes))) return seq_out_of_memory(error);
  unsigned char *into = file->block.data;
  for (int64_t component = 0; component < sizes[COMPONENTS]; component++)
    for (int64_t at = file->position; at < file->position + count; at++, into += together * item)
      if (!read_items(file, ((component * sizes[POSITIONS] + at) * sizes[EXAMPLES]) + file->example, together,
                      into, error))
        return false;
  return true;
}

static bool read_block(NpyFile *file, int64_t count, SeqError *error) {
  const int64_t *sizes = file->sizes;
  if (file->header.is_column_major)
    return (count == sizes[POSITIONS] && file->example < file->block_first + file->block_count) ||
           read_columns(file, count, error);
  int64_t items = count * sizes[COMPONENTS];
  if (!seq_bytes_reserve(&file->block, (size_t)(items * file->header.item_bytes)))
    return seq_out_of_memory(error);
  return read_items(file, (file->example * sizes[POSITIONS] + file->position) * sizes[COMPONENTS], items,
                    file->block.data, error);
}

static bool read_numbers(NpyFile *file, int64_t count, SeqError *error) {
  int64_t width = file->sizes[COMPONENTS];
  if (!read_block(file, count, error)) return false;
  if (!seq_bytes_reserve(&file->numbers, (size_t)(count * width) * sizeof(float)))
    return seq_out_of_memory(error);
  file->numbers.length = 0;
  for (int64_t at = 0; at < count; at++)
    for (int64_t component = 0; component < width; component++) {
      int64_t item = file->header.is_column_major
                         ? ((component * count + at) * file->block_count) + file->example - file->block_first
                         : (at * width) + component;
      uint64_t bits =
          item_bits(&file->header, (unsigned char *)file->block.data + (item * file->header.item_bytes));
      double value = decode(&file->header, bits);
      if (!file->holds_labels) ((float *)file->numbers.data)[(at * width) + component] = (float)value;
      if (file->holds_labels && !add_label(file, bits)) return seq_out_of_memory(error);
      if (isfinite((float)value) || (isnan(value) && !file->holds_labels)) continue;
      return seq_fail_at(error, &file->place, NULL,
                         "example %" PRId64 ", position %" PRId64 ", component %" PRId64
                         " (each from 0) is %g, which is not finite as a 32-bit float",
                         file->example, file->position + at, component, value);
    }
  return true;
}

static SeqRead next_part(void *state, SeqCell *cell, SeqError *error) {
  NpyFile *file = state;
  if (file->example == file->sizes[EXAMPLES]) return SEQ_READ_END;
  int64_t count = 1 + (SEQ_PART_VALUES / file->sizes[COMPONENTS]),
          left = file->sizes[POSITIONS] - file->position;
  if (count > left) count = left;
  if (!read_numbers(file, count, error)) return SEQ_READ_FAILED;
  *cell = (SeqCell){.line = &file->place,
                    .numbers = file->numbers.data,
                    .count = (size_t)(count * file->sizes[COMPONENTS])};
  if (file->holds_labels) *cell = (SeqCell){.line = &file->place, .text = seq_bytes_text(&file->numbers)};
  file->position += count;
  if (count < left) return SEQ_READ_PART;
  file->example++;
  file->position = 0;
  return SEQ_READ_ONE;
}

const SeqFormat seq_npy_format = {{"npy"},
                                  .array = &(const SeqArrayFormat){open_file, next_part, close_file}};

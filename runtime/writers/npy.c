// .npy of 32-bit floats, in the shapes that are read. The last axis has quantiles level after level.
#include "formats/npy_header.h"
#include "writers/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "floats are written as they lie in memory");

typedef struct {
  int64_t examples, positions;
} Sizes;

static bool check(const SeqWriter *writer, SeqError *error) {
  const SeqPort *port = seq_only_output(writer);
  if (!seq_writer_check_one_output(writer, error)) return false;
  return seq_port_has_tokens(port) ? seq_cannot_write(writer, error, ".npy holds numbers, but `%s` is `%s`",
                                                      port->name, seq_port_kind_name(port->kind))
                                   : seq_writer_check_seeks(writer, error);
}

static bool write_header(const SeqWriter *writer, Sizes sizes, SeqError *error) {
  const SeqPort *port = seq_only_output(writer);
  SeqNpyHeader header = {0};
  if (port->axis < 0 || !writer->traits->is_one_sequence || writer->source.cut.segment || sizes.examples != 1)
    header.shape[header.rank++] = sizes.examples;
  if (port->axis >= 0) header.shape[header.rank++] = sizes.positions;
  header.shape[header.rank++] = (int64_t)seq_shown_width(port);
  char bytes[SEQ_NPY_WRITTEN_HEADER_BYTES];
  seq_npy_format_header(&header, bytes);
  return (fseeko(writer->stream, 0, SEEK_SET) == 0 && fwrite(bytes, sizeof bytes, 1, writer->stream) == 1) ||
         seq_cannot_write(writer, error, "%s", strerror(errno));
}

static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if (!writer->state && !write_header(writer, (Sizes){0}, error)) return false;
  if (!writer->state && !(writer->state = calloc(1, sizeof(Sizes)))) return seq_out_of_memory(error);
  fwrite(seq_shown_numbers(answer->hypothesis), seq_shown_width(seq_only_output(writer)) * sizeof(float),
         (size_t)answer->hypothesis->output.length, writer->stream);
  if (answer->goes_on) return true;
  Sizes *sizes = writer->state;
  int64_t positions = writer->position + answer->hypothesis->output.length;
  if (sizes->examples++ == 0) sizes->positions = positions;
  return positions == sizes->positions ||
         seq_cannot_write(writer, error,
                          "an array's examples have one length, but the first has %" PRId64
                          " position%s and example %" PRId64 " has %" PRId64
                          "; .csv and .jsonl take any lengths",
                          sizes->positions, seq_plural(sizes->positions), writer->example + 1, positions);
}

static bool finish(SeqWriter *writer, SeqError *error) {
  return write_header(writer, writer->state ? *(Sizes *)writer->state : (Sizes){0}, error);
}

const SeqOutputFormat seq_npy_output = {&seq_npy_format, .check = check, .add = add, .finish = finish,
                                        .free_state = free};

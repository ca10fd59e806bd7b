#include "writers/writer.h"

#include <fcntl.h>

const SeqOutputFormat *seq_output_format(const SeqFormat *format) {
  static const SeqOutputFormat *const formats[] = {&seq_csv_output, &seq_conllu_output, &seq_npy_output,
                                                   &seq_wav_output};
  for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++)
    if (formats[i]->read_as == format) return formats[i];
  return NULL;
}

bool seq_writer_check(const SeqWriter *writer, SeqError *error) {
  return !writer->format->check || writer->format->check(writer, error);
}

bool seq_writer_check_seeks(const SeqWriter *writer, SeqError *error) {
  return (ftello(writer->stream) == 0 && !(fcntl(fileno(writer->stream), F_GETFL) & O_APPEND)) ||
         seq_cannot_write(writer, error, ".%s needs a file of its own, since its header is written last",
                          writer->format->read_as->names[0]);
}

bool seq_writer_check_one_output(const SeqWriter *writer, SeqError *error) {
  const SeqModel *model = writer->vocabularies->model;
  const SeqPort *outputs = model->ports + model->input_count;
  return seq_output_count(model) == 1 ||
         seq_cannot_write(writer, error,
                          ".%s holds one output, and `%s` comes with `%s`; .csv and .jsonl hold several",
                          writer->format->read_as->names[0], outputs[0].name, outputs[1].name);
}

bool seq_writer_add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  const SeqOutputFormat *format = writer->format;
  if (answer ? !format->add(writer, answer, error) : format->add_blank && !format->add_blank(writer, error))
    return false;
  bool goes_on = answer && answer->goes_on;
  writer->position = goes_on ? writer->position + answer->hypothesis->output.length : 0;
  writer->example += !goes_on;
  return true;
}

bool seq_writer_finish(SeqWriter *writer, SeqError *error) {
  return !writer->format->finish || writer->format->finish(writer, error);
}

void seq_writer_release(SeqWriter *writer) {
  if (writer->state) writer->format->free_state(writer->state);
  writer->state = NULL;
}

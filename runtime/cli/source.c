#include "cli/source.h"

#include "cli/print.h"

static int32_t if_by_flag(const OptionValue *value) { return value->origin == BY_FLAG ? value->count : 0; }

SeqCutRequest chosen_cut(const Options *options) {
  return (SeqCutRequest){
      .is_whole = options->whole.origin,
      .given = {if_by_flag(&options->segment), if_by_flag(&options->stride), if_by_flag(&options->horizon)},
      .fallback = {options->segment.count, options->stride.count, options->horizon.count}};
}

SeqCut training_cut(const Options *options, const SeqVocabularies *vocabularies) {
  return seq_cut_choose(chosen_cut(options), vocabularies->cut);
}

SeqCut prediction_cut(const Options *options, const SeqVocabularies *vocabularies) {
  SeqCut cut = training_cut(options, vocabularies);
  const SeqModel *model = options->model;
  if (cut.horizon) return cut;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (model->ports[port].axis < 0 || seq_port_is_generated(model, port)) return cut;
  if (options->segment.origin != BY_FLAG && options->stride.origin != BY_FLAG) return (SeqCut){0};
  cut.stride = if_by_flag(&options->stride);
  return cut;
}

bool check_latest(const Options *options, const SeqVocabularies *vocabularies, SeqError *error) {
  return !options->latest.origin || prediction_cut(options, vocabularies).horizon ||
         seq_fail(error, SEQ_BAD_REQUEST, "--latest is for forecasts, and there is no --horizon");
}

// The file by which messages call the data.
static const char *main_path(const SeqModel *model, const OptionValue *file) {
  const char *path = file->text;
  for (int32_t port = 0; file->is_by_port && port < model->port_count; port++) {
    if (!file->each[port] || seq_is_given_value(&model->ports[port], file->each[port])) continue;
    if (file->each[port] == file->text) return file->text;
    path = file->each[port];
  }
  return path;
}

SeqSource data_source(const Options *options, const OptionValue *file, SeqCut cut) {
  SeqHeader header = SEQ_HEADER_DETECT;
  if (options->header.origin) header = SEQ_HEADER_PRESENT;
  if (options->no_header.origin) header = SEQ_HEADER_ABSENT;
  bool is_ungrouped = options->group.origin && strcmp(options->group.text, "none") == 0;
  if (!cut.stride) cut.stride = cut.segment;
  const SeqMemoryData *memory = file == &options->data    ? options->host->data
                                : file == &options->valid ? options->host->valid
                                                          : NULL;
  return (SeqSource){.path = main_path(options->model, file),
                     .memory = memory,
                     .port_paths = file->is_by_port ? file->each : NULL,
                     .format = options->format.format,
                     .encoding = options->encoding.text,
                     .group = is_ungrouped ? NULL : options->group.text,
                     .is_ungrouped = is_ungrouped,
                     .columns = options->columns.text,
                     .time = options->time.text,
                     .date_order = (SeqDateOrder)options->dates.choice,
                     .rows = (SeqRowRole)options->rows.choice,
                     .as_read = options->as_read.origin,
                     .is_latest = options->latest.origin,
                     .separator = (char)options->separator.choice,
                     .header = header,
                     .ignored_lines = {options->ignore_lines.whole, options->ignore_lines.count},
                     .quoting = (SeqQuoting)options->quotes.choice,
                     .decimal_mark = (SeqDecimalMark)options->decimal.choice,
                     .cut = cut,
                     .warn = print_warning,
                     .has_sibling = options->valid.origin,
                     .keeps_case = options->replace_unk.origin &&
                                   !options->model->ports[options->model->lead].lowercase};
}

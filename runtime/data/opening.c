#include "data/opening.h"

#include "seq/sharing.h"

// An array is one port's, and a forecast's output is cut from its input.
static bool give_to_one_port(SeqParser *parser, const char **paths, SeqError *error) {
  const SeqModel *model = parser->model;
  SeqSource *source = &parser->source;
  if (parser->port_count > 1 && !(model->port_count == 2 && source->cut.horizon))
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "%s holds the numbers of one port; give each its own file, as --data %s=FILE --data %s=FILE",
        seq_file_name(source->path), model->ports[0].name, model->ports[1].name);
  for (int32_t port = 0; port == 0 || port < parser->port_count; port++) paths[port] = source->path;
  source->port_paths = paths;
  return true;
}

// A name with no suffix, as standard input and a shell's `<(...)` have, means text.
bool seq_choose_format(SeqParser *parser, const char **paths, SeqError *error) {
  const SeqFormat **format = &parser->format;
  const SeqSource *source = &parser->source;
  SeqText suffix = seq_suffix_of(source->path);
  *format = source->port_paths ? &seq_aligned_format
            : source->format   ? source->format
            : suffix.length    ? seq_format_named(suffix)
                               : &seq_tsv_format;
  // Files of fastText and CoNLL are often named for their use, as `.train` is.
  parser->has_unknown_suffix = !*format;
  if (!*format && (source->group || source->separator)) return seq_refuse_suffix(source->path, error);
  if (!*format) *format = &seq_tsv_format;
  // These flags say that a .txt or a pipe may have any separator.
  if (*format == &seq_tsv_format && !source->format && (source->group || source->separator))
    *format = &seq_csv_format;
  bool has_time = source->time && !seq_text_is_name(seq_text(source->time), "none");
  if ((source->group || has_time) && *format != &seq_csv_format && *format != &seq_tsv_format)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s names a column of CSV or TSV, and %s is not read as either",
                    source->group ? "group" : "time", seq_file_name(source->path));
  if (!(*format)->array) return true;
  *format = &seq_aligned_format;
  return give_to_one_port(parser, paths, error);
}

bool seq_check_column_counts(const SeqParser *parser, SeqError *error) {
  for (const SeqPort *port = parser->ports; port < parser->ports + parser->port_count; port++)
    if (!seq_port_has_tokens(port) && seq_column_count(port) > 1 && port->from_count != port->width)
      return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has %d numbers from %d columns, so it needs --horizon %d",
                      port->name, port->width, port->from_count, port->width / port->from_count);
  return true;
}

// Such an output is the last of the input's rows, which any model can copy.
bool seq_check_target(const SeqModel *model, const SeqSource *source, SeqError *error) {
  const SeqPort *output = &model->ports[seq_output_port(model)];
  int32_t past = seq_past_of_output(model->ports, model->port_count);
  if (past < 0 || output->axis >= 0 || source->cut.horizon || source->port_paths || source->as_read ||
      seq_port_is_text(&model->ports[past]))
    return true;
  return seq_fail(
      error, SEQ_BAD_DATA,
      "`%s` reads the same column as `%s`, so the model would be given its answer; to forecast the rows that "
      "follow, set `segment` and `horizon` in the `train` block, or pass --segment N --horizon %d. If it is "
      "meant, pass --as-read",
      output->name, model->ports[past].name, output->width / seq_column_count(output));
}

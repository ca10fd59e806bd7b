#include "data/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_BYTES = 56, SHOWN_TOKENS = 64 };

static void print_where(FILE *stream, const SeqModel *model, const SeqPort *port, const SeqWhere *where) {
  if (port->is_nested) {
    fprintf(stream, "the words of `%s`", model->ports[port->parent].name);
    return;
  }
  fputs(where->text, stream);
  for (int32_t i = 0; !*where->text && i < seq_column_count(port) && i < 4; i++)
    fprintf(stream, "%s`%s`", i ? ", " : "", seq_column_name(port, i));
  if (!*where->text && seq_column_count(port) > 4) fputs(" and others", stream);
}

// Bars part pieces and a nested port's words, and semicolons part positions.
static void print_values(FILE *stream, const SeqVocabularies *vocabularies, int32_t index,
                         const SeqExample *example) {
  const SeqPort *port = &vocabularies->model->ports[index];
  SeqField field = example->fields[index];
  const SeqField *pieces = seq_pieces_under(vocabularies->model, example, index);
  long start = ftell(stream);
  int64_t at = 0, count = (int64_t)field.length * port->width;
  for (; at < count && ftell(stream) - start < SHOWN_BYTES; at++) {
    if (seq_is_later_piece(pieces, (int32_t)(at / port->width))) continue;
    if (at > 0 && port->kind != SEQ_PORT_CHARS)
      fputs(port->kind == SEQ_PORT_PIECES              ? "|"
            : port->width > 1 && at % port->width == 0 ? "; "
                                                       : " ",
            stream);
    SeqText spelling = seq_port_has_tokens(port)
                           ? seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, index), field.tokens[at])
                           : seq_text("");
    if (!port->is_cut_by_word && !seq_is_known(&field, (size_t)at))
      fputc('?', stream);
    else if (port->is_nested && field.tokens[at] == SEQ_END_TOKEN)
      fputs(at + 1 < count ? "|" : "", stream);
    else if (seq_text_holds(spelling, '\n'))
      fputs("\\n", stream);
    else if (seq_port_has_tokens(port))
      fprintf(stream, "%.*s", SEQ_EXCERPT(spelling));
    else
      fprintf(stream, "%.4g", field.numbers[at]);
  }
  if (at < count) fputs(" ...", stream);
}

static void print_port(FILE *stream, const SeqCorpus *corpus, int32_t index, const SeqExample *example,
                       int64_t missing_count, int32_t sample_rate) {
  const SeqPort *port = &corpus->model->ports[index];
  if (missing_count) fprintf(stream, ", %" PRId64 " missing", missing_count);
  if (port->standardize) fputs(", standardised", stream);
  fputs(": ", stream);
  print_values(stream, corpus->vocabularies, index, example);
  int64_t length = seq_corpus_length(corpus, index);
  if (port->is_nested) length -= seq_corpus_length(corpus, port->parent);
  if (seq_lies_along_pieces(corpus->model->ports, index))
    fputs(" (one for each word)", stream);
  else if (sample_rate)
    fprintf(stream, " (%" PRId64 " position%s at %d Hz)", length, seq_plural(length), sample_rate);
  else if (port->axis >= 0)
    fprintf(stream, " (%" PRId64 " position%s)", length, seq_plural(length));
  if (port->kind == SEQ_PORT_LABEL) fprintf(stream, " (one of %d)", corpus->vocabularies->sizes[index]);
  fputc('\n', stream);
}

static void print_time(FILE *stream, const SeqTraits *traits) {
  const SeqStep *step = &traits->facts.step;
  fprintf(stream, "  The rows follow `%s`%s", traits->time_name,
          traits->is_reordered ? ", and were put in its order" : "");
  if (!seq_step_is_usual(step)) {
    fputs(". They have no usual step, so all are neighbours\n", stream);
    return;
  }
  fprintf(stream, ". The step is %s", seq_spell_step(step, traits->time_style).text);
  if (step->has_closed)
    fprintf(stream, ", and rows are neighbours across gaps that recur%s",
            step->has_holidays ? ", such as weekends, and across holidays" : "");
  if (traits->skipped_count)
    fprintf(stream, ". %" PRId64 " skipped %s", traits->skipped_count,
            traits->skipped_count == 1 ? "step is a missing position" : "steps are missing positions");
  if (traits->early_count)
    fprintf(stream,
            ". Rows that come far sooner, of which there are %" PRId64 ", count as a step all the same",
            traits->early_count);
  fputc('\n', stream);
}

char *seq_summarise_reading(SeqCorpus *corpus, const SeqTraits *traits, const int64_t *missing_counts,
                            SeqError *error) {
  const SeqModel *model = corpus->model;
  SeqDataset first = {.model = model};
  char *text = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&text, &length);
  // A stream is one example, and may be vast.
  bool ok =
      (stream || seq_out_of_memory(error)) &&
      seq_corpus_fetch(corpus, 0, model->ports[model->lead].axis >= 0 ? &(SeqSpan){0, SHOWN_TOKENS} : NULL,
                       &first, error);
  int widest = 0;
  for (int32_t port = 0; port < model->port_count; port++)
    if ((int)strlen(model->ports[port].name) > widest) widest = (int)strlen(model->ports[port].name);
  for (int32_t port = 0; ok && port < model->port_count; port++) {
    fprintf(stream, "  %-*s  from ", widest, model->ports[port].name);
    print_where(stream, model, &model->ports[port], &traits->wheres[port]);
    print_port(stream, corpus, port, seq_dataset_examples(&first), missing_counts[port],
               traits->sample_rates[port]);
  }
  if (ok && traits->facts.has_step) print_time(stream, traits);
  if (ok && traits->is_in_file_order)
    fputs("  No column of dates was found, so the rows are in the file's order\n", stream);
  if (stream && fclose(stream) != 0 && ok) ok = seq_out_of_memory(error);
  seq_dataset_release(&first);
  if (!ok) free(text);
  return ok ? text : NULL;
}

#include "data/checks.h"

#include "common/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  LEAST_EXAMPLES = 20,
  MOST_COMPARED = 500, // examples, with the first
  NAME_BYTES = 32,
  NAME_WORDS = 3,
  RARE = 50,
};

#define IF_MEANT ". If it is meant, pass --as-read"

typedef struct {
  SeqCorpus *corpus;
  const SeqVocabularies *vocabularies;
  const char *file;
  SeqDataset first; // examples
  SeqBytes text;
} Check;

static bool check_lengths(const Check *check, SeqError *error) {
  SeqCorpus *corpus = check->corpus;
  const SeqModel *model = corpus->model;
  int32_t first = seq_first_sequence(model);
  if (first < 0 || seq_is_continuous(model)) return true;
  for (int32_t example = 0; example < corpus->count; example++) {
    if (!seq_corpus_look_up(corpus, example, error)) return false;
    for (int32_t port = 0; port < model->port_count; port++)
      if (seq_port_has_rows(&model->ports[port]) && !model->ports[port].is_cut_by_word &&
          seq_corpus_length(corpus, port) != 1)
        return true;
  }
  return seq_fail(
      error, SEQ_BAD_DATA,
      "every sequence in %s has one position, so the model has no order to learn; if each row is a position, "
      "%s" IF_MEANT,
      check->file,
      model->ports[first].kind == SEQ_PORT_SERIES
          ? "save the rows as a table, or pass --rows positions"
          : "end each sentence with a blank line, or name the column that tells them apart with --group. If "
            "the ports have each other's fields, name those with --columns");
}

// As when the text and the label have changed places.
static bool check_labels(const Check *check, int32_t output, SeqError *error) {
  SeqCorpus *corpus = check->corpus;
  const SeqModel *model = corpus->model;
  int32_t distinct = 0;
  if (model->ports[output].kind != SEQ_PORT_LABEL) return true;
  int32_t size = seq_vocabulary_of(check->vocabularies, output)->size;
  if (10 * (int64_t)size <= 9 * (int64_t)corpus->count) return true;
  bool *is_seen = calloc((size_t)size, sizeof *is_seen), ok = is_seen || seq_out_of_memory(error);
  for (int32_t example = 0, token = 0; ok && example < corpus->count; example++) {
    ok = seq_corpus_look_up(corpus, example, error) &&
         seq_spool_read(&corpus->tracks[output], corpus->spans[output].first, &token, sizeof token, error);
    if (token < 0) continue; // it is missing
    distinct += ok && !is_seen[token];
    if (ok) is_seen[token] = true;
  }
  free(is_seen);
  char example[256] = "";
  if (seq_count_placed(model, model->port_count) == 2)
    (void)snprintf(example, sizeof example, ", as in --columns %.99s,%.99s",
                   seq_column_name(&model->ports[seq_placed_port(model, 1)], 0),
                   seq_column_name(&model->ports[seq_placed_port(model, 0)], 0));
  return ok &&
         (10 * (int64_t)distinct <= 9 * (int64_t)corpus->count ||
          seq_fail(
              error, SEQ_BAD_DATA,
              "`%s` has %d different labels in the %d examples of %s, so it may be reading the wrong column; "
              "name the right one with `from:`, or a file's fields with --columns%s" IF_MEANT,
              model->ports[output].name, distinct, corpus->count, check->file, example));
}

// A header of other names

// Text that is not yet cut into pieces is a token for each byte.
static bool spell(Check *check, int32_t port, SeqField field) {
  check->text.length = 0;
  if (check->corpus->model->ports[port].kind != SEQ_PORT_PIECES || check->vocabularies->settled)
    return seq_vocabularies_spell(check->vocabularies, port, field.tokens, field.length, &check->text);
  for (int32_t at = 0; at < field.length; at++)
    if (!seq_bytes_append(&check->text, &(char){(char)(field.tokens[at] - SEQ_END_TOKEN - 1)}, 1))
      return false;
  return true;
}

static bool is_name(SeqText text) {
  text = seq_text_trim(text);
  size_t spaces = 0;
  for (size_t i = 0; i < text.length; i++) {
    unsigned char byte = (unsigned char)text.start[i];
    spaces += byte == ' ';
    if (byte < 0x80 && !isalnum(byte) && !strchr(" _-#", byte)) return false;
  }
  return text.length > 1 && text.length <= NAME_BYTES && spaces < NAME_WORDS &&
         !isdigit((unsigned char)*text.start);
}

// Of a word a line, the first row is only the first position.
static SeqField first_row(const Check *check, int32_t example, int32_t port, bool is_by_word) {
  SeqField field = seq_dataset_examples(&check->first)[example].fields[port];
  int32_t end = 1;
  while (check->corpus->model->ports[port].is_cut_by_word && end < field.length && field.is_later[end]) end++;
  if (is_by_word && field.length > end) field.length = end;
  return field;
}

static bool has_only_names(Check *check, int32_t example, bool is_by_word) {
  for (int32_t port = 0; port < check->corpus->model->port_count; port++) {
    if (check->corpus->model->ports[port].is_nested) continue;
    SeqField field = first_row(check, example, port, is_by_word);
    if (!seq_port_has_tokens(&check->corpus->model->ports[port]) || field.length > 2 * NAME_BYTES ||
        (seq_may_lack_labels(check->corpus->model, port) && field.length > 0 && !seq_is_known(&field, 0)) ||
        !spell(check, port, field) || !is_name(seq_bytes_text(&check->text)))
      return false;
  }
  return true;
}

// Whether no token of the field comes anywhere else.
static bool is_unique(const Check *check, int32_t port, SeqField field) {
  for (int32_t at = 0; at < field.length; at++)
    if (field.tokens[at] < 0 ||
        seq_vocabulary_uses(seq_vocabulary_of(check->vocabularies, port), field.tokens[at]) > 1)
      return false;
  return field.length > 0;
}

// The first row is nothing but names, and stands out: by an output that no other row has, where those of
// others recur, or else by being the only such row.
static bool looks_like_header(Check *check, int32_t output, bool is_by_word) {
  const SeqModel *model = check->corpus->model;
  int32_t others = check->first.count - 1, unique_count = 0, named_count = 0;
  SeqPortKind kind = model->ports[output].kind;
  if (model->port_count < 2 || !has_only_names(check, 0, is_by_word)) return false;
  bool has_counts = !check->vocabularies->settled && kind != SEQ_PORT_CHARS && kind != SEQ_PORT_PIECES;
  for (int32_t example = 1; example <= others; example++) {
    unique_count += has_counts && is_unique(check, output, first_row(check, example, output, is_by_word));
    named_count += has_only_names(check, example, is_by_word);
  }
  if (has_counts && unique_count * RARE <= others &&
      is_unique(check, output, first_row(check, 0, output, is_by_word)))
    return true;
  return seq_port_is_text(&model->ports[output]) && !is_by_word && named_count == 0;
}

static bool check_first_row(Check *check, bool is_by_word, SeqError *error) {
  for (int32_t example = 0; example < check->corpus->count && example < MOST_COMPARED; example++)
    if (!seq_corpus_fetch(check->corpus, example, NULL, &check->first, error)) return false;
  const SeqModel *model = check->corpus->model;
  int32_t output = model->input_count;
  while (output < model->port_count && !looks_like_header(check, output, is_by_word)) output++;
  if (output == model->port_count) return true;
  if (!spell(check, output, first_row(check, 0, output, is_by_word))) return seq_out_of_memory(error);
  return seq_fail(
      error, SEQ_BAD_DATA,
      "the first row of %s, with `%.*s` for `%s`, looks like a header of other names; pass --header if it is "
      "one, and --no-header or --as-read if it is an example",
      check->file, SEQ_EXCERPT(seq_text_trim(seq_bytes_text(&check->text))), model->ports[output].name);
}

static bool holds_only_tokens(const SeqModel *model) {
  return !seq_has_numbers(model, model->port_count) && !seq_is_continuous(model);
}

bool seq_check_reading(SeqCorpus *corpus, const SeqVocabularies *vocabularies, const SeqSource *source,
                       const SeqTraits *traits, SeqError *error) {
  if (source->as_read || corpus->count < LEAST_EXAMPLES) return true;
  Check check = {corpus, vocabularies, seq_file_name(source->path), .first.model = corpus->model};
  bool ok = true;
  for (int32_t port = corpus->model->input_count; ok && port < corpus->model->port_count; port++)
    ok = check_labels(&check, port, error);
  ok = ok &&
       (!traits->may_have_header || !holds_only_tokens(corpus->model) ||
        check_first_row(&check, traits->facts.is_conll, error)) &&
       check_lengths(&check, error);
  seq_dataset_release(&check.first);
  seq_bytes_release(&check.text);
  return ok;
}

// Tokens that the program names

// A suggestion borrows its candidates, so they are copied, each with a NUL.
static bool refuse_spelling(const SeqVocabularies *vocabularies, SeqSpelling spelling, const char *file,
                            SeqError *error) {
  const SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, spelling.port);
  SeqBytes names = {0};
  bool ok = true;
  for (int32_t token = 0; ok && token < vocabulary->size; token++) {
    SeqText name = seq_vocabulary_spelling(vocabulary, token);
    ok = seq_bytes_append(&names, name.start, name.length) && seq_bytes_append(&names, "", 1);
  }
  Suggestion nearest = {.wanted = spelling.text};
  for (size_t at = 0; ok && at < names.length; at += strlen((char *)names.data + at) + 1)
    suggestion_offer(&nearest, (char *)names.data + at);
  if (ok)
    seq_error_set(error, SEQ_BAD_DATA,
                  "the program compares `%s` with \"%.200s\", but %s has no such token%s%s%.200s%s",
                  vocabularies->model->ports[spelling.port].name, spelling.text, file,
                  vocabulary->merged ? " that `min_count` and `max_size` keep" : "",
                  nearest.best ? "; did you mean \"" : "", nearest.best ? nearest.best : "",
                  nearest.best ? "\"?" : "");
  seq_bytes_release(&names);
  return !ok && seq_out_of_memory(error);
}

bool seq_check_spellings(const SeqVocabularies *vocabularies, const char *file, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t i = 0; i < model->spelling_count; i++)
    if (vocabularies->sizes[model->port_count + i] == SEQ_NO_SUCH_TOKEN)
      return refuse_spelling(vocabularies, model->spellings[i], file, error);
  return true;
}

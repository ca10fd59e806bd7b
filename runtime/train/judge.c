#include "train/judge.h"

#include "train/overlap.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  const SeqDataset *data;
  int32_t port;
  SeqBytes *outputs; // [examples], as text
  SeqTokenizer tokenizer;
  bool has_spaces; // between the words of its references
} DecodedCorpus;

static SeqText reference_of(const DecodedCorpus *decoded, int32_t example) {
  SeqText text = seq_dataset_texts(decoded->data, example)[decoded->port];
  // A segment may have been cut at a space.
  return decoded->data->model->ports[decoded->port].axis == decoded->port ? seq_text_trim(text) : text;
}

static bool is_wholly_missing(const DecodedCorpus *decoded, int32_t example) {
  const SeqField *field = &seq_dataset_examples(decoded->data)[example].fields[decoded->port];
  return field->missing && reference_of(decoded, example).length == 0 && seq_count_new_labels(field) == 0;
}

// An output of its reference's length, without the positions at which the data has nothing.
static bool spell_beside(const SeqVocabularies *vocabularies, int32_t port, SeqField output,
                         const SeqField *reference, SeqBytes *text) {
  bool ok = seq_bytes_reserve(text, 0);
  for (size_t at = 0; ok && at < (size_t)output.length; at++)
    if (seq_is_known(reference, at) || seq_new_label(reference, at) >= 0)
      ok = seq_spell_token(&vocabularies->model->ports[port],
                           seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, port), output.tokens[at]),
                           text->length == 0, text);
  return ok;
}

// A reference has lost its outer spaces and is NFC, and `pieces` have one space between words. So an output
// can match only if it is read likewise.
static bool read_as_reference(const SeqVocabularies *vocabularies, int32_t index, SeqBytes *output) {
  const SeqPort *port = &vocabularies->model->ports[index];
  if (port->axis != index || (port->kind != SEQ_PORT_CHARS && port->kind != SEQ_PORT_PIECES)) return true;
  SeqBytes scratch = {0}, read = {0};
  SeqText text = seq_text_trim(seq_bytes_text(output));
  bool ok = seq_bytes_reserve(&read, 0) &&
            seq_text_normalise(&text, seq_casing(port, seq_vocabulary_of(vocabularies, index)), &scratch);
  if (port->kind == SEQ_PORT_CHARS) ok = ok && seq_bytes_append(&read, text.start, text.length);
  for (SeqText word; ok && port->kind == SEQ_PORT_PIECES && seq_text_take_word(&text, &word);)
    ok = seq_bytes_append(&read, " ", read.length > 0) && seq_bytes_append(&read, word.start, word.length);
  seq_bytes_release(&scratch);
  seq_bytes_release(output);
  *output = read;
  return ok;
}

static SeqTokenizer choose_tokenizer(const DecodedCorpus *decoded) {
  SeqScripts scripts = {0};
  for (int32_t i = 0; i < decoded->data->count; i++) seq_scripts_add(&scripts, reference_of(decoded, i));
  return seq_scripts_tokenizer(scripts);
}

// Edits

// Characters, or else words.
static bool split(const DecodedCorpus *decoded, SeqText text, SeqBytes *tokens) {
  SeqPortKind kind = decoded->data->model->ports[decoded->port].kind;
  bool by_character = kind == SEQ_PORT_CHARS || (kind == SEQ_PORT_PIECES && !decoded->has_spaces);
  for (SeqText token; (by_character ? seq_text_take_character : seq_text_take_word)(&text, &token);)
    if (!seq_bytes_append(tokens, &token, sizeof token)) return false;
  return true;
}

// Levenshtein's distance, with `row` as room for `b_count` + 1.
static size_t edit_distance(const SeqText *a, size_t a_count, const SeqText *b, size_t b_count, size_t *row) {
  for (size_t j = 0; j <= b_count; j++) row[j] = j;
  for (size_t i = 0; i < a_count; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b_count; j++) {
      size_t replaced = diagonal + !seq_text_equal(a[i], b[j]),
             moved = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
      diagonal = row[j + 1];
      row[j + 1] = replaced < moved ? replaced : moved;
    }
  }
  return row[b_count];
}

static bool is_space(const SeqVocabulary *vocabulary, int32_t token) {
  return seq_text_trim(seq_vocabulary_spelling(vocabulary, token)).length == 0;
}

int64_t seq_count_edits(const SeqVocabulary *vocabulary, SeqField found, SeqField wanted) {
  while (found.length > 0 && is_space(vocabulary, found.tokens[found.length - 1])) found.length--;
  for (; found.length > 0 && is_space(vocabulary, *found.tokens); found.length--) found.tokens++;
  size_t count = (size_t)found.length, total = count + (size_t)wanted.length;
  SeqText *tokens = calloc(total + 1, sizeof *tokens);
  size_t *row = calloc(total + 1, sizeof *row);
  for (size_t i = 0; tokens && i < total; i++)
    tokens[i] =
        (SeqText){(const char *)(i < count ? &found.tokens[i] : &wanted.tokens[i - count]), sizeof(int32_t)};
  int64_t edits =
      tokens && row ? (int64_t)edit_distance(tokens, count, tokens + count, total - count, row) : -1;
  free(tokens);
  free(row);
  return edits;
}

typedef struct {
  size_t edits, tokens;
} Distance;

// An output that lies along its input cannot slip, so each position is compared with its own.
static bool find_distance(const DecodedCorpus *decoded, SeqText output, SeqText reference,
                          Distance *distance) {
  SeqBytes found = {0}, wanted = {0};
  bool ok = split(decoded, output, &found) && split(decoded, reference, &wanted);
  size_t count = found.length / sizeof(SeqText), *row = NULL;
  *distance = (Distance){0, wanted.length / sizeof(SeqText)};
  if (ok && count == distance->tokens && !seq_port_is_generated(decoded->data->model, decoded->port)) {
    for (size_t i = 0; i < count; i++)
      distance->edits += !seq_text_equal(((SeqText *)found.data)[i], ((SeqText *)wanted.data)[i]);
  } else if (ok) {
    ok = (row = calloc(distance->tokens + 1, sizeof *row));
    if (ok) distance->edits = edit_distance(found.data, count, wanted.data, distance->tokens, row);
  }
  free(row);
  seq_bytes_release(&found);
  seq_bytes_release(&wanted);
  return ok;
}

// Items

static SeqText input_of(const DecodedCorpus *decoded, int32_t example, int32_t index) {
  const SeqPort *port = &decoded->data->model->ports[index];
  const SeqField *field = &seq_dataset_examples(decoded->data)[example].fields[index];
  if (seq_port_has_tokens(port)) return seq_dataset_texts(decoded->data, example)[index];
  return (SeqText){(const char *)field->numbers, (size_t)field->length * (size_t)port->width * sizeof(float)};
}

static int compare_inputs(const DecodedCorpus *decoded, int32_t a, int32_t b) {
  int order = 0;
  const SeqModel *model = decoded->data->model;
  for (int32_t port = 0; port < model->input_count && order == 0; port++)
    if (!model->ports[port].is_nested)
      order = seq_text_compare(input_of(decoded, a, port), input_of(decoded, b, port));
  return order;
}

static int compare_examples(const void *left, const void *right, void *decoded) {
  int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
  int order = compare_inputs(decoded, a, b);
  return order ? order : a - b;
}

static bool rate_errors(DecodedCorpus *decoded, SeqJudgement *judgement) {
  int32_t count = 0, *order = calloc((size_t)decoded->data->count + 1, sizeof *order);
  if (!order) return false;
  for (int32_t i = 0; i < decoded->data->count; i++)
    if (!is_wholly_missing(decoded, i)) order[count++] = i;
  qsort_r(order, (size_t)count, sizeof *order, compare_examples, decoded);
  double items = 0, wrong = 0, edits = 0, tokens = 0;
  bool ok = true;
  for (int32_t first = 0, next = 0; ok && first < count; first = next) {
    Distance nearest = {SIZE_MAX, 0}, distance;
    for (; ok && next < count && compare_inputs(decoded, order[first], order[next]) == 0; next++) {
      // Each example's output has lost the positions that its own reference lacks.
      bool has_gaps = seq_dataset_examples(decoded->data)[order[next]].fields[decoded->port].missing;
      ok = find_distance(decoded, seq_bytes_text(&decoded->outputs[order[has_gaps ? next : first]]),
                         reference_of(decoded, order[next]), &distance);
      if (distance.edits < nearest.edits) nearest = distance;
    }
    items++;
    wrong += nearest.edits > 0;
    edits += (double)nearest.edits;
    tokens += (double)nearest.tokens;
  }
  judgement->word_error_rate = items > 0 ? wrong / items : NAN;
  judgement->token_error_rate = tokens > 0 ? edits / tokens : NAN;
  free(order);
  return ok;
}

static bool compare_lines(const DecodedCorpus *decoded, SeqJudgement *judgement) {
  SeqOverlap overlap = {.tokenizer = decoded->tokenizer};
  double exact = 0, count = 0;
  for (int32_t i = 0; i < decoded->data->count; i++) {
    if (is_wholly_missing(decoded, i)) continue;
    count++;
    SeqText output = seq_bytes_text(&decoded->outputs[i]);
    exact += seq_text_equal(output, reference_of(decoded, i));
    if (seq_port_is_text(&decoded->data->model->ports[decoded->port]) &&
        !seq_overlap_add(&overlap, output, reference_of(decoded, i)))
      return false;
  }
  judgement->exact = count > 0 ? exact / count : NAN;
  judgement->bleu = seq_bleu(&overlap);
  judgement->chrf = seq_chrf(&overlap);
  judgement->tokenizer = decoded->tokenizer;
  return true;
}

// False when memory runs out.
static bool judge_output(const SeqDecoder *decoder, DecodedCorpus decoded, const SeqFound *found,
                         const SeqTokenizer *tokenizer, SeqJudgement *judgement) {
  const SeqDataset *data = decoded.data;
  bool has_classes = seq_port_has_classes(&data->model->ports[decoded.port]);
  decoded.tokenizer = choose_tokenizer(&decoded);
  decoded.has_spaces = decoded.tokenizer == SEQ_TOKENIZER_13A;
  if (tokenizer) decoded.tokenizer = *tokenizer;
  judgement->classes = (SeqClassCounts){decoder->vocabularies, .port = decoded.port};
  bool ok = (decoded.outputs = calloc((size_t)data->count + 1, sizeof(SeqBytes)));
  for (int32_t i = 0; ok && i < data->count; i++) {
    const SeqExample *example = &seq_dataset_examples(data)[i];
    const SeqHypothesis *answer = seq_answer(data->model, found[i].each, decoded.port);
    const SeqField *wanted = &example->fields[decoded.port];
    judgement->cut_count += answer->is_cut;
    ok = (wanted->missing && wanted->length == answer->output.length
              ? spell_beside(decoder->vocabularies, decoded.port, answer->output, wanted, &decoded.outputs[i])
              : seq_spell_output(decoder, found[i].each, decoded.port, example, seq_dataset_texts(data, i),
                                 &decoded.outputs[i])) &&
         read_as_reference(decoder->vocabularies, decoded.port, &decoded.outputs[i]) &&
         (!has_classes || seq_classes_add(&judgement->classes, *wanted, answer->output));
  }
  ok = ok && compare_lines(&decoded, judgement) && rate_errors(&decoded, judgement);
  judgement->accuracy = has_classes                       ? seq_share_right(&judgement->classes)
                        : judgement->token_error_rate > 1 ? 0
                                                          : 1 - judgement->token_error_rate;
  for (int32_t i = 0; decoded.outputs && i < data->count; i++) seq_bytes_release(&decoded.outputs[i]);
  free(decoded.outputs);
  return ok;
}

bool seq_judge(const SeqDecoder *decoder, SeqCorpus *corpus, const SeqTokenizer *tokenizer,
               uint32_t random_key, SeqJudgements *judgements, SeqError *error) {
  const SeqModel *model = corpus->model;
  SeqDataset data = {.model = model};
  SeqFound *found = calloc((size_t)corpus->count + 1, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  SeqDecoder own = *decoder;
  own.search.takes_length =
      !seq_port_has_tokens(&model->ports[model->lead]); // numbers never end by themselves
  bool ok = seq_corpus_fetch_all(corpus, &data, error) &&
            seq_decode(&own, (SeqBatch){seq_dataset_examples(&data), data.count, random_key}, found, error);
  for (int32_t port = model->input_count; ok && port < model->port_count; port++)
    ok = !seq_port_has_tokens(&model->ports[port]) ||
         judge_output(decoder, (DecodedCorpus){&data, .port = port}, found, tokenizer,
                      &judgements->outputs[port - model->input_count]) ||
         seq_out_of_memory(error);
  for (int32_t i = 0; i < corpus->count; i++) seq_found_release(&found[i]);
  free(found);
  seq_dataset_release(&data);
  return ok;
}

void seq_judgements_release(SeqJudgements *judgements) {
  for (int32_t i = 0; i < SEQ_MAX_LOSSES; i++) seq_classes_release(&judgements->outputs[i].classes);
}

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
  return seq_dataset_texts(decoded->data, example)[decoded->port];
}

static bool is_wholly_missing(const DecodedCorpus *decoded, int32_t example) {
  return seq_dataset_examples(decoded->data)[example].fields[decoded->port].missing &&
         reference_of(decoded, example).length == 0;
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
  for (int32_t port = 0; port < decoded->port && order == 0; port++)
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
      ok = find_distance(decoded, seq_bytes_text(&decoded->outputs[order[first]]),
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
  *judgement = (SeqJudgement){.exact = count > 0 ? exact / count : NAN,
                              .bleu = seq_bleu(&overlap),
                              .chrf = seq_chrf(&overlap),
                              .tokenizer = decoded->tokenizer};
  return true;
}

static bool judge(const SeqDecoder *decoder, const SeqDataset *data, const SeqTokenizer *tokenizer,
                  uint32_t random_key, SeqJudgement *judgement, SeqError *error) {
  DecodedCorpus decoded = {data, seq_output_port(data->model),
                           .outputs = calloc((size_t)data->count + 1, sizeof(SeqBytes))};
  decoded.tokenizer = choose_tokenizer(&decoded);
  decoded.has_spaces = decoded.tokenizer == SEQ_TOKENIZER_13A;
  if (tokenizer) decoded.tokenizer = *tokenizer;
  SeqFound *found = calloc((size_t)data->count + 1, sizeof *found);
  SeqBatch batch = {seq_dataset_examples(data), data->count, random_key};
  bool ok = decoded.outputs && found ? seq_decode(decoder, batch, found, error) : seq_out_of_memory(error);
  int32_t cut_count = 0;
  for (int32_t i = 0; found && i < data->count; i++) {
    cut_count += ok && found[i].each->is_cut;
    const SeqField *wanted = &batch.examples[i].fields[decoded.port];
    ok = ok && ((wanted->missing && wanted->length == found[i].each->output.length
                     ? seq_spell_known(decoder->vocabularies, decoded.port, found[i].each->output.tokens,
                                       wanted, &decoded.outputs[i])
                     : seq_spell_output(decoder, found[i].each, &batch.examples[i],
                                        seq_dataset_texts(data, i), &decoded.outputs[i])) ||
                seq_out_of_memory(error));
    seq_found_release(&found[i]);
  }
  ok = ok &&
       ((compare_lines(&decoded, judgement) && rate_errors(&decoded, judgement)) || seq_out_of_memory(error));
  judgement->cut_count = cut_count;
  for (int32_t i = 0; decoded.outputs && i < data->count; i++) seq_bytes_release(&decoded.outputs[i]);
  free(decoded.outputs);
  free(found);
  return ok;
}

bool seq_judge(const SeqDecoder *decoder, SeqCorpus *corpus, const SeqTokenizer *tokenizer,
               uint32_t random_key, SeqJudgement *judgement, SeqError *error) {
  SeqDataset data = {.model = corpus->model};
  bool ok = seq_corpus_fetch_all(corpus, &data, error) &&
            judge(decoder, &data, tokenizer, random_key, judgement, error);
  seq_dataset_release(&data);
  return ok;
}

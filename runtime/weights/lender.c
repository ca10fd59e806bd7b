// The file gives no program, so the vocabulary that a tensor's side stands for is told from its length.
#include "weights/lender.h"

#include "weights/metadata.h"
#include "weights/sentencepiece.h"
#include "weights/word_index.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#define VOCABULARY_KEY "vocabulary."
#define SIDES_KEY "sides"

// Our shapes

// One member's rows, or the columns: fixed + times * (the size of the vocabulary of `owner`).
typedef struct {
  int64_t fixed, times;
  int32_t owner;   // or -1
  bool has_others; // other vocabularies have a part in it too
} Extent;

static Extent extent_of(const SeqModel *model, const SeqWeight *weight, int side) {
  SeqSize size = weight->shape[side];
  int32_t members = side == 0 ? seq_member_count(weight) : 1;
  Extent extent = {.fixed = size.fixed / members, .owner = -1};
  for (int32_t port = 0; size.per_entry && port < model->port_count; port++) {
    if (!size.per_entry[port]) continue;
    if (extent.owner < 0) extent.owner = model->ports[port].vocabulary;
    if (extent.owner == model->ports[port].vocabulary)
      extent.times += size.per_entry[port] / members;
    else
      extent.has_others = true;
  }
  return extent;
}

int32_t seq_side_owner(const SeqModel *model, const SeqWeight *weight, int side) {
  Extent extent = extent_of(model, weight, side);
  return extent.fixed == 0 && extent.times == 1 && !extent.has_others ? extent.owner : -1;
}

bool seq_side_varies(const SeqModel *model, const SeqWeight *weight, int side) {
  return extent_of(model, weight, side).owner >= 0;
}

__attribute__((format(printf, 2, 3))) static void add_text(SeqShapeText *shape, const char *format, ...) {
  size_t length = strlen(shape->text);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(shape->text + length, sizeof shape->text - length, format, arguments);
  va_end(arguments);
}

SeqShapeText seq_spell_shape(const SeqModel *model, const SeqWeight *weight) {
  SeqShapeText shape = {"["};
  if (weight->stack) add_text(&shape, "%d", weight->stack);
  for (int side = 0; side < weight->rank; side++) {
    Extent extent = extent_of(model, weight, side);
    if (side > 0 || weight->stack) add_text(&shape, ", ");
    if (extent.times > 1) add_text(&shape, "%" PRId64 " * ", extent.times);
    if (extent.owner >= 0) add_text(&shape, "size(%s)", model->ports[extent.owner].name);
    if (extent.has_others) add_text(&shape, " + ...");
    if (extent.fixed) add_text(&shape, "%s%" PRId64, extent.owner >= 0 ? " + " : "", extent.fixed);
  }
  add_text(&shape, "]");
  return shape;
}

static bool has_equal_sizes(const SeqVocabularies *vocabularies) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++)
    for (int32_t other = 0; model->ports[port].vocabulary == port && other < port; other++)
      if (model->ports[other].vocabulary == other && vocabularies->sizes[other] == vocabularies->sizes[port])
        return true;
  return false;
}

bool seq_sides_store(json_t *metadata, const SeqVocabularies *vocabularies) {
  if (!has_equal_sizes(vocabularies)) return true;
  const SeqModel *model = vocabularies->model;
  json_t *sides = json_object();
  bool ok = sides;
  for (const SeqWeight *weight = model->weights; ok && weight < model->weights + model->weight_count;
       weight++) {
    int32_t rows = extent_of(model, weight, 0).owner, columns = extent_of(model, weight, 1).owner;
    ok = (rows < 0 && columns < 0) ||
         json_object_set_new(sides, weight->path,
                             json_pack("[s?s?]", rows < 0 ? NULL : model->ports[rows].name,
                                       columns < 0 ? NULL : model->ports[columns].name)) == 0;
  }
  char *text = ok ? json_dumps(sides, JSON_COMPACT) : NULL;
  ok = text && json_object_set_new(metadata, SIDES_KEY, json_string(text)) == 0;
  free(text);
  json_decref(sides);
  return ok;
}

// Their shapes

// NULL if the file does not have it.
static const char *fact_of(const SeqTensorFile *file, const char *fact, const char *port) {
  const char *text = NULL;
  return seq_find_fact(file, fact, &(SeqPort){.name = port}, &text) ? text : NULL;
}

// A new reference, or NULL.
static json_t *parse(const char *text) { return text ? json_loads(text, 0, NULL) : NULL; }

static const json_t *shape_of(const SeqTensorFile *file, const SeqLoan *loan) {
  return json_object_get(json_object_get(file->tensors, loan->theirs), "shape");
}

static bool misfit(const SeqLoan *loan, const SeqTensorFile *file, const SeqModel *model, const char *reason,
                   SeqError *error) {
  const SeqWeight *weight = &model->weights[loan->weight];
  char theirs[128] = "";
  json_dumpb(shape_of(file, loan), theirs, sizeof theirs - 1, JSON_ENCODE_ANY);
  return seq_fail(error, SEQ_BAD_WEIGHTS, "cannot borrow `%s`: its shape is %s, but `%s` in %s has %s%s",
                  weight->path, seq_spell_shape(model, weight).text, loan->theirs, file->path, theirs,
                  reason);
}

static bool find_source(SeqLoan *loan, int side, const SeqTensorFile *file, const SeqModel *model,
                        SeqError *error) {
  Extent extent = extent_of(model, &model->weights[loan->weight], side);
  if (extent.has_others)
    return misfit(loan, file, model, ", and a size that joins two vocabularies cannot be matched", error);
  json_t *sides = parse(json_string_value(json_object_get(file->metadata, SIDES_KEY)));
  const char *noted = json_string_value(json_array_get(json_object_get(sides, loan->theirs), (size_t)side));
  const char *key = NULL, *found = NULL;
  json_t *value = NULL;
  bool is_doubtful = false;
  json_object_foreach(file->metadata, key, value) {
    if (strncmp(key, VOCABULARY_KEY, strlen(VOCABULARY_KEY)) != 0) continue;
    const char *port = key + strlen(VOCABULARY_KEY), *text = json_string_value(value);
    json_t *entries = !noted || strcmp(noted, port) == 0 ? parse(text) : NULL;
    int64_t size = (int64_t)json_array_size(entries);
    json_decref(entries);
    if (size == 0 || extent.fixed + (extent.times * size) != loan->sides[side].length) continue;
    is_doubtful |= found && strcmp(found, text) != 0;
    if (!found) loan->sides[side].source = port;
    found = text;
  }
  json_decref(sides);
  if (!found) return misfit(loan, file, model, ", which fits none of that file's vocabularies", error);
  return !is_doubtful ||
         seq_fail(error, SEQ_BAD_WEIGHTS,
                  "%s has two vocabularies of one size, and does not say which `%s` has; build its program "
                  "anew, and save it again with `train --from FILE --updates 0`",
                  file->path, loan->theirs);
}

bool seq_loan_agree(SeqLoan *loan, const SeqTensorFile *file, const SeqModel *model, SeqError *error) {
  const SeqWeight *weight = &model->weights[loan->weight];
  const json_t *shape = shape_of(file, loan);
  size_t first = weight->stack ? 1 : 0;
  bool fits = json_is_array(shape) && json_array_size(shape) == first + (size_t)weight->rank &&
              (!first || json_integer_value(json_array_get(shape, 0)) == weight->stack);
  for (int side = 0; side < 2; side++) {
    Extent extent = extent_of(model, weight, side);
    loan->sides[side].port = extent.owner;
    loan->sides[side].length =
        side < weight->rank ? json_integer_value(json_array_get(shape, first + (size_t)side)) : 1;
    fits &= extent.owner >= 0 || loan->sides[side].length == extent.fixed;
  }
  if (!fits) return misfit(loan, file, model, "", error);
  for (int side = 0; side < 2; side++)
    if (loan->sides[side].port >= 0 && !find_source(loan, side, file, model, error)) return false;
  return true;
}

// Pieces

static bool take_pieces(const SeqTensorFile *file, const char *source, const SeqPort *port,
                        SeqVocabulary *vocabulary, SeqError *error) {
  const char *text = fact_of(file, "pieces", source), *lowercase = fact_of(file, "lowercase", source);
  if (!text) return true;
  if (lowercase && (strcmp(lowercase, "true") == 0) != (port->lowercase != 0))
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "`%s` takes the pieces of `%s` in %s, which has `lowercase: %s`; declare it so too",
                    port->name, source, file->path, lowercase);
  SeqError cause = {0};
  vocabulary->pieces = seq_pieces_from_base64(text, &cause);
  if (!vocabulary->pieces)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "the subword model of `%s` in %s is damaged: %s", source,
                    file->path, cause.message);
  int32_t count = seq_pieces_count(vocabulary->pieces);
  return count <= port->max_size ||
         seq_fail(error, SEQ_BAD_WEIGHTS,
                  "`%s` is `pieces[%d]`, but takes the %d pieces of `%s` in %s; declare it with as many",
                  port->name, port->max_size, count, source, file->path);
}

bool seq_loan_take_pieces(const SeqLoan *loan, const SeqTensorFile *file, SeqVocabularies *vocabularies,
                          int32_t owner, SeqError *error) {
  const SeqPort *port = &vocabularies->model->ports[owner];
  SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, owner);
  for (int side = 0; side < 2 && port->kind == SEQ_PORT_PIECES && !vocabulary->pieces; side++)
    if (loan->sides[side].port == owner &&
        !take_pieces(file, loan->sides[side].source, port, vocabulary, error))
      return false;
  return true;
}

// Copying

// Gives each of our tokens its place among the spellings, or -1. False when memory runs out.
static bool match(const json_t *spellings, const SeqPort *port, const SeqVocabulary *ours, int32_t *places) {
  SeqWordIndex index = {.port = port, .casing = seq_casing(port, ours)};
  int32_t *place_of = calloc(json_array_size(spellings) + 1, sizeof *place_of), entry = -1; // [entries]
  bool ok = place_of;
  for (size_t place = 0; ok && place < json_array_size(spellings); place++) {
    const char *spelling = json_string_value(json_array_get(spellings, place));
    ok = !spelling || seq_word_index_add(&index, seq_text(spelling), &entry);
    if (ok && spelling && entry >= 0) place_of[entry] = (int32_t)place;
  }
  for (int32_t token = 0; ok && token < ours->size; token++) {
    ok = seq_word_index_find(&index, seq_vocabulary_spelling(ours, token), &entry);
    places[token] = ok && entry >= 0 ? place_of[entry] : -1;
  }
  free(place_of);
  seq_word_index_release(&index);
  return ok;
}

// For each of our `length` rows or columns, the file's, or -1.
static bool map_side(SeqLoan *loan, int side, const SeqTensorFile *file, const SeqVocabularies *vocabularies,
                     int32_t *places, int64_t length, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t i = 0; i < length; i++) places[i] = i;
  int32_t owner = loan->sides[side].port;
  if (owner < 0) return true;
  const SeqVocabulary *ours = seq_vocabulary_of(vocabularies, owner);
  json_t *spellings = parse(fact_of(file, "vocabulary", loan->sides[side].source));
  bool ok = spellings && match(spellings, &model->ports[owner], ours, places);
  json_decref(spellings);
  if (!ok) return seq_out_of_memory(error);
  bool is_same = length == loan->sides[side].length;
  for (int32_t token = 0; token < ours->size; token++) {
    loan->sides[side].found += places[token] >= 0;
    is_same &= places[token] == token;
  }
  // Nothing says where the tokens lie among the rest, as in `dense[N](one_hot(token), h)`.
  return is_same || seq_side_owner(model, &model->weights[loan->weight], side) >= 0 ||
         misfit(loan, file, model,
                " and another vocabulary. Tokens are matched only in a size that is a vocabulary's alone",
                error);
}

static bool copy_mapped(const SeqTensor *ours, const SeqTensor *theirs, int32_t *const places[2],
                        const char *path, SeqError *error) {
  int64_t members = ours->stack ? ours->stack : 1, height = ours->shape[0] / members;
  for (int64_t row = 0; row < ours->shape[0]; row++) {
    if (places[0][row % height] < 0) continue;
    int64_t their_row = (row / height * (theirs->shape[0] / members)) + places[0][row % height];
    for (int64_t column = 0; column < ours->shape[1]; column++) {
      if (places[1][column] < 0) continue;
      float value = theirs->values[(their_row * theirs->shape[1]) + places[1][column]];
      if (isnan(value))
        return seq_fail(error, SEQ_BAD_WEIGHTS, "tensor `%s` in %s holds a NaN", theirs->name, path);
      ours->values[(row * ours->shape[1]) + column] = value;
    }
  }
  return true;
}

bool seq_loan_copy(SeqLoan *loan, const SeqTensorFile *file, const SeqVocabularies *vocabularies,
                   SeqWeights *weights, SeqError *error) {
  SeqTensor ours = seq_weight_tensor(weights, loan->weight);
  int64_t members = seq_member_count(&weights->model->weights[loan->weight]);
  SeqTensor theirs = {.name = loan->theirs,
                      .rank = ours.rank,
                      .shape = {members * loan->sides[0].length, loan->sides[1].length},
                      .stack = ours.stack};
  theirs.values = calloc((size_t)theirs.shape[0] + 1, (size_t)theirs.shape[1] * sizeof(float));
  int64_t lengths[2] = {ours.shape[0] / members, ours.shape[1]};
  int32_t *places[2] = {calloc((size_t)lengths[0], sizeof(int32_t)),
                        calloc((size_t)lengths[1], sizeof(int32_t))};
  bool ok = (theirs.values && places[0] && places[1]) || seq_out_of_memory(error);
  for (int side = 0; ok && side < 2; side++)
    ok = map_side(loan, side, file, vocabularies, places[side], lengths[side], error);
  ok = ok && seq_tensor_file_read(file, &theirs, error) &&
       copy_mapped(&ours, &theirs, places, file->path, error);
  free(places[0]);
  free(places[1]);
  free(theirs.values);
  return ok;
}

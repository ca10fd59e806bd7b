#include "trainer/borrow.h"

#include "common/outputs.h"
#include "common/suggest.h"
#include "data/vectors.h"
#include "trainer/by_weight.h"
#include "trainer/files.h"
#include "weights/lender.h"
#include "weights/metadata.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

// One PATH=FILE[:THEIRS].
typedef struct {
  char *path; // owns the next two
  const char *file, *theirs;
  SeqTensorFile tensors; // if it is a model's,
  SeqBytes loans;        // with a SeqLoan for each weight that it has
  SeqVectors vectors;    // otherwise,
  int32_t table, owner;  // with their weight and its port
} Lender;

struct SeqBorrowing {
  SeqTrainer *trainer;
  const SeqModel *model;
  int32_t count;
  Lender each[];
};

#define EACH_LENDER(lender, borrowing)                                                                       \
  for (Lender * (lender) = (borrowing)->each; (lender) < (borrowing)->each + (borrowing)->count; (lender)++)

static SeqLoan *loans_of(const Lender *lender) { return lender->loans.data; }
static size_t loan_count(const Lender *lender) { return lender->loans.length / sizeof(SeqLoan); }

// Requests

// A file's own name may hold a colon, and a path holds no slash.
static bool parse_request(Lender *lender, const char *text, SeqError *error) {
  if (!(lender->path = strdup(text))) return seq_out_of_memory(error);
  char *sign = strchr(lender->path, '='), *colon = sign ? strrchr(sign, ':') : NULL;
  if (colon && (access(sign + 1, F_OK) == 0 || strchr(colon, '/'))) colon = NULL;
  if (!sign || sign == lender->path || !sign[1] || colon == sign + 1 || (colon && !colon[1]))
    return seq_fail(error, SEQ_BAD_REQUEST, "--borrow needs PATH=FILE or PATH=FILE:THEIRS, found `%s`", text);
  *sign = '\0';
  if (colon) *colon = '\0';
  lender->file = sign + 1;
  lender->theirs = colon ? colon + 1 : lender->path;
  return true;
}

SeqBorrowing *seq_borrowing_new(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  SeqBorrowing *borrowing =
      calloc(1, sizeof *borrowing + ((size_t)settings->borrowed_count * sizeof(Lender)));
  bool ok = borrowing || seq_out_of_memory(error);
  if (ok) *borrowing = (SeqBorrowing){trainer, settings->model, settings->borrowed_count};
  for (int32_t i = 0; ok && i < borrowing->count; i++)
    ok = parse_request(&borrowing->each[i], settings->borrowed[i], error);
  if (ok) return borrowing;
  seq_borrowing_free(borrowing);
  return NULL;
}

void seq_borrowing_free(SeqBorrowing *borrowing) {
  if (!borrowing) return;
  EACH_LENDER(lender, borrowing) {
    seq_vectors_close(&lender->vectors);
    seq_bytes_release(&lender->loans);
    seq_tensor_file_close(&lender->tensors);
    free(lender->path);
  }
  free(borrowing);
}

bool seq_borrowing_check_output(const SeqBorrowing *borrowing, const char *path, SeqError *error) {
  for (int32_t i = 0; path && i < borrowing->count; i++)
    if (seq_is_same_file(path, borrowing->each[i].file))
      return seq_fail(error, SEQ_BAD_FILE, "will not write %s: --borrow reads it; name another file", path);
  return true;
}

// A model's file

// Paths that had no counterpart, for one warning.
typedef struct {
  const char *first;
  int32_t count;
} Strays;

static void add_stray(Strays *strays, const char *path) {
  if (strays->count++ == 0) strays->first = path;
}

static void warn_of_strays(const SeqTrainer *trainer, Strays strays, const char *file, const char *what) {
  if (strays.count == 1) seq_trainer_warn(trainer, "%s %s `%s`", file, what, strays.first);
  if (strays.count > 1)
    seq_trainer_warn(trainer, "%s %s `%s` and %d more", file, what, strays.first, strays.count - 1);
}

// Suggests the start of a tensor's name that has as many parts.
static bool reject_theirs(const Lender *lender, SeqError *error) {
  json_t *starts = json_object(), *value = NULL;
  const char *name = NULL;
  json_object_foreach(lender->tensors.tensors, name, value) {
    size_t length = strcspn(name, ".");
    for (const char *dot = lender->theirs; name[length] && (dot = strchr(dot, '.')); dot++)
      length += 1 + strcspn(name + length + 1, ".");
    json_object_setn_new(starts, name, length, json_null());
  }
  Suggestion nearest = {.wanted = lender->theirs};
  char list[512] = "";
  json_object_foreach(starts, name, value) {
    suggestion_offer(&nearest, name);
    size_t length = strlen(list);
    (void)snprintf(list + length, sizeof list - length, "%s`%s`", length ? ", " : "", name);
  }
  if (nearest.best)
    seq_error_set(error, SEQ_BAD_WEIGHTS, "%s has no weight at or under `%s`; did you mean `%s=%s:%s`?",
                  lender->file, lender->theirs, lender->path, lender->file, nearest.best);
  else
    seq_error_set(error, SEQ_BAD_WEIGHTS, "%s has no weight at or under `%s`; it has %s", lender->file,
                  lender->theirs, *list ? list : "none");
  json_decref(starts);
  return false;
}

// The weight that has the same place under our path as a tensor has under theirs, or -1.
static int32_t find_counterpart(const SeqModel *model, const Lender *lender, const char *tensor) {
  for (int32_t i = 0; i < model->weight_count; i++)
    if (seq_path_is_under(model->weights[i].path, seq_text(lender->path)) &&
        strcmp(model->weights[i].path + strlen(lender->path), tensor + strlen(lender->theirs)) == 0)
      return i;
  return -1;
}

static Strays find_unlent(const SeqModel *model, const Lender *lender) {
  Strays unlent = {0};
  for (int32_t i = 0; i < model->weight_count; i++) {
    bool is_lent = false;
    for (size_t n = 0; n < loan_count(lender); n++) is_lent |= loans_of(lender)[n].weight == i;
    if (!is_lent && seq_path_is_under(model->weights[i].path, seq_text(lender->path)))
      add_stray(&unlent, model->weights[i].path);
  }
  return unlent;
}

// Nothing says which ports the borrowed weights read, so this cannot be an error.
static void compare_units(const SeqBorrowing *borrowing, const Lender *lender) {
  const SeqModel *model = borrowing->model;
  for (const SeqPort *port = model->ports; port < model->ports + model->port_count; port++) {
    const char *type = NULL, *means = NULL;
    if (seq_find_fact(&lender->tensors, "type", port, &type) && type &&
        seq_find_fact(&lender->tensors, "mean", port, &means) && (means != NULL) != (port->standardize != 0))
      seq_trainer_warn(borrowing->trainer,
                       "`%s` is standardised %s %s, so borrowed weights may meet numbers of another scale",
                       port->name, means ? "not here but in" : "here but not in", lender->file);
  }
}

static bool open_model(const SeqBorrowing *borrowing, Lender *lender, SeqError *error) {
  const SeqModel *model = borrowing->model;
  if (!seq_weights_file_open(&lender->tensors, lender->file, error)) return false;
  Strays unused = {0};
  const char *name = NULL;
  json_t *description = NULL;
  json_object_foreach(lender->tensors.tensors, name, description) {
    if (!seq_path_is_under(name, seq_text(lender->theirs))) continue;
    SeqLoan loan = {.weight = find_counterpart(model, lender, name), .theirs = name};
    if (loan.weight < 0)
      add_stray(&unused, name);
    else if (!seq_loan_agree(&loan, &lender->tensors, model, error) ||
             !(seq_bytes_append(&lender->loans, &loan, sizeof loan) || seq_out_of_memory(error)))
      return false;
  }
  Strays unlent = find_unlent(model, lender);
  if (loan_count(lender) == 0 && unused.count == 0) return reject_theirs(lender, error);
  if (loan_count(lender) == 0)
    return seq_fail(
        error, SEQ_BAD_WEIGHTS,
        "no weight under `%s` has its like under `%s` in %s: this model has `%s`, and that one `%s`",
        lender->path, lender->theirs, lender->file, unlent.first, unused.first);
  warn_of_strays(borrowing->trainer, unlent, lender->file, "has nothing to lend to");
  warn_of_strays(borrowing->trainer, unused, lender->file, "has weights that this model has no place for:");
  compare_units(borrowing, lender);
  return true;
}

static bool report_rows(const SeqBorrowing *borrowing, const Lender *lender, int32_t weight, int32_t owner,
                        int32_t found, SeqError *error) {
  const SeqPort *port = &borrowing->model->ports[owner];
  const char *path = borrowing->model->weights[weight].path;
  int32_t size = borrowing->trainer->instance.vocabularies->sizes[owner];
  if (found == 0)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "cannot borrow `%s`: %s has no token of `%s` for it", path,
                    lender->file, port->name);
  seq_trainer_inform(borrowing->trainer, "  %s: found %d of the %d tokens of `%s`", path, found, size,
                     port->name);
  return true;
}

static bool copy_from_model(const SeqBorrowing *borrowing, const Lender *lender, SeqError *error) {
  const SeqInstance *instance = &borrowing->trainer->instance;
  size_t count = loan_count(lender);
  SeqLoan *loans = loans_of(lender);
  for (size_t i = 0; i < count; i++)
    if (!seq_loan_copy(&loans[i], &lender->tensors, instance->vocabularies, instance->weights, error))
      return false;
  seq_trainer_inform(borrowing->trainer, "Borrowed %zu weight%s for `%s` from %s", count,
                     seq_plural((int64_t)count), lender->path, lender->file);
  for (size_t i = 0; i < count; i++)
    for (int side = 0; side < 2; side++)
      if (loans[i].sides[side].port >= 0 &&
          !report_rows(borrowing, lender, loans[i].weight, loans[i].sides[side].port,
                       loans[i].sides[side].found, error))
        return false;
  return true;
}

// Word vectors

static bool find_table(const SeqModel *model, Lender *lender, SeqError *error) {
  lender->table = -1;
  for (int32_t i = 0; i < model->weight_count; i++) {
    const SeqWeight *weight = &model->weights[i];
    if (!seq_path_is_under(weight->path, seq_text(lender->path)) || weight->rank != 2 || weight->stack ||
        seq_side_owner(model, weight, 0) < 0)
      continue;
    if (lender->table >= 0)
      return seq_fail(error, SEQ_BAD_REQUEST, "%s holds word vectors, for one embedding; name `%s` or `%s`",
                      lender->file, model->weights[lender->table].path, weight->path);
    lender->table = i;
    lender->owner = seq_side_owner(model, weight, 0);
  }
  return lender->table >= 0 ||
         seq_fail(error, SEQ_BAD_REQUEST, "%s holds word vectors, but there is no embedding at or under `%s`",
                  lender->file, lender->path);
}

static bool open_vectors(const SeqModel *model, Lender *lender, SeqError *error) {
  if (!seq_vectors_open(&lender->vectors, lender->file, error)) return false;
  if (lender->theirs != lender->path)
    return seq_fail(error, SEQ_BAD_REQUEST, "%s holds word vectors, which have no paths; leave out `:%s`",
                    lender->file, lender->theirs);
  if (!find_table(model, lender, error)) return false;
  const SeqWeight *table = &model->weights[lender->table];
  return (table->shape[1].fixed == lender->vectors.width && !seq_side_varies(model, table, 1)) ||
         seq_fail(error, SEQ_BAD_WEIGHTS,
                  "cannot borrow `%s`: its shape is %s, but the vectors in %s have %" PRId64 " number%s",
                  table->path, seq_spell_shape(model, table).text, lender->file, lender->vectors.width,
                  seq_plural(lender->vectors.width));
}

static bool read_vectors(const SeqBorrowing *borrowing, Lender *lender, int32_t most_others,
                         SeqError *error) {
  const SeqTrainer *trainer = borrowing->trainer;
  SeqVectors *vectors = &lender->vectors;
  if (!seq_vectors_read(vectors, &borrowing->model->ports[lender->owner],
                        seq_vocabulary_of(trainer->instance.vocabularies, lender->owner), most_others, error))
    return false;
  if (vectors->garbled_count)
    seq_trainer_warn(
        trainer, "left out %" PRId64 " word%s of %s, as not UTF-8; the first is on line %" PRId64,
        vectors->garbled_count, seq_plural(vectors->garbled_count), lender->file, vectors->first_garbled);
  // It may well have been cut short on purpose.
  if (vectors->count < vectors->promised_count)
    seq_trainer_warn(trainer,
                     "%s ends after %" PRId64 " of the %" PRId64 " vectors that its first line counts",
                     lender->file, vectors->count, vectors->promised_count);
  return true;
}

static bool offer_words(const SeqBorrowing *borrowing, Lender *lender, SeqVocabulary *offered,
                        SeqError *error) {
  const SeqPort *port = &borrowing->model->ports[lender->owner];
  if (port->kind != SEQ_PORT_WORDS && port->kind != SEQ_PORT_CHARS) return true;
  if (!read_vectors(borrowing, lender, port->max_size ? port->max_size : SEQ_MAX_VOCABULARY, error))
    return false;
  const SeqVocabulary *words = &lender->vectors.kept.words;
  for (int32_t entry = 0; entry < words->size; entry++)
    if (seq_vocabulary_count(offered, seq_vocabulary_spelling(words, entry)) < 0)
      return seq_out_of_memory(error);
  return true;
}

static bool copy_vectors(const SeqBorrowing *borrowing, Lender *lender, SeqError *error) {
  const SeqInstance *instance = &borrowing->trainer->instance;
  SeqVectors *vectors = &lender->vectors;
  // They are still unread if the vocabulary could take no words.
  if (vectors->count == 0 && !read_vectors(borrowing, lender, 0, error)) return false;
  const SeqVocabulary *vocabulary = seq_vocabulary_of(instance->vocabularies, lender->owner);
  float *table = seq_weight_tensor(instance->weights, lender->table).values;
  int32_t found = 0;
  for (int32_t token = 0, entry = -1; token < vocabulary->size; token++) {
    if (!seq_word_index_find(&vectors->kept, seq_vocabulary_spelling(vocabulary, token), &entry))
      return seq_out_of_memory(error);
    if (entry < 0) continue;
    memcpy(table + (token * vectors->width), (const float *)vectors->rows.data + (entry * vectors->width),
           (size_t)vectors->width * sizeof(float));
    found++;
  }
  seq_trainer_inform(borrowing->trainer, "Borrowed `%s` from the %" PRId64 " vector%s of %s", lender->path,
                     vectors->count, seq_plural(vectors->count), lender->file);
  return report_rows(borrowing, lender, lender->table, lender->owner, found, error);
}

// The steps

static bool open_lender(const SeqBorrowing *borrowing, Lender *lender, SeqError *error) {
  const SeqModel *model = borrowing->model;
  if (find_unlent(model, lender).count == 0)
    return seq_reject_weight_path(model, "to borrow", seq_text(lender->path), error);
  if (access(lender->file, R_OK) != 0)
    return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", lender->file, strerror(errno));
  return seq_looks_like_tensor_file(lender->file) ? open_model(borrowing, lender, error)
                                                  : open_vectors(model, lender, error);
}

bool seq_borrowing_open(SeqBorrowing *borrowing, SeqError *error) {
  EACH_LENDER(lender, borrowing) {
    if (!open_lender(borrowing, lender, error)) return false;
  }
  return true;
}

bool seq_borrowing_help(void *context, int32_t owner, SeqVocabulary *offered, SeqError *error) {
  SeqBorrowing *borrowing = context;
  EACH_LENDER(lender, borrowing) {
    if (lender->vectors.lines && lender->owner == owner && !offer_words(borrowing, lender, offered, error))
      return false;
    for (size_t i = 0; i < loan_count(lender); i++)
      if (!seq_loan_take_pieces(&loans_of(lender)[i], &lender->tensors,
                                borrowing->trainer->instance.vocabularies, owner, error))
        return false;
  }
  return true;
}

bool seq_borrowing_copy(SeqBorrowing *borrowing, SeqError *error) {
  EACH_LENDER(lender, borrowing) {
    if (!(lender->vectors.lines ? copy_vectors(borrowing, lender, error)
                                : copy_from_model(borrowing, lender, error)))
      return false;
  }
  return true;
}

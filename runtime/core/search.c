// Prediction: turns logits into tokens, and feeds each choice back to a model that reads `previous`.
#include "core/running.h"

#include "seq/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  SeqMachine *machine;
  SeqBatch batch;
  SeqSearch settings;
  SeqField *outputs;
  int32_t port_index;
  const SeqPort *port;
} Search;

void seq_output_free(SeqField *output) {
  free((void *)output->tokens);
  *output = (SeqField){0};
}

enum { RUN = 32 };

// A loop that the C compiler vectorises.
static bool any_exceeds(const float *logits, float largest) {
  int32_t count = 0;
  for (int i = 0; i < RUN; i++) count += logits[i] > largest;
  return count > 0;
}

// The first of them, in a tie. Few runs of a large vocabulary hold a new largest.
static int32_t likeliest(const float *logits, int32_t count) {
  int32_t best = 0;
  for (int32_t first = 0; first < count; first += RUN) {
    if (first + RUN <= count && !any_exceeds(logits + first, logits[best])) continue;
    for (int32_t i = first; i < first + RUN && i < count; i++)
      if (logits[i] > logits[best]) best = i;
  }
  return best;
}

static int32_t draw(const float *logits, int32_t count, float temperature, float uniform) {
  int32_t best = likeliest(logits, count);
  double total = 0;
  for (int32_t i = 0; i < count; i++) total += expf((logits[i] - logits[best]) / temperature);
  double left = total * uniform;
  for (int32_t i = 0; i < count; i++) {
    left -= expf((logits[i] - logits[best]) / temperature);
    if (left < 0) return i;
  }
  return best;
}

static int32_t choose(const Search *search, const float *logits, int32_t example, int32_t position) {
  int32_t count = search->machine->weights->vocabulary_sizes[search->port->vocabulary];
  if (search->settings.temperature <= 0) return likeliest(logits, count);
  // The model's own draws count up from subkey 0.
  uint32_t key = seq_subkey(search->batch.random_key, UINT32_MAX - 1);
  key = seq_subkey(seq_subkey(key, search->batch.examples[example].id), (uint32_t)position);
  return draw(logits, count, search->settings.temperature, seq_uniform(key));
}

// Tokens and numbers are both four bytes. The capacity is the length rounded up to a power of two.
static bool append(SeqField *output, const void *values, int32_t width) {
  size_t length = (size_t)output->length, bytes = (size_t)width * 4;
  if ((length & (length - 1)) == 0) {
    int32_t *grown = realloc((void *)output->tokens, (length ? 2 * length : 1) * bytes);
    if (!grown) return false;
    output->tokens = grown;
  }
  memcpy((char *)output->tokens + (length * bytes), values, bytes);
  output->length++;
  return true;
}

typedef enum { GOES_ON, ENDED, FAILED } Progress;

// Adds what the model gave for an example's next position, and leaves it in `choice` as the model reads it.
static Progress extend(const Search *search, int32_t example, const float *row, float *choice) {
  SeqField *output = &search->outputs[example];
  if (search->port->vocabulary < 0) {
    if (choice) memcpy(choice, row, (size_t)search->port->width * sizeof(float));
    return append(output, row, search->port->width) ? GOES_ON : FAILED;
  }
  int32_t token = choose(search, row, example, output->length);
  if (token == SEQ_END_TOKEN && seq_port_is_text(search->port) && search->port->axis == search->port_index)
    return ENDED;
  if (choice) *choice = (float)token;
  return append(output, &token, 1) ? GOES_ON : FAILED;
}

static int32_t *output_length(const Search *search, int32_t example) {
  const SeqRoster *roster = &search->machine->roster;
  return &roster->lengths.items[((size_t)example * (size_t)roster->port_count) + (size_t)search->port_index];
}

// A generated output's axis is as long as the output may get.
static void limit_lengths(const Search *search) {
  for (int32_t e = 0; e < search->batch.count; e++) {
    int64_t limit = 100;
    for (int32_t port = 0; port < search->port_index; port++) {
      int64_t thrice = 3 * (int64_t)search->batch.examples[e].fields[port].length;
      if (thrice > limit) limit = thrice < INT32_MAX ? thrice : INT32_MAX;
    }
    *output_length(search, e) = search->settings.max_length ? search->settings.max_length : (int32_t)limit;
  }
}

static bool predict_at_once(const Search *search) {
  SeqMachine *machine = search->machine;
  if (!seq_machine_run(machine, SEQ_PLAN_PREDICT, search->batch, NULL)) return false;
  int32_t result = machine->plan->results[SEQ_RESULT_OUTPUT];
  for (SeqCursor cursor = seq_machine_rows(machine, result); seq_cursor_next(&cursor);)
    if (extend(search, cursor.example, seq_machine_row(machine, result, cursor.row), NULL) == FAILED)
      return false;
  return true;
}

// Takes one step, and keeps the hypotheses that go on.
static bool advance(const Search *search, float *previous) {
  SeqMachine *machine = search->machine;
  SeqRoster *roster = &machine->roster;
  if (!seq_machine_step(machine, previous)) return false;
  int32_t kept = 0;
  for (int32_t h = 0; h < roster->hypothesis_count; h++) {
    int32_t example = roster->example_of.items[h];
    const float *row = seq_machine_row(machine, machine->plan->results[SEQ_RESULT_OUTPUT], h);
    Progress progress = extend(search, example, row, previous + ((size_t)kept * (size_t)search->port->width));
    if (progress == FAILED) return false;
    if (progress == ENDED || roster->position + 1 == *output_length(search, example)) continue;
    roster->example_of.items[kept] = example;
    roster->parent_of.items[kept++] = h;
  }
  roster->hypothesis_count = kept;
  roster->position++;
  return true;
}

static bool predict_by_steps(const Search *search) {
  SeqRoster *roster = &search->machine->roster;
  size_t count = (size_t)search->batch.count, floats = count * (size_t)search->port->width;
  if (!seq_ints_reserve(&roster->example_of, count) || !seq_ints_reserve(&roster->parent_of, count))
    return false;
  for (int32_t e = 0; e < search->batch.count; e++)
    if (*output_length(search, e) > 0) roster->example_of.items[roster->hypothesis_count++] = e;

  float *previous = malloc(floats * sizeof(float));
  if (!previous) return false;
  for (size_t i = 0; i < floats; i++) previous[i] = seq_first_previous(search->port);
  bool ok = seq_machine_run(search->machine, SEQ_PLAN_PREDICT, search->batch, NULL);
  while (ok && roster->hypothesis_count > 0) ok = advance(search, previous);
  free(previous);
  return ok;
}

bool seq_machine_predict(SeqMachine *machine, SeqBatch batch, SeqSearch settings, SeqField *outputs) {
  if (batch.count == 0) return true;
  const SeqModel *model = machine->weights->model;
  int32_t port = seq_output_port(model);
  Search search = {machine, batch, settings, outputs, port, &model->ports[port]};
  memset(outputs, 0, (size_t)batch.count * sizeof *outputs);
  if (!seq_machine_admit(machine, batch)) return false;
  if (seq_port_is_generated(model, port)) limit_lengths(&search);
  const SeqPlan *plan = &model->plans[SEQ_PLAN_PREDICT];
  bool decodes = plan->section_count && plan->sections[plan->section_count - 1].run == SEQ_RUN_DECODED;
  return decodes ? predict_by_steps(&search) : predict_at_once(&search);
}

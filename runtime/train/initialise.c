// The initialisers. To those that are defined for matrices, a vector is a matrix of one row.
#include "train/initialise.h"

#include "core/machine.h"
#include "gpu/gpu.h"
#include "seq/keys.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_number(const char *text, const char *ending, float *number) {
  char *end = NULL;
  *number = strtof(text, &end);
  return end != text && isfinite(*number) && strcmp(end + strspn(end, " "), ending) == 0;
}

bool seq_initialiser_parse(const char *text, SeqInitialiser *initialiser) {
  static const struct {
    const char *start;
    SeqInitKind kind;
  } spellings[] = {{"uniform(", SEQ_INIT_UNIFORM},
                   {"normal(", SEQ_INIT_NORMAL},
                   {"glorot", SEQ_INIT_GLOROT},
                   {"orthogonal", SEQ_INIT_ORTHOGONAL},
                   {"identity", SEQ_INIT_IDENTITY}};
  for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
    size_t length = strlen(spellings[i].start);
    if (strncmp(text, spellings[i].start, length) != 0) continue;
    *initialiser = (SeqInitialiser){spellings[i].kind, 0};
    if (text[length - 1] != '(') return text[length] == '\0';
    return parse_number(text + length, ")", &initialiser->amount) && initialiser->amount >= 0;
  }
  initialiser->kind = SEQ_INIT_CONSTANT;
  return parse_number(text, "", &initialiser->amount);
}

typedef struct {
  float *values;
  size_t rows, columns;
  uint32_t key;
} Matrix;

// Box and Muller's transform.
static float draw_normal(uint32_t key) {
  float radius = sqrtf(-2 * logf(seq_uniform(seq_subkey(key, 0))));
  return radius * cosf(2 * (float)M_PI * seq_uniform(seq_subkey(key, 1)));
}

static void fill_random(Matrix matrix, float (*draw)(uint32_t key), float scale) {
  for (size_t i = 0; i < matrix.rows * matrix.columns; i++)
    matrix.values[i] = scale * draw(seq_subkey(matrix.key, (uint32_t)i));
}

static double dot(const double *a, const double *b, size_t length) {
  // Four sums, so that no addition waits for the one before.
  double sums[4] = {0};
  size_t i = 0;
  for (; i + 4 <= length; i += 4)
    for (size_t lane = 0; lane < 4; lane++) sums[lane] += a[i + lane] * b[i + lane];
  for (; i < length; i++) sums[0] += a[i] * b[i];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

// Makes the rows orthonormal, or the columns if they are fewer. Gram-Schmidt on normal draws is the QR
// decomposition with a positive diagonal, so every such matrix is equally likely.
static bool fill_orthogonal(Matrix matrix) {
  bool by_rows = matrix.rows <= matrix.columns;
  size_t count = by_rows ? matrix.rows : matrix.columns;
  size_t length = by_rows ? matrix.columns : matrix.rows;
  double *basis = calloc(count * length + 1, sizeof *basis); // [count][length]
  if (!basis) return false;
  for (size_t v = 0; v < count; v++) {
    double *vector = basis + v * length;
    for (size_t i = 0; i < length; i++)
      vector[i] = draw_normal(seq_subkey(matrix.key, (uint32_t)(v * length + i)));
    for (const double *earlier = basis; earlier < vector; earlier += length) {
      double overlap = dot(vector, earlier, length);
      for (size_t i = 0; i < length; i++) vector[i] -= overlap * earlier[i];
    }
    double norm = sqrt(dot(vector, vector, length));
    for (size_t i = 0; i < length; i++) {
      vector[i] /= norm;
      matrix.values[by_rows ? v * length + i : i * count + v] = (float)vector[i];
    }
  }
  free(basis);
  return true;
}

static bool fill(Matrix matrix, SeqInitialiser initialiser) {
  size_t count = matrix.rows * matrix.columns;
  switch (initialiser.kind) {
  case SEQ_INIT_DEFAULT: fill_random(matrix, seq_draw_signed, 1 / sqrtf((float)matrix.columns)); break;
  case SEQ_INIT_UNIFORM: fill_random(matrix, seq_draw_signed, initialiser.amount); break;
  case SEQ_INIT_NORMAL: fill_random(matrix, draw_normal, initialiser.amount); break;
  case SEQ_INIT_GLOROT:
    fill_random(matrix, seq_draw_signed, sqrtf(6 / (float)(matrix.rows + matrix.columns)));
    break;
  case SEQ_INIT_ORTHOGONAL: return fill_orthogonal(matrix);
  case SEQ_INIT_CONSTANT:
    for (size_t i = 0; i < count; i++) matrix.values[i] = initialiser.amount;
    break;
  case SEQ_INIT_IDENTITY:
    for (size_t i = 0; i < count; i++)
      matrix.values[i] = i / matrix.columns == i % matrix.columns ? 1.0F : 0.0F;
    break;
  }
  return true;
}

static bool fill_all(SeqWeights *weights, int64_t seed, SeqInitialiser fallback) {
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    const SeqWeight *weight = &weights->model->weights[i];
    bool is_matrix = weight->rank == 2;
    int32_t members = seq_member_count(weight);
    size_t height = (size_t)(seq_size(weights, weight->shape[0]) / members);
    uint32_t key = seq_seed_key(seed, SEQ_KEY_WEIGHTS);
    for (const char *byte = weight->path; *byte; byte++) key = seq_subkey(key, (unsigned char)*byte);
    SeqInitialiser declared = {weight->init, weight->init_amount};
    // Each member of a stack starts as a weight of its shape would.
    for (int32_t member = 0; member < members; member++) {
      Matrix matrix = {.rows = is_matrix ? height : 1,
                       .columns = is_matrix ? (size_t)seq_size(weights, weight->shape[1]) : height,
                       .key = weight->stack ? seq_subkey(key, (uint32_t)member) : key};
      matrix.values = weights->values + weights->offsets[i] + ((size_t)member * matrix.rows * matrix.columns);
      if (!fill(matrix, declared.kind == SEQ_INIT_DEFAULT ? fallback : declared)) return false;
    }
  }
  return true;
}

static bool lacks_memory(SeqError *error) {
  return seq_fail(error, SEQ_NO_MEMORY, "the weights do not fit in memory");
}

static bool take_computed(SeqWeights *weights, const SeqMachine *machine, SeqError *error) {
  for (int32_t i = 0, taken = 0; i < weights->model->weight_count; i++) {
    const SeqWeight *weight = &weights->model->weights[i];
    if (!weight->is_computed) continue;
    const float *values = seq_machine_first_value(machine, taken++);
    size_t length = seq_weight_length(weights, i);
    for (size_t n = 0; n < length; n++)
      if (!isfinite(values[n]))
        return seq_fail(
            error, SEQ_NOT_FINITE,
            "the initialiser of `%s` gives %s for entry %zu; a weight must start as a finite number",
            weight->path,
            isnan(values[n]) ? "NaN"
            : values[n] < 0  ? "-inf"
                             : "inf",
            n);
    memcpy(weights->values + weights->offsets[i], values, length * sizeof *values);
  }
  return true;
}

bool seq_weights_initialise(SeqWeights *weights, int64_t seed, SeqInitialiser fallback, SeqError *error) {
  if (!fill_all(weights, seed, fallback)) return lacks_memory(error);
  if (!weights->model->plans[SEQ_PLAN_FIRST_VALUES].export_count) return true;
  SeqMachine *machine = seq_machine_new(weights);
  bool ok = machine && seq_weights_send(weights) &&
                    seq_machine_first_values(machine, seq_seed_key(seed, SEQ_KEY_WEIGHTS))
                ? take_computed(weights, machine, error)
                : seq_check_gpu(weights, error) && lacks_memory(error);
  seq_machine_free(machine);
  return ok;
}

// Each weight's statistics, its histogram, and a picture of it.
#include "common/json.h"
#include "report/grid.h"
#include "report/report.h"
#include "weights/weights_file.h"

#include <math.h>

enum { BINS = 41, LONGEST_SIDE = 192, ALL_PICTURE_ENTRIES = 1 << 21 };

typedef struct {
  const float *values;
  int64_t rows, columns;
  int64_t row_step, column_step; // the entries that one of the picture stands for
} Picture;

// The one furthest from zero, since a mean of mixed signs would leave nothing to see.
static double picture_entry(const void *context, int64_t row, int64_t column) {
  const Picture *picture = context;
  float furthest = 0;
  for (int64_t r = row * picture->row_step; r < (row + 1) * picture->row_step && r < picture->rows; r++)
    for (int64_t c = column * picture->column_step;
         c < (column + 1) * picture->column_step && c < picture->columns; c++) {
      float value = picture->values[(r * picture->columns) + c];
      if (isnan(value) || fabsf(value) > fabsf(furthest)) furthest = value;
    }
  return furthest;
}

static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

typedef struct {
  double count, mean, deviation, least, most; // of the finite entries
} Statistics;

static Statistics measure(const float *values, size_t length) {
  Statistics found = {.least = INFINITY, .most = -INFINITY};
  double sum = 0, squares = 0;
  for (const float *value = values; value < values + length; value++) {
    if (!isfinite(*value)) continue;
    found.count++;
    sum += *value;
    squares += (double)*value * *value;
    if (*value < found.least) found.least = *value;
    if (*value > found.most) found.most = *value;
  }
  found.mean = sum / found.count;
  found.deviation = sqrt(fmax(squares / found.count - found.mean * found.mean, 0));
  return found;
}

// From -bound to bound.
static json_t *histogram(const float *values, size_t length, double bound) {
  double counts[BINS] = {0};
  for (const float *value = values; value < values + length; value++)
    if (isfinite(*value))
      counts[*value >= bound ? BINS - 1 : (int)((*value / bound + 1) / 2 * BINS) % BINS]++;
  float shares[BINS];
  for (int bin = 0; bin < BINS; bin++) shares[bin] = (float)(counts[bin] / (double)length);
  return json_vector(shares, BINS);
}

static json_t *describe_tensor(const SeqWeights *weights, int32_t index, int64_t side) {
  const SeqWeight *weight = &weights->model->weights[index];
  SeqTensor tensor = seq_weight_tensor(weights, index);
  size_t length = seq_weight_length(weights, index);
  // A stack's members lie one below another.
  int64_t rows = weight->rank == 2 ? tensor.shape[0] : weight->rank ? seq_member_count(weight) : 1;
  Picture picture = {tensor.values, rows, .columns = (int64_t)length / rows};
  picture.row_step = divide_up(picture.rows, side);
  picture.column_step = divide_up(picture.columns, side);
  Statistics found = measure(picture.values, length);
  double bound = found.count && (found.least || found.most) ? fmax(-found.least, found.most) : 1;
  // clang-format off
  return json_pack("{ss so so so so so sI so sI sI so}",
      "path", weight->path,
      "shape", seq_tensor_shape(&tensor),
      "mean", json_finite(found.mean),
      "deviation", json_finite(found.deviation),
      "least", json_finite(found.least),
      "most", json_finite(found.most),
      "not_finite", (json_int_t)((double)length - found.count),
      "histogram", histogram(picture.values, length, bound),
      "row_step", (json_int_t)picture.row_step,
      "column_step", (json_int_t)picture.column_step,
      "picture", seq_grid_json((SeqGrid){divide_up(picture.rows, picture.row_step),
          divide_up(picture.columns, picture.column_step), picture_entry, &picture, -bound, bound}));
  // clang-format on
}

bool seq_report_tensors(json_t *report, const SeqWeights *weights, SeqError *error) {
  int32_t count = weights->model->weight_count;
  int64_t side = (int64_t)fmin(LONGEST_SIDE, 1 + sqrt((double)ALL_PICTURE_ENTRIES / (count + 1)));
  json_t *tensors = json_array();
  bool ok = seq_put(report, "weights", tensors, error);
  for (int32_t i = 0; ok && i < count; i++)
    ok = seq_append(tensors, describe_tensor(weights, i, side), error);
  return ok;
}

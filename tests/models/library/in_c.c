#include "in_c.seq.h"

#include <math.h>

void Wave_forward(int rows, const WaveInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++) {
    const float *query = in->query.value[row], *key = in->key.value[row];
    double sum = 0;
    for (int j = 0; j < in->key.size; j++)
      sum += in->w.value[j] * sin(in->scale * query[j % in->query.size] * key[j]);
    out->value[row][0] = (float)sum;
  }
}

void Wave_backward(int rows, const WaveInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++) {
    const float *query = in->query.value[row], *key = in->key.value[row];
    float gradient = out->gradient[row][0];
    for (int j = 0; j < in->key.size; j++) {
      int i = j % in->query.size;
      double angle = in->scale * query[i] * key[j];
      float slope = (float)(gradient * in->w.value[j] * cos(angle) * in->scale);
      in->w.gradient[j] += gradient * (float)sin(angle);
      in->query.gradient[row][i] += slope * key[j];
      in->key.gradient[row][j] += slope * query[i];
    }
  }
}

void Mix_forward(int rows, const MixInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++)
    for (int n = 0; n < (int)in->N; n++) {
      float sum = in->b.value[0];
      for (int i = 0; i < in->x.size; i++) sum += in->W.value[n * in->W.columns + i] * in->x.value[row][i];
      out->value[row][n] = tanhf(sum);
    }
}

void Mix_backward(int rows, const MixInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++)
    for (int n = 0; n < out->size; n++) {
      float slope = out->gradient[row][n] * (1 - out->value[row][n] * out->value[row][n]);
      in->b.gradient[0] += slope;
      for (int i = 0; i < in->x.size; i++) {
        in->W.gradient[n * in->W.columns + i] += slope * in->x.value[row][i];
        in->x.gradient[row][i] += slope * in->W.value[n * in->W.columns + i];
      }
    }
}

// The runtime has a function of this name too, and the two must not meet.
float seq_size(const SeqInput *input, int row);
float seq_size(const SeqInput *input, int row) {
  float sum = 0;
  for (int i = 0; i < input->size; i++) sum += input->value[row][i];
  return sum / (float)input->size;
}

void sway_forward(int rows, const swayInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++)
    for (int i = 0; i < out->size; i++)
      out->value[row][i] = in->x.value[row][i] * cosf(seq_size(&in->y, row));
}

void sway_backward(int rows, const swayInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++) {
    float mean = seq_size(&in->y, row), total = 0;
    for (int i = 0; i < out->size; i++) {
      in->x.gradient[row][i] += out->gradient[row][i] * cosf(mean);
      total += out->gradient[row][i] * in->x.value[row][i];
    }
    for (int i = 0; i < in->y.size; i++) in->y.gradient[row][i] -= total * sinf(mean) / (float)in->y.size;
  }
}

void logarithm_forward(int rows, const logarithmInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++)
    for (int i = 0; i < out->size; i++) out->value[row][i] = logf(in->x.value[row][i]);
}

void logarithm_backward(int rows, const logarithmInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++)
    for (int i = 0; i < out->size; i++) in->x.gradient[row][i] += out->gradient[row][i] / in->x.value[row][i];
}

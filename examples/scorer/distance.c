#include "distance.seq.h"

void DistanceInC_forward(int rows, const DistanceInCInputs *in, const SeqResult *out) {
  const float *w = in->w.value;
  for (int row = 0; row < rows; row++) {
    const float *query = in->query.value[row], *key = in->key.value[row];
    float distance = 0;
#pragma omp simd reduction(+ : distance) // lets the sum be taken in another order, a vector at a time
    for (int i = 0; i < in->w.size; i++) distance += w[i] * (query[i] - key[i]) * (query[i] - key[i]);
    out->value[row][0] = -distance;
  }
}

void DistanceInC_backward(int rows, const DistanceInCInputs *in, const SeqResult *out) {
  const float *w = in->w.value;
  for (int row = 0; row < rows; row++) {
    const float *query = in->query.value[row], *key = in->key.value[row];
    float *d_query = in->query.gradient[row], *d_key = in->key.gradient[row], *d_w = in->w.gradient;
    float d_score = out->gradient[row][0];
#pragma omp simd
    for (int i = 0; i < in->w.size; i++) {
      float gap = query[i] - key[i];
      d_w[i] -= d_score * gap * gap;
      d_query[i] -= d_score * 2 * w[i] * gap;
      d_key[i] += d_score * 2 * w[i] * gap;
    }
  }
}

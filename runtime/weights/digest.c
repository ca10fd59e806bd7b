#include "weights/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

SeqDigest seq_weights_digest(const SeqWeights *weights) {
  uint32_t sum = 0;
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    const char *path = weights->model->weights[i].path;
    sum += (uint32_t)crc32_z(crc32_z(0, (const Bytef *)path, strlen(path)),
                             (const Bytef *)(weights->values + weights->offsets[i]),
                             seq_weight_length(weights, i) * sizeof(float));
  }
  SeqDigest digest;
  (void)snprintf(digest.text, sizeof digest.text, "%08" PRIx32, sum);
  return digest;
}

SeqDigest seq_digest_from(const char *text) {
  SeqDigest digest;
  (void)snprintf(digest.text, sizeof digest.text, "%.8s", text ? text : "");
  return digest;
}

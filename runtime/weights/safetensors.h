// The safetensors container: eight bytes of length, a JSON header of that length, then the tensors' bytes.
// https://github.com/huggingface/safetensors#format
#pragma once

#include "common/error.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

enum { SEQ_MAX_HEADER_BYTES = 100000000 }; // the format's own limit

// Row-major F32.
typedef struct {
  const char *name;
  int32_t rank;
  int64_t shape[2]; // sizes past the rank are 1
  float *values;
  int32_t stack; // as in SeqWeight. In the file it is one more dimension, the first
} SeqTensor;

// As the file has it.
json_t *seq_tensor_shape(const SeqTensor *tensor);

typedef struct {
  const char *path;
  FILE *stream;
  json_t *tensors;  // an object of descriptions, by name
  json_t *metadata; // an object of strings, or NULL
  int64_t data_start, data_bytes;
} SeqTensorFile;

// Whether it is an ordinary file that begins as one does, and as no text does.
bool seq_looks_like_tensor_file(const char *path);
// Reads the header. The file is to be closed after a failure too.
bool seq_tensor_file_open(SeqTensorFile *file, const char *path, SeqError *error);
void seq_tensor_file_close(SeqTensorFile *file);

// Fills in the values of a tensor that the file must hold with just this name and shape.
bool seq_tensor_file_read(const SeqTensorFile *file, const SeqTensor *tensor, SeqError *error);

// Replaces the file at `path` atomically.
bool seq_tensor_file_write(const char *path, json_t *metadata, const SeqTensor *tensors, int32_t count,
                           SeqError *error);

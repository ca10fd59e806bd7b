// Reads the .safetensors files that `seqc import` and `train` write.
#pragma once

#include "models.h"
#include "problem.h"

#include <jansson.h>

typedef struct {
  FILE *stream;
  long data_start;
  json_t *tensors; // by path. The units are here too, as they are in a model's table
  json_t *metadata;
} WeightsFile;

// Close it after a failure too.
bool weights_file_open(WeightsFile *file, const char *path, Problem *problem);
void weights_file_close(WeightsFile *file);

// 0 if the file does not say.
int weights_file_sample_rate(const WeightsFile *file);

// Whether the file holds weights for this model and no others. `problem` gets the first difference.
bool weights_file_fits(const WeightsFile *file, const Model *model, Problem *problem);
// How many of the model's tensors it has, where one of the right shape counts twice.
size_t weights_file_likeness(const WeightsFile *file, const Model *model);

// Fills `numbers` as `load` wants them, from a file that fits.
bool weights_file_read(const WeightsFile *file, const Model *model, float *numbers, Problem *problem);

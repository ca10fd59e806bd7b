// All the calls into Seq's libraries are here: load, reset, settle and process.
#include "capture.h"

#include "weights_file.h"

#include <stdlib.h>
#include <string.h>

Capture *capture_new(const char *path) {
  size_t path_size = strlen(path) + 1;
  Capture *capture = calloc(1, sizeof *capture + path_size);
  if (capture) memcpy(capture->path, path, path_size);
  return capture;
}

void capture_free(Capture *capture) {
  free(capture->weights);
  free(capture->state);
  free(capture);
}

static bool report_misfit(const WeightsFile *file, Problem *problem) {
  const Model *nearest = models;
  for (size_t i = 1; i < model_count; i++)
    if (weights_file_likeness(file, &models[i]) > weights_file_likeness(file, nearest)) nearest = &models[i];
  Problem difference = {""};
  weights_file_fits(file, nearest, &difference);
  return FAIL(problem,
              "it fits none of the pedal's models. The nearest is %s, but %.200s. Put its .seq file in "
              "models/, and build the pedal again",
              nearest->name, difference.text);
}

static bool choose_model(const WeightsFile *file, const Model **chosen, Problem *problem) {
  for (const Model *model = models; model < models + model_count; model++) {
    if (!weights_file_fits(file, model, problem)) continue;
    if (*chosen && strcmp((*chosen)->equations, model->equations) != 0)
      return FAIL(problem, "it fits both %s and %s. Take one out of models/, and build the pedal again",
                  (*chosen)->name, model->name);
    *chosen = model;
  }
  return *chosen || report_misfit(file, problem);
}

static bool load_weights(Capture *capture, const Model *model, const WeightsFile *file, Problem *problem) {
  float *numbers = calloc(model->number_count, sizeof *numbers);
  capture->weights = aligned_alloc(model->alignment, model->weights_size);
  capture->state = aligned_alloc(model->alignment, model->state_size);
  bool ok = (numbers && capture->weights && capture->state) || FAIL(problem, "out of memory");
  ok = ok && weights_file_read(file, model, numbers, problem);
  if (ok && model->load(capture->weights, numbers, model->number_count) != 0)
    ok = FAIL(problem, "it has a number that is not finite, or a deviation of 0");
  free(numbers);
  return ok;
}

bool capture_load(Capture *capture, Problem *problem) {
  WeightsFile file;
  const Model *model = NULL;
  bool ok = weights_file_open(&file, capture->path, problem) && choose_model(&file, &model, problem) &&
            load_weights(capture, model, &file, problem);
  if (ok) {
    capture->model = model;
    capture->sample_rate = weights_file_sample_rate(&file);
  }
  weights_file_close(&file);
  return ok;
}

void capture_restart(Capture *capture, float knob) {
  const Model *model = capture->model;
  if (!model) return;
  capture->knob = (Ramp){.target = knob};
  model->reset(capture->state, capture->weights);
  if (model->settle_with_knob)
    model->settle_with_knob(capture->state, NULL, &knob);
  else
    model->settle(capture->state);
}

void capture_process(Capture *capture, const float *in, float *out, size_t count) {
  const Model *model = capture->model;
  if (!model) {
    memmove(out, in, count * sizeof *out);
  } else if (model->process) {
    model->process(capture->state, in, out, count);
  } else {
    float knob[CAPTURE_BLOCK];
    for (size_t i = 0; i < count; i++) knob[i] = ramp_next(&capture->knob);
    model->process_with_knob(capture->state, in, knob, out, count);
  }
}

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
  if (capture->resampler) resampler_free(capture->resampler);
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

// A capture's filters are counted in samples, so at another rate it would have another tone.
static bool match_rate(Capture *capture, int host_rate, Problem *problem) {
  int rate = capture->sample_rate;
  if (!rate || rate == host_rate) return true;
  if (rate / RESAMPLER_MOST_RATIO > host_rate || host_rate / RESAMPLER_MOST_RATIO > rate)
    return FAIL(problem, "its sample rate of %d Hz is too far from the host's %d Hz", rate, host_rate);
  capture->resampler = resampler_new(host_rate, rate, CAPTURE_BLOCK);
  if (!capture->resampler) return FAIL(problem, "out of memory");
  capture->latency = resampler_latency(capture->resampler);
  return true;
}

bool capture_load(Capture *capture, int host_rate, Problem *problem) {
  WeightsFile file;
  const Model *model = NULL;
  bool ok = weights_file_open(&file, capture->path, problem) && choose_model(&file, &model, problem) &&
            load_weights(capture, model, &file, problem);
  if (ok) {
    capture->model = model;
    capture->sample_rate = weights_file_sample_rate(&file);
  }
  weights_file_close(&file);
  return ok && match_rate(capture, host_rate, problem);
}

// A model at rest may give a constant other than 0, which must fill the filters too.
static void settle_resampler(Capture *capture) {
  static const float silence[CAPTURE_BLOCK];
  float unheard[CAPTURE_BLOCK];
  resampler_reset(capture->resampler);
  for (int done = 0; done < 2 * capture->latency; done += CAPTURE_BLOCK)
    capture_process(capture, silence, unheard, CAPTURE_BLOCK);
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
  if (capture->resampler) settle_resampler(capture);
}

static void run_model(Capture *capture, const float *in, float *out, size_t count) {
  const Model *model = capture->model;
  if (model->process) {
    model->process(capture->state, in, out, count);
    return;
  }
  for (size_t done = 0, size = 0; done < count; done += size) {
    float knob[CAPTURE_BLOCK];
    for (size = 0; size < CAPTURE_BLOCK && done + size < count; size++)
      knob[size] = ramp_next(&capture->knob);
    model->process_with_knob(capture->state, in + done, knob, out + done, size);
  }
}

void capture_process(Capture *capture, const float *in, float *out, size_t count) {
  if (!capture->model) {
    memmove(out, in, count * sizeof *out);
  } else if (!capture->resampler) {
    run_model(capture, in, out, count);
  } else {
    Block block = resampler_to_capture(capture->resampler, in, count);
    run_model(capture, block.samples, block.samples, block.count);
    resampler_to_host(capture->resampler, block, out, count);
  }
}

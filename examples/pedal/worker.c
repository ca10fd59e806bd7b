// Loads and frees captures in the host's worker thread, where it is safe to allocate and to take time.
#include "pedal.h"

#include <string.h>

// In the worker thread

void add_capture(Pedal *pedal, Capture *capture) {
  pthread_mutex_lock(&pedal->lock);
  capture->next = pedal->captures;
  pedal->captures = capture;
  pthread_mutex_unlock(&pedal->lock);
}

static void free_retired(Pedal *pedal) {
  pthread_mutex_lock(&pedal->lock);
  for (Capture **link = &pedal->captures, *capture = NULL; (capture = *link);) {
    if (atomic_load(&capture->is_retired)) {
      *link = capture->next;
      capture_free(capture);
    } else {
      link = &capture->next;
    }
  }
  pthread_mutex_unlock(&pedal->lock);
}

static void log_loaded(Pedal *pedal, const Capture *capture) {
  lv2_log_note(&pedal->logger, "Seq Pedal: loaded %s as %s\n", capture->path, capture->model->name);
  if (!capture->sample_rate)
    lv2_log_warning(&pedal->logger,
                    "Seq Pedal: %s gives no sample rate, so it plays at the host's %d Hz. If it was made at "
                    "another, import it with --sample-rate\n",
                    capture->path, pedal->sample_rate);
}

Capture *prepare_capture(Pedal *pedal, const char *path) {
  Problem problem = {"out of memory"};
  Capture *capture = capture_new(path);
  if (!capture || (*path && !capture_load(capture, pedal->sample_rate, &problem))) {
    lv2_log_error(&pedal->logger, "Seq Pedal: cannot load %s: %s\n", path, problem.text);
    if (capture) capture_free(capture);
    return NULL;
  }
  if (capture->model) log_loaded(pedal, capture);
  capture_restart(capture, atomic_load(&pedal->knob));
  add_capture(pedal, capture);
  return capture;
}

// A request is an atom, with a path to load or with nothing. The response is a pointer, or NULL for a
// failure.
static LV2_Worker_Status work(LV2_Handle handle, LV2_Worker_Respond_Function respond,
                              LV2_Worker_Respond_Handle responder, uint32_t size, const void *request) {
  Pedal *pedal = handle;
  free_retired(pedal);
  if (size <= sizeof(LV2_Atom)) return LV2_WORKER_SUCCESS;
  Capture *capture = prepare_capture(pedal, LV2_ATOM_BODY_CONST(request));
  LV2_Worker_Status status = respond(responder, sizeof capture, &capture);
  if (capture && status != LV2_WORKER_SUCCESS) atomic_store(&capture->is_retired, true);
  return status;
}

// In the audio thread

static bool request(Pedal *pedal, const LV2_Atom *atom) {
  return pedal->schedule->schedule_work(pedal->schedule->handle, lv2_atom_total_size(atom), atom) ==
         LV2_WORKER_SUCCESS;
}

bool request_capture(Pedal *pedal, const LV2_Atom *path) {
  const char *text = LV2_ATOM_BODY_CONST(path);
  return path->type == pedal->uris.path && memchr(text, 0, path->size) && request(pedal, path);
}

bool request_freeing(Pedal *pedal) { return request(pedal, &(LV2_Atom){0}); }

// `chosen` changes first, so that it never points to a retired capture.
void choose_capture(Pedal *pedal, Capture *capture) {
  atomic_store(&pedal->chosen, capture);
  player_choose(&pedal->player, capture);
  pedal->must_notify = true;
}

static LV2_Worker_Status work_response(LV2_Handle handle, uint32_t size, const void *response) {
  Pedal *pedal = handle;
  Capture *capture = NULL;
  if (size == sizeof capture) memcpy(&capture, response, size);
  if (capture) choose_capture(pedal, capture);
  pedal->must_notify = true; // after a failure too, so that the host shows what is still playing
  return LV2_WORKER_SUCCESS;
}

const LV2_Worker_Interface worker_interface = {work, work_response, NULL};

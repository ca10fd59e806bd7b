// One instance of the plug-in, and what plugin.c, worker.c and state.c share.
//
// A capture's life: the host sends a path to `run`, which passes it to the worker thread. That reads, loads
// and settles the capture, and sends it back. The player fades to it, and later retires it. The worker then
// frees it.
#pragma once

#include "player.h"

#include <lv2/atom/forge.h>
#include <lv2/log/logger.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>
#include <pthread.h>

#define PEDAL_URI "urn:seq:pedal"

// In the order of pedal.ttl.
enum {
  PORT_IN,
  PORT_OUT,
  PORT_GAIN,
  PORT_KNOB,
  PORT_LEVEL,
  PORT_CONTROL,
  PORT_NOTIFY,
  PORT_LATENCY,
  PORT_COUNT
};

typedef struct {
  // These are set at the start.
  int sample_rate;
  LV2_Worker_Schedule *schedule;
  LV2_Log_Logger logger;
  struct {
    LV2_URID capture, path, get, set, property, value;
  } uris;

  // The audio thread's.
  void *ports[PORT_COUNT];
  Player player;
  LV2_Atom_Forge forge;
  bool must_notify; // the host, of which capture is chosen

  // The audio thread writes these, and others read them.
  _Atomic(Capture *) chosen;
  _Atomic float knob;

  // The audio thread never takes this lock. No capture is freed while another thread holds it.
  pthread_mutex_t lock;
  Capture *captures; // all that are not yet freed
} Pedal;

// The audio thread's requests to the worker. Each says whether the host took it.
bool request_capture(Pedal *pedal, const LV2_Atom *path);
bool request_freeing(Pedal *pedal);

// One that is settled and in the list, or NULL after logging why not. An empty path gives the dry sound.
Capture *prepare_capture(Pedal *pedal, const char *path);
void add_capture(Pedal *pedal, Capture *capture);
void choose_capture(Pedal *pedal, Capture *capture);

extern const LV2_Worker_Interface worker_interface;
extern const LV2_State_Interface state_interface;

// What an LV2 host calls: the plug-in's life, and `run`, its audio call.
#include "pedal.h"

#include <lv2/core/lv2_util.h>
#include <lv2/patch/patch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// As in pedal.ttl.
#define MOST_DECIBELS 24.0F
#define DEFAULT_KNOB 0.5F

// Life

static void map_uris(Pedal *pedal, LV2_URID_Map *map) {
  pedal->uris.capture = map->map(map->handle, PEDAL_URI "#capture");
  pedal->uris.path = map->map(map->handle, LV2_ATOM__Path);
  pedal->uris.get = map->map(map->handle, LV2_PATCH__Get);
  pedal->uris.set = map->map(map->handle, LV2_PATCH__Set);
  pedal->uris.property = map->map(map->handle, LV2_PATCH__property);
  pedal->uris.value = map->map(map->handle, LV2_PATCH__value);
}

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double sample_rate, const char *bundle,
                              const LV2_Feature *const *features) {
  (void)descriptor, (void)bundle;
  LV2_URID_Map *map = lv2_features_data(features, LV2_URID__map);
  LV2_Worker_Schedule *schedule = lv2_features_data(features, LV2_WORKER__schedule);
  Pedal *pedal = calloc(1, sizeof *pedal);
  Capture *dry = capture_new("");
  if (!map || !schedule || !pedal || !dry || pthread_mutex_init(&pedal->lock, NULL) != 0) {
    free(pedal);
    free(dry);
    return NULL;
  }
  pedal->sample_rate = (int)lround(sample_rate);
  pedal->schedule = schedule;
  lv2_log_logger_init(&pedal->logger, map, lv2_features_data(features, LV2_LOG__log));
  lv2_atom_forge_init(&pedal->forge, map);
  map_uris(pedal, map);
  pedal->player = player_new(dry, sample_rate);
  pedal->captures = dry;
  atomic_init(&pedal->chosen, dry);
  atomic_init(&pedal->knob, DEFAULT_KNOB);
  return pedal;
}

static void connect_port(LV2_Handle handle, uint32_t port, void *buffer) {
  Pedal *pedal = handle;
  if (port < PORT_COUNT) pedal->ports[port] = buffer;
}

// This is not the audio thread, and LV2 asks that the sound so far be forgotten here.
static void activate(LV2_Handle handle) {
  Pedal *pedal = handle;
  player_restart(&pedal->player);
  capture_restart(pedal->player.playing, atomic_load(&pedal->knob));
}

static void cleanup(LV2_Handle handle) {
  Pedal *pedal = handle;
  for (Capture *capture = pedal->captures, *next = NULL; capture; capture = next) {
    next = capture->next;
    capture_free(capture);
  }
  pthread_mutex_destroy(&pedal->lock);
  free(pedal);
}

// The audio call

// Hosts may pass values outside a port's range.
static float read_control(const Pedal *pedal, int port, float least, float most) {
  const float *value = pedal->ports[port];
  return fminf(fmaxf(*value, least), most);
}

static float read_factor(const Pedal *pedal, int port) {
  return powf(10, read_control(pedal, port, -MOST_DECIBELS, MOST_DECIBELS) / 20);
}

static void read_message(Pedal *pedal, const LV2_Atom_Object *message) {
  const LV2_Atom *property = NULL, *value = NULL;
  lv2_atom_object_get(message, pedal->uris.property, &property, pedal->uris.value, &value, 0);
  bool is_capture = property && property->type == pedal->forge.URID &&
                    ((const LV2_Atom_URID *)property)->body == pedal->uris.capture;
  if (message->body.otype == pedal->uris.get && (is_capture || !property)) pedal->must_notify = true;
  if (message->body.otype == pedal->uris.set && is_capture && value && !request_capture(pedal, value))
    pedal->must_notify = true;
}

static void write_notices(Pedal *pedal) {
  LV2_Atom_Forge *forge = &pedal->forge;
  LV2_Atom_Sequence *port = pedal->ports[PORT_NOTIFY];
  LV2_Atom_Forge_Frame sequence, message;
  lv2_atom_forge_set_buffer(forge, (uint8_t *)port, port->atom.size);
  lv2_atom_forge_sequence_head(forge, &sequence, 0);
  if (pedal->must_notify) {
    const Capture *chosen = atomic_load(&pedal->chosen);
    lv2_atom_forge_frame_time(forge, 0);
    lv2_atom_forge_object(forge, &message, 0, pedal->uris.set);
    lv2_atom_forge_key(forge, pedal->uris.property);
    lv2_atom_forge_urid(forge, pedal->uris.capture);
    lv2_atom_forge_key(forge, pedal->uris.value);
    bool fits = lv2_atom_forge_path(forge, chosen->path, (uint32_t)strlen(chosen->path));
    lv2_atom_forge_pop(forge, &message);
    if (!fits) lv2_atom_sequence_clear(port);
    pedal->must_notify = false;
  }
  lv2_atom_forge_pop(forge, &sequence);
}

static void run(LV2_Handle handle, uint32_t count) {
  Pedal *pedal = handle;
  Controls controls = {.gain = read_factor(pedal, PORT_GAIN),
                       .knob = read_control(pedal, PORT_KNOB, 0, 1),
                       .level = read_factor(pedal, PORT_LEVEL)};
  atomic_store(&pedal->knob, controls.knob);

  const LV2_Atom_Sequence *messages = pedal->ports[PORT_CONTROL];
  LV2_ATOM_SEQUENCE_FOREACH(messages, event) {
    if (lv2_atom_forge_is_object_type(&pedal->forge, event->body.type))
      read_message(pedal, (const LV2_Atom_Object *)&event->body);
  }
  write_notices(pedal);

  player_process(&pedal->player, controls, pedal->ports[PORT_IN], pedal->ports[PORT_OUT], count);
  *(float *)pedal->ports[PORT_LATENCY] = (float)pedal->player.playing->latency;
  if (pedal->player.has_retired && request_freeing(pedal)) pedal->player.has_retired = false;
}

// Entry

static const void *extension_data(const char *uri) {
  if (!strcmp(uri, LV2_WORKER__interface)) return &worker_interface;
  return strcmp(uri, LV2_STATE__interface) == 0 ? &state_interface : NULL;
}

LV2_SYMBOL_EXPORT const LV2_Descriptor *lv2_descriptor(uint32_t index) {
  static const LV2_Descriptor descriptor = {.URI = PEDAL_URI,
                                            .instantiate = instantiate,
                                            .connect_port = connect_port,
                                            .activate = activate,
                                            .run = run,
                                            .cleanup = cleanup,
                                            .extension_data = extension_data};
  return index == 0 ? &descriptor : NULL;
}

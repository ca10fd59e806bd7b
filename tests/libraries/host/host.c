// An LV2 host for the pedal, which it finds by LV2_PATH. It takes samples from in.f32 and writes out.f32. It
// prints the plug-in's log and notices, and last how often the audio thread called the allocator.
//
// usage: pedal_host RATE COMMAND...
//   gain=X knob=X level=X  turn a control
//   load=PATH  ask         send patch:Set or patch:Get with the next block
//   play=COUNT             run so many samples
//   block=COUNT  in-place  say how they are run
//   save=DIR  restore=DIR  the plug-in's state
//   reactivate
//   slow=COUNT             run the worker beside so many blocks, and not between two
//   free-wheel             run it within `run`, as a host may when it renders to a file
//   held                   print how many blocks of memory the worker has not freed
//   latency                print what the plug-in reports
//   waste                  call each of the allocator's functions as the audio thread
#include "allocations.h"

#include <lilv/lilv.h>
#include <lv2/atom/forge.h>
#include <lv2/log/log.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PEDAL "urn:seq:pedal"

enum { MOST_URIS = 256, MOST_MESSAGES = 16, MESSAGE_BYTES = 8192, MOST_SAMPLES = 8192, MOST_PORTS = 16 };

typedef struct {
  _Alignas(8) uint8_t bytes[MESSAGE_BYTES];
  uint32_t size;
} Message;

typedef struct {
  Message messages[MOST_MESSAGES];
  int count;
} Queue;

static LilvWorld *world;
static const LilvPlugin *plugin;
static LilvInstance *instance;
static const LV2_Worker_Interface *worker;
static FILE *in_file, *out_file;
static float in[MOST_SAMPLES], out[MOST_SAMPLES], controls[MOST_PORTS];
static Message control, notify;
static LV2_Atom_Forge forge;
static LV2_Atom_Forge_Frame control_frame;
static Tally audio_tally, worker_tally;
static long block = 64, slowness;
static bool is_in_place, is_free_wheeling;

static void require(bool ok, const char *what) {
  if (ok) return;
  fprintf(stderr, "pedal_host: failed at %s\n", what);
  exit(EXIT_FAILURE);
}

// Features

static char *uris[MOST_URIS];

static LV2_URID map_uri(LV2_URID_Map_Handle handle, const char *uri) {
  (void)handle;
  LV2_URID id = 1;
  while (uris[id] && strcmp(uris[id], uri) != 0) require(++id < MOST_URIS, uri);
  if (!uris[id]) uris[id] = strdup(uri);
  return id;
}

static const char *unmap_uri(LV2_URID_Unmap_Handle handle, LV2_URID id) { return (void)handle, uris[id]; }

static LV2_URID_Map map = {NULL, map_uri};
static LV2_URID_Unmap unmap = {NULL, unmap_uri};

LV2_LOG_FUNC(3, 0)
static int print_log(LV2_Log_Handle handle, LV2_URID type, const char *format, va_list rest) {
  (void)handle;
  printf("%s: ", strchr(uris[type], '#') + 1);
  return vprintf(format, rest);
}

// The worker. It has `taken` and `responses` while its thread runs.

static Queue requests, taken, responses;
static pthread_t worker_thread;
static long worker_age = -1; // in blocks, or -1 while it does not run

static LV2_Worker_Status push(void *handle, uint32_t size, const void *data) {
  Queue *queue = handle;
  if (queue->count == MOST_MESSAGES || size > MESSAGE_BYTES) return LV2_WORKER_ERR_NO_SPACE;
  Message *message = &queue->messages[queue->count++];
  message->size = size;
  memcpy(message->bytes, data, size);
  return LV2_WORKER_SUCCESS;
}

static LV2_Worker_Status schedule_work(LV2_Worker_Schedule_Handle handle, uint32_t size, const void *data) {
  if (!is_free_wheeling) return push(handle, size, data);
  LV2_Handle pedal = lilv_instance_get_handle(instance);
  return worker->work(pedal, worker->work_response, pedal, size, data);
}

static void *work(void *pedal) {
  count_allocations(&worker_tally);
  for (int i = 0; i < taken.count; i++)
    worker->work(pedal, push, &responses, taken.messages[i].size, taken.messages[i].bytes);
  count_allocations(NULL);
  return NULL;
}

static void join_worker(void) {
  if (worker_age < 0) return;
  pthread_join(worker_thread, NULL);
  worker_age = -1;
  count_allocations(&audio_tally);
  for (int i = 0; i < responses.count; i++)
    worker->work_response(lilv_instance_get_handle(instance), responses.messages[i].size,
                          responses.messages[i].bytes);
  count_allocations(NULL);
  responses.count = 0;
}

// Its answers come at a known block, however long it takes.
static void tend_worker(void) {
  if (worker_age < 0 && requests.count) {
    taken = requests;
    requests.count = 0;
    require(pthread_create(&worker_thread, NULL, work, lilv_instance_get_handle(instance)) == 0,
            "the worker");
    worker_age = 0;
  }
  if (worker_age >= slowness) join_worker();
  if (worker_age >= 0) worker_age++;
}

// Ports

// -1 if there is none.
static int find_port(const char *symbol) {
  LilvNode *node = lilv_new_string(world, symbol);
  const LilvPort *port = lilv_plugin_get_port_by_symbol(plugin, node);
  lilv_node_free(node);
  return port ? (int)lilv_port_get_index(plugin, port) : -1;
}

static void connect_port(const char *symbol, void *buffer) {
  require(find_port(symbol) >= 0, symbol);
  lilv_instance_connect_port(instance, (uint32_t)find_port(symbol), buffer);
}

static void clear_control(void) {
  lv2_atom_forge_set_buffer(&forge, control.bytes, sizeof control.bytes);
  lv2_atom_forge_sequence_head(&forge, &control_frame, 0);
}

static void send_patch(const char *type, const char *path) {
  LV2_Atom_Forge_Frame frame;
  lv2_atom_forge_frame_time(&forge, 0);
  lv2_atom_forge_object(&forge, &frame, 0, map_uri(NULL, type));
  if (path) {
    lv2_atom_forge_key(&forge, map_uri(NULL, LV2_PATCH__property));
    lv2_atom_forge_urid(&forge, map_uri(NULL, PEDAL "#capture"));
    lv2_atom_forge_key(&forge, map_uri(NULL, LV2_PATCH__value));
    lv2_atom_forge_path(&forge, path, (uint32_t)strlen(path));
  }
  lv2_atom_forge_pop(&forge, &frame);
}

static void print_notices(void) {
  const LV2_Atom_Sequence *notices = (const LV2_Atom_Sequence *)notify.bytes;
  require(notices->atom.type == forge.Sequence, "the notices");
  LV2_ATOM_SEQUENCE_FOREACH(notices, event) {
    const LV2_Atom_Object *notice = (const LV2_Atom_Object *)&event->body;
    const LV2_Atom *value = NULL;
    lv2_atom_object_get(notice, map_uri(NULL, LV2_PATCH__value), &value, 0);
    require(notice->body.otype == map_uri(NULL, LV2_PATCH__Set) && value && value->type == forge.Path,
            "a notice");
    printf("Chosen: '%s'\n", (const char *)LV2_ATOM_BODY_CONST(value));
  }
}

// Commands

static void run_block(size_t count) {
  float *result = is_in_place ? in : out;
  connect_port("out", result);
  require(count <= MOST_SAMPLES && fread(in, sizeof *in, count, in_file) == count, "in.f32");
  *(LV2_Atom *)notify.bytes = (LV2_Atom){sizeof notify.bytes - sizeof(LV2_Atom), forge.Chunk};
  count_allocations(&audio_tally);
  lilv_instance_run(instance, (uint32_t)count);
  count_allocations(NULL);
  require(fwrite(result, sizeof *result, count, out_file) == count, "out.f32");
  clear_control();
  print_notices();
  tend_worker();
}

static void play(long count) {
  for (; count > block; count -= block) run_block((size_t)block);
  run_block((size_t)count);
}

static void save(const char *folder) {
  LilvState *state = lilv_state_new_from_instance(plugin, instance, &map, NULL, folder, folder, folder, NULL,
                                                  NULL, LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE, NULL);
  require(state && lilv_state_save(world, &map, &unmap, state, NULL, folder, "state.ttl") == 0, "saving");
  lilv_state_free(state);
}

static void restore(const char *folder) {
  char path[MESSAGE_BYTES];
  snprintf(path, sizeof path, "%s/state.ttl", folder);
  LilvState *state = lilv_state_new_from_file(world, &map, NULL, path);
  require(state, path);
  join_worker();
  lilv_state_restore(state, instance, NULL, NULL, 0, NULL);
  lilv_state_free(state);
}

static void reactivate(void) {
  join_worker();
  lilv_instance_deactivate(instance);
  lilv_instance_activate(instance);
}

static void waste(void) {
  count_allocations(&audio_tally);
  void *volatile blocks[] = {malloc(8), calloc(1, 8), aligned_alloc(64, 64)};
  blocks[0] = realloc(blocks[0], 800);
  for (int i = 0; i < 3; i++) free(blocks[i]);
  count_allocations(NULL);
}

static void obey(char *command) {
  char *value = command;
  strsep(&value, "=");
  const char *text = value ? value : "";
  long count = strtol(text, NULL, 10);
  // clang-format off
  if (!strcmp(command, "latency")) printf("Latency: %g\n", (double)controls[find_port(command)]);
  else if (find_port(command) >= 0) controls[find_port(command)] = strtof(text, NULL);
  else if (!strcmp(command, "load")) send_patch(LV2_PATCH__Set, text);
  else if (!strcmp(command, "ask")) send_patch(LV2_PATCH__Get, NULL);
  else if (!strcmp(command, "play")) play(count);
  else if (!strcmp(command, "block")) block = count;
  else if (!strcmp(command, "in-place")) is_in_place = true;
  else if (!strcmp(command, "save")) save(text);
  else if (!strcmp(command, "restore")) restore(text);
  else if (!strcmp(command, "reactivate")) reactivate();
  else if (!strcmp(command, "slow")) slowness = count;
  else if (!strcmp(command, "free-wheel")) is_free_wheeling = true;
  else if (!strcmp(command, "held")) printf("Held: %ld\n", worker_tally.allocated - worker_tally.freed);
  else if (!strcmp(command, "waste")) waste();
  else require(false, command);
  // clang-format on
}

static void start(double rate) {
  world = lilv_world_new();
  lilv_world_load_all(world);
  LilvNode *uri = lilv_new_uri(world, PEDAL);
  plugin = lilv_plugins_get_by_uri(lilv_world_get_all_plugins(world), uri);
  lilv_node_free(uri);
  require(plugin && lilv_plugin_get_num_ports(plugin) <= MOST_PORTS, PEDAL);

  static LV2_Worker_Schedule schedule = {&requests, schedule_work};
  static LV2_Log_Log log = {.vprintf = print_log};
  static const LV2_Feature features[] = {
      {LV2_URID__map, &map}, {LV2_WORKER__schedule, &schedule}, {LV2_LOG__log, &log}};
  instance = lilv_plugin_instantiate(plugin, rate,
                                     (const LV2_Feature *[]){features, features + 1, features + 2, NULL});
  require(instance, "instantiating");
  worker = lilv_instance_get_extension_data(instance, LV2_WORKER__interface);

  lilv_plugin_get_port_ranges_float(plugin, NULL, NULL, controls);
  for (uint32_t i = 0; i < lilv_plugin_get_num_ports(plugin); i++)
    lilv_instance_connect_port(instance, i, &controls[i]);
  connect_port("in", in);
  connect_port("control", control.bytes);
  connect_port("notify", notify.bytes);
  lv2_atom_forge_init(&forge, &map);
  clear_control();
  lilv_instance_activate(instance);
}

int main(int argc, char **argv) {
  static char buffer[BUFSIZ];
  setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
  in_file = fopen("in.f32", "rb");
  out_file = fopen("out.f32", "wb");
  require(argc > 1 && in_file && out_file, "the start");
  start(strtod(argv[1], NULL));
  for (int i = 2; i < argc; i++) obey(argv[i]);
  join_worker();
  lilv_instance_deactivate(instance);
  lilv_instance_free(instance);
  lilv_world_free(world);
  printf("Audio thread: %ld allocated, %ld freed\n", audio_tally.allocated, audio_tally.freed);
  fclose(in_file);
  return fclose(out_file) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "cli/session.h"

#include "cli/crash.h"
#include "cli/print.h"
#include "cli/train.h"
#include "common/interrupt.h"
#include "common/lock.h"
#include "weights/weights_file.h"

#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

struct SeqSession {
  Host host; // first, so that its callbacks find the rest
  const SeqModel *model;
  locale_t locale;
  const SeqCall *call;
  atomic_bool stops;
  SeqInstance held;     // without weights at first, and without threads until a command needs them
  int32_t thread_count; // that was asked for
  pid_t threads_owner;
  char *text;
  OutputNumbers outputs[SEQ_MAX_LOSSES];
};

static const Command *const commands[] = {&train_command, &predict_command, &eval_command,
                                          &score_command, &inspect_command, NULL};

static void forget_results(SeqSession *session) {
  free(session->text);
  session->text = NULL;
  for (int32_t i = 0; i < SEQ_MAX_LOSSES; i++) {
    seq_bytes_release(&session->outputs[i].numbers);
    session->outputs[i].answered = 0;
  }
}

// The held weights

// A fork has none of its parent's threads, and would wait for them for ever.
static void forget_threads_of_parent(SeqSession *session) {
  if (session->threads_owner != getpid()) session->held.shards = NULL;
}

// Each call may come on another thread.
static void enter_gpu(const SeqSession *session) {
  if (session->held.gpu) seq_gpu_enter(session->held.gpu);
}

static void end_threads(SeqSession *session) {
  enter_gpu(session);
  forget_threads_of_parent(session);
  seq_shards_free(session->held.shards);
  session->held.shards = NULL;
}

static bool start_held(Host *host, int32_t thread_count, SeqError *error) {
  SeqSession *session = (SeqSession *)host;
  enter_gpu(session);
  forget_threads_of_parent(session);
  if (session->held.shards && session->thread_count == thread_count) return true;
  end_threads(session);
  session->thread_count = thread_count;
  session->threads_owner = getpid();
  return seq_instance_start(&session->held, thread_count, error);
}

// Takes over the instance, which it releases unless `ok`.
static bool hold(SeqSession *session, SeqInstance instance, bool ok, bool is_new) {
  if (ok) end_threads(session);
  seq_instance_release(ok ? &session->held : &instance);
  if (!ok) return false;
  session->held = instance;
  session->host.held = &session->held;
  session->host.are_held_new = is_new;
  return true;
}

static bool initialise(SeqSession *session, json_t *metadata, SeqError *error) {
  Options defaults = {.model = session->model};
  SeqInstance instance = {0};
  SeqTensorFile given = {.path = "what was given", .metadata = metadata};
  bool ok = options_set_defaults(&defaults, train_command.flags, error) &&
            seq_instance_open(&instance, session->model, NULL, error) &&
            seq_vocabularies_load(&given, instance.vocabularies, false, error) &&
            seq_instance_initialise(&instance, defaults.seed.whole, defaults.init.initialiser, error);
  options_release(&defaults, train_command.flags);
  return hold(session, instance, ok, true);
}

bool seq_session_initialise(SeqSession *session, const char *metadata, SeqError *error) {
  locale_t callers = uselocale(session->locale);
  json_t *parsed = json_loads(metadata, 0, NULL);
  bool ok =
      parsed ? initialise(session, parsed, error) : seq_fail(error, SEQ_BAD_DATA, "the metadata is not JSON");
  json_decref(parsed);
  uselocale(callers);
  return ok;
}

bool seq_session_load(SeqSession *session, const char *path, SeqError *error) {
  locale_t callers = uselocale(session->locale);
  SeqInstance instance = {0};
  bool ok = seq_instance_open(&instance, session->model, path, error);
  uselocale(callers);
  return hold(session, instance, ok, false);
}

bool seq_session_save(SeqSession *session, const char *path, SeqError *error) {
  locale_t callers = uselocale(session->locale);
  const SeqInstance *held = &session->held;
  forget_results(session);
  SeqLock lock = {0};
  SeqKept kept = {0};
  bool ok = check_units(held->vocabularies, error) && seq_check_output(path, SEQ_FILE_WEIGHTS, error) &&
            seq_lock(&lock, path, error) &&
            (!seq_is_other_than_saved(path) || seq_keep(&kept, path, 0, error)) &&
            seq_weights_save(path, held->weights, held->vocabularies, error);
  if (ok) seq_stamp_saved(path);
  if (seq_settle_kept(&kept, ok) && asprintf(&session->text, SEQ_KEPT_FORMAT, kept.path, kept.old_name) < 0)
    session->text = NULL;
  seq_unlock(&lock);
  uselocale(callers);
  return ok;
}

void seq_session_get(const SeqSession *session, int32_t weight, float *values) {
  const SeqWeights *weights = session->held.weights;
  memcpy(values, weights->values + weights->offsets[weight],
         seq_weight_length(weights, weight) * sizeof(float));
}

bool seq_session_put(SeqSession *session, int32_t weight, const float *values, SeqError *error) {
  SeqWeights *weights = session->held.weights;
  SeqTensor tensor = seq_weight_tensor(weights, weight);
  size_t length = seq_weight_length(weights, weight);
  if (memcmp((const char *)tensor.values, (const char *)values, length * sizeof(float)) == 0) return true;
  for (size_t i = 0; i < length; i++)
    if (isnan(values[i])) return seq_fail(error, SEQ_BAD_WEIGHTS, "the weight `%s` holds a NaN", tensor.name);
  memcpy(tensor.values, values, length * sizeof(float));
  session->host.are_held_new = false;
  forget_threads_of_parent(session);
  if (weights->device) end_threads(session); // so all go to the GPU at once, when they are next needed
  if (session->held.shards)
    seq_weights_pack(weights, (SeqSlice){weight, 0, tensor.shape[0]}, session->held.shards->trains);
  return true;
}

// Events

// Takes over the event, which is lost if memory has run out.
static void tell(const Host *host, json_t *event) {
  char *text = json_dumps(event, 0);
  if (text) ((const SeqSession *)host)->call->hear(text);
  free(text);
  json_decref(event);
}

static void say(Host *host, SeqText line) { tell(host, json_pack("{so}", "line", json_escaped(line))); }
static void warn(Host *host, const SeqError *doubt) { tell(host, json_failure("warning", doubt)); }
static int count_bar_columns(Host *host) { return ((const SeqSession *)host)->call->bar_columns; }

static void draw_bar(Host *host, const Bar *bar) {
  tell(host, !bar ? json_pack("{sn}", "bar")
                  : json_pack("{s{sf ss ss ss}}", "bar", "share", bar->share, "label", bar->label, "figures",
                              bar->figures, "line", bar->line));
}

// Training

static bool is_asked_to_stop(void *context) {
  (void)context;
  return seq_is_raised(seq_interrupt);
}

static bool hold_result(SeqSession *session, SeqTrainer *trainer, SeqError *error) {
  SeqWeights saved = *trainer->instance.weights;
  saved.values = seq_trainer_saved_values(trainer);
  SeqInstance instance = {0};
  bool ok = seq_instance_open(&instance, session->model, NULL, error) &&
            seq_instance_copy(&instance, trainer->instance.vocabularies, &saved, error);
  ok = hold(session, instance, ok, false);
  if (trainer->instance.gpu) seq_gpu_enter(trainer->instance.gpu);
  return ok;
}

static bool run_trainer(Host *host, Training *training, SeqError *error) {
  SeqSession *session = (SeqSession *)host;
  SeqTrainer *trainer = &training->trainer;
  trainer->callbacks.should_stop = is_asked_to_stop;
  if (seq_trainer_run(trainer, error) && seq_trainer_finish(trainer, error))
    return hold_result(session, trainer, error);
  int64_t done = seq_updates_done(&trainer->updater);
  if (done == 0 || (error->status != SEQ_STOPPED && error->status != SEQ_NO_MEMORY)) return false;
  SeqError later;
  bool is_saved = seq_trainer_save(trainer, &later);
  progress_clear(&training->progress);
  if (is_saved)
    print_note("Stopped after update %lld%s", (long long)done,
               host->run_path ? "" : "; a run that resumes goes on from there");
  if (!hold_result(session, trainer, &later) || !is_saved) print_warning(&later);
  return false;
}

// Commands

static bool run(SeqSession *session, const SeqCall *call, SeqError *error) {
  const Command *const *command = commands;
  while (*command && strcmp((*command)->name, *call->words) != 0) command++;
  if (!*command) return seq_fail(error, SEQ_BAD_REQUEST, "unknown command `%s`", *call->words);
  // Its threads and their memory would lie idle beside the trainer's.
  if (*command == &train_command) end_threads(session);
  Options options = {.model = session->model, .host = &session->host, .command = (*command)->name};
  bool ok = options_set_defaults(&options, (*command)->flags, error) &&
            run_command(*command, &options, call->words + 1, error);
  options_release(&options, (*command)->flags);
  SeqVocabularies *vocabularies = session->held.vocabularies;
  if (vocabularies) {
    seq_vocabulary_release(&vocabularies->new_labels);
    vocabularies->new_labels = (SeqVocabulary){0};
  }
  // A report leaves the memory of a backward pass, and a batch that did not fit may leave more.
  if (*command == &inspect_command || (!ok && error->status == SEQ_NO_MEMORY)) end_threads(session);
  return ok;
}

bool seq_session_run(SeqSession *session, const SeqCall *call, SeqError *error) {
  forget_results(session);
  Host *host = &session->host;
  size_t length = 0;
  if (!(host->results = open_memstream(&session->text, &length))) return seq_out_of_memory(error);
  session->call = call;
  host->data = call->data;
  host->valid = call->valid;
  host->run_path = call->run_path;
  locale_t callers = uselocale(session->locale);
  seq_interrupt = &session->stops;
  bool ok = run(session, call, error) && flush_results(host->results, "the results", error);
  seq_interrupt = NULL;
  uselocale(callers);
  return (fclose(host->results) == 0 || !ok || seq_out_of_memory(error)) && ok;
}

void seq_session_stop(SeqSession *session, bool stops) { session->stops = stops; }

const char *seq_session_text(const SeqSession *session) { return session->text; }

const float *seq_session_numbers(const SeqSession *session, int32_t output, size_t *count) {
  *count = session->outputs[output].numbers.length / sizeof(float);
  return session->outputs[output].numbers.data;
}

// Describing

static json_t *describe_port(const SeqModel *model, const SeqPort *port) {
  json_t *columns = json_array();
  for (int32_t i = 0; !port->is_nested && i < seq_column_count(port); i++)
    columns = with_item(columns, json_string(seq_column_name(port, i)));
  // clang-format off
  return json_pack("{ss ss si si sb sb ss? so}",
      "name", port->name,
      "kind", seq_port_kind_name(port->kind),
      "width", port->width,
      "levels", port->level_count,
      "is_input", port < model->ports + model->input_count,
      "standardize", port->standardize,
      "vocabulary", seq_port_has_tokens(port) ? model->ports[port->vocabulary].name : NULL,
      "columns", columns);
  // clang-format on
}

// Each with how it takes a value.
static json_t *describe_flags(const Command *command) {
  json_t *flags = json_object();
  for (const SeqFlag *flag = command->flags; flag->name; flag++)
    flags = with_key(flags, seq_spell_flag(flag).text,
                     json_string(!flag->type->placeholder ? "none"
                                 : is_listed(flag)        ? "each"
                                                          : "one"));
  return flags;
}

static json_t *describe(const SeqSession *session) {
  const SeqModel *model = session->model;
  const SeqInstance *held = session->host.held;
  json_t *ports = json_array(), *paths = json_array(), *flags = json_object();
  for (int32_t i = 0; i < model->port_count; i++)
    ports = with_item(ports, describe_port(model, &model->ports[i]));
  for (int32_t i = 0; i < model->weight_count; i++)
    paths = with_item(paths, json_string(model->weights[i].path));
  for (const Command *const *command = commands; *command; command++)
    flags = with_key(flags, (*command)->name, describe_flags(*command));
  json_t *whole =
      json_pack("{ss so so so}", "name", model->name, "ports", ports, "paths", paths, "flags", flags);
  if (!held) return whole;
  json_t *shapes = json_array();
  for (int32_t i = 0; i < model->weight_count; i++) {
    SeqTensor tensor = seq_weight_tensor(held->weights, i);
    shapes = with_item(shapes, seq_tensor_shape(&tensor));
  }
  return with_key(with_key(whole, "shapes", shapes), "metadata",
                  seq_weights_metadata(SEQ_WEIGHTS_FORMAT, held->vocabularies));
}

bool seq_session_describe(SeqSession *session, SeqError *error) {
  forget_results(session);
  locale_t callers = uselocale(session->locale);
  json_t *description = describe(session);
  session->text = json_dumps(description, JSON_COMPACT);
  json_decref(description);
  uselocale(callers);
  return session->text || seq_out_of_memory(error);
}

// The session

SeqSession *seq_session_new(const SeqModel *model, SeqError *error) {
  if (!check_processor(model, error)) return NULL;
  SeqSession *session = calloc(1, sizeof *session);
  locale_t locale = session ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
  if (!locale) {
    free(session);
    seq_out_of_memory(error);
    return NULL;
  }
  session->host = (Host){.say = say,
                         .warn = warn,
                         .count_bar_columns = count_bar_columns,
                         .draw_bar = draw_bar,
                         .run_trainer = run_trainer,
                         .is_within_program = true,
                         .start_held = start_held,
                         .outputs = session->outputs};
  session->model = model;
  session->locale = locale;
  return session;
}

void seq_session_free(SeqSession *session) {
  if (!session) return;
  forget_results(session);
  end_threads(session);
  seq_instance_release(&session->held);
  freelocale(session->locale);
  free(session);
}

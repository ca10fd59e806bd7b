// What a checkpoint notes beside the trainer's own state: the settings, which data it was, and the log's
// place.
#include "cli/training.h"

#include <stdlib.h>
#include <unistd.h>

#define NOTE_FIELDS "{s:o, s:I, s:I, s:f, s:o, s:o, s:b}"

// Settings

static json_t *spell_setting(const Value *value) {
  json_t *text = json_string(value->each ? value->each[0] : value->text);
  for (int32_t i = 1; text && value->each && i < value->count; i++) {
    json_t *longer = json_sprintf("%s,%s", json_string_value(text), value->each[i]);
    json_decref(text);
    text = longer;
  }
  return text;
}

// Each with its origin, which decides between `epochs` and `updates`.
static json_t *list_settings(const Options *options) {
  json_t *settings = json_object();
  for (const SeqFlag *flag = setting_flags; flag->name; flag++) {
    const Value *value = options_value(options, flag);
    if (!value->origin || json_object_set_new(settings, flag->name,
                                              json_pack("[oi]", spell_setting(value), value->origin)) == 0)
      continue;
    json_decref(settings);
    return NULL;
  }
  return settings;
}

// Those that say when to stop and what to write may change, since they change no update.
static bool is_overridden(const Options *options, const Value *value) {
  if (value == &options->epochs || value == &options->updates)
    return options->epochs.origin == BY_FLAG || options->updates.origin == BY_FLAG;
  return value->origin == BY_FLAG && (value == &options->threads || value == &options->patience ||
                                      value == &options->log_every || value == &options->save_every);
}

static bool means_the_same(const SeqFlag *flag, const Value *given, const char *spelling,
                           const Value *recalled) {
  if (value_type(flag) == VALUE_PATHS || value_type(flag) == VALUE_INITIALISER)
    return recalled->origin && strcmp(spelling, recalled->text) == 0;
  return recalled->origin && given->count == recalled->count && given->whole == recalled->whole &&
         given->amount == recalled->amount && given->choice == recalled->choice;
}

static bool recall_setting(Options *options, const SeqFlag *flag, const SeqCheckpoint *checkpoint,
                           SeqError *error) {
  const Value *value = options_value(options, flag);
  json_t *stored = json_object_get(options->recalled, flag->name);
  const char *text = flag->fallback; // for a setting that is newer than the checkpoint
  int origin = BY_DEFAULT;
  if (stored && (json_unpack(stored, "[si]", &text, &origin) != 0 || origin < BY_DEFAULT || origin > BY_FLAG))
    return seq_checkpoint_is_damaged(checkpoint, error);
  Value given = *value;
  json_t *spelling = value->origin == BY_FLAG ? spell_setting(value) : NULL;
  bool ok = options_replace(options, flag, text, (Origin)origin, error);
  if (ok && spelling && !means_the_same(flag, &given, json_string_value(spelling), value))
    ok = seq_fail(error, SEQ_BAD_REQUEST,
                  "cannot resume with %s %s, as the run has %s; leave that flag out, or start a new run from "
                  "its weights with --from in place of --resume",
                  seq_spell_flag(flag).text, json_string_value(spelling), text ? text : "none");
  json_decref(spelling);
  return ok;
}

static bool recall_from(Options *options, const char *path, SeqError *error) {
  if (access(path, F_OK) != 0)
    return seq_fail(error, SEQ_BAD_FILE,
                    "there is no run to resume, as %s does not exist; leave out --resume to start one", path);
  SeqCheckpoint checkpoint;
  bool ok = seq_checkpoint_open(&checkpoint, path, error);
  if (ok) options->recalled = json_incref(json_object_get(checkpoint.notes, "settings"));
  ok = ok && (json_is_object(options->recalled) || seq_checkpoint_is_damaged(&checkpoint, error));
  Options given = *options;
  for (const SeqFlag *flag = setting_flags; ok && flag->name; flag++)
    ok = is_overridden(&given, options_value(&given, flag)) ||
         recall_setting(options, flag, &checkpoint, error);
  seq_checkpoint_close(&checkpoint);
  return ok;
}

bool recall_settings(Options *options, SeqError *error) {
  if (!options->resume.origin || !options->weights.origin) return true;
  char *path = checkpoint_path_for(options->weights.text);
  bool ok = path ? recall_from(options, path, error) : seq_out_of_memory(error);
  free(path);
  return ok;
}

// The run

bool recall_run(Training *training, SeqCheckpoint *checkpoint, SeqError *error) {
  json_t *settings = NULL, *terms = NULL, *log = NULL;
  json_int_t data = 0, valid = 0;
  int is_finished = 0;
  if (json_unpack(checkpoint->notes, NOTE_FIELDS, "settings", &settings, "data", &data, "valid", &valid,
                  "loss", &training->recent.sum, "terms", &terms, "log", &log, "finished",
                  &is_finished) != 0 ||
      !json_is_number(terms) || !log_recall(&training->log, log))
    return seq_checkpoint_is_damaged(checkpoint, error);
  training->recent.terms = json_number_value(terms);
  const char *changed = data != training->data.fingerprint     ? "data"
                        : valid != training->valid.fingerprint ? "valid"
                                                               : NULL;
  if (changed)
    return seq_fail(
        error, SEQ_BAD_DATA,
        "cannot resume: --%s is not what the run in %s had; to train its weights on other data, use --from",
        changed, checkpoint->file.path);
  training->files.has_checkpoint = true;
  training->is_validation_due = json_is_true(json_object_get(checkpoint->notes, "validation_due"));
  return seq_checkpoint_restore(checkpoint, &training->trainer, &training->best, error);
}

// Saving

bool save_checkpoint(Training *training, bool is_finished, SeqError *error) {
  RunFiles *files = &training->files;
  if (!files->checkpoint_path || !is_leader(training)) return true;
  if (!clear_earlier_checkpoint(training, error)) return false;
  files->has_checkpoint = true;
  // clang-format off
  json_t *notes = json_pack(NOTE_FIELDS,
      "settings", list_settings(training->options),
      "data", (json_int_t)training->data.fingerprint,
      "valid", (json_int_t)training->valid.fingerprint,
      "loss", training->recent.sum,
      "terms", json_real(training->recent.terms),
      "log", log_note(&training->log),
      "finished", is_finished);
  // clang-format on
  bool ok =
      json_object_set_new(notes, "validation_due", json_boolean(training->is_validation_due)) == 0 &&
              json_object_set_new(notes, "holds_out_last", json_boolean(training->holds_out_last)) == 0 &&
              json_object_set_new(notes, "predates_times", json_boolean(training->predates_times)) == 0
          ? seq_checkpoint_save(files->checkpoint_path, &training->trainer, training->instance.vocabularies,
                                &training->best, notes, error)
          : seq_out_of_memory(error);
  json_decref(notes);
  return ok;
}

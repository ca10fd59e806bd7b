// The curves of a training log, thinned to as many points as a figure can show.
#include "cli/print.h"
#include "formats/lines.h"
#include "report/report.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_POINTS = 1000, MOST_CURVES = 16 };

// A point stands for `span` lines, and the last for `filled` of them.
typedef struct {
  char name[32];
  double updates[MOST_POINTS], values[MOST_POINTS];
  int32_t count;
  int64_t span, filled;
} Curve;

typedef struct {
  Curve curves[MOST_CURVES];
  int32_t count;
  double last_update, best_update;
} Log;

static double merge(const Curve *curve, double earlier, double later, double later_share) {
  return strcmp(curve->name, "max_gradient_norm") ? earlier + (later - earlier) * later_share
                                                  : fmax(earlier, later);
}

static void add_point(Curve *curve, double update, double value) {
  if (curve->filled == curve->span && curve->count == MOST_POINTS) {
    curve->count /= 2;
    curve->filled = curve->span *= 2;
    for (int32_t i = 0; i < curve->count; i++) {
      curve->updates[i] = curve->updates[2 * i + 1];
      curve->values[i] = merge(curve, curve->values[2 * i], curve->values[2 * i + 1], 0.5);
    }
  }
  if (curve->filled == curve->span) {
    curve->values[curve->count++] = value;
    curve->filled = 0;
  }
  int32_t last = curve->count - 1;
  curve->updates[last] = update;
  curve->values[last] = merge(curve, curve->values[last], value, 1 / (double)++curve->filled);
}

static bool is_drawn(const char *key) {
  return !strcmp(key, "loss") || !strcmp(key, "rate") || strstr(key, "gradient_norm") ||
         !strncmp(key, "valid_", strlen("valid_"));
}

static Curve *find_curve(Log *log, const char *name) {
  for (int32_t i = 0; i < log->count; i++)
    if (!strcmp(log->curves[i].name, name)) return &log->curves[i];
  if (log->count == MOST_CURVES || strlen(name) >= sizeof log->curves->name) return NULL;
  Curve *curve = &log->curves[log->count++];
  curve->count = 0;
  curve->span = curve->filled = 1;
  memcpy(curve->name, name, strlen(name) + 1);
  return curve;
}

// Where a file holds several runs, the last is the one that is drawn.
static void add_entry(Log *log, json_t *entry, double update) {
  if (update < log->last_update) {
    log->count = 0;
    log->best_update = NAN;
  }
  log->last_update = update;
  if (json_is_true(json_object_get(entry, "best"))) log->best_update = update;
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(entry, key, value) {
    Curve *curve = json_is_number(value) && is_drawn(key) ? find_curve(log, key) : NULL;
    if (curve) add_point(curve, update, json_number_value(value));
  }
}

// Lines that are not JSON's objects are passed over, as progress may have been printed to the same file.
static bool read_log(Log *log, const char *path, SeqError *error) {
  SeqLines *lines = seq_lines_open(path, NULL, false, error);
  if (!lines) return false;
  SeqLine line;
  SeqRead read = SEQ_READ_ONE;
  int64_t damaged_count = 0, first_damaged = 0;
  while ((read = seq_lines_next(lines, true, &line, error)) != SEQ_READ_END && read != SEQ_READ_FAILED) {
    json_t *entry = json_loadb(line.text.start, line.text.length, 0, NULL);
    const json_t *update = json_object_get(entry, "update");
    if (json_is_number(update)) add_entry(log, entry, json_number_value(update));
    if (!entry && line.text.length && line.text.start[0] == '{' && !damaged_count++)
      first_damaged = line.number;
    json_decref(entry);
  }
  seq_lines_close(lines);
  if (damaged_count)
    print_doubt("left out %" PRId64 " line%s of %s, as cut off or damaged; the first is line %" PRId64,
                damaged_count, seq_plural(damaged_count), seq_file_name(path), first_damaged);
  return read == SEQ_READ_END &&
         (log->count ||
          seq_fail(error, SEQ_BAD_DATA, "%s has no line such as `train --log` writes", seq_file_name(path)));
}

static bool add_curve(json_t *curves, const Curve *curve, SeqError *error) {
  json_t *points = json_array();
  bool ok = seq_put(curves, curve->name, points, error);
  for (int32_t i = 0; ok && i < curve->count; i++)
    ok = seq_append(
        points,
        json_pack("[Io]", (json_int_t)fmin(fabs(curve->updates[i]), 0x1p53), json_finite(curve->values[i])),
        error);
  return ok;
}

bool seq_report_curves(json_t *report, const char *log_path, SeqError *error) {
  Log log = {.best_update = NAN};
  if (!read_log(&log, log_path, error)) return false;
  json_t *curves = json_object();
  bool ok =
      seq_put(report, "log",
              json_pack("{so so}", "curves", curves, "best_update", json_finite(log.best_update)), error);
  for (int32_t i = 0; ok && i < log.count; i++) ok = add_curve(curves, &log.curves[i], error);
  return ok;
}

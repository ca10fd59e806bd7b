// Draws the progress bar and writes the lines between.
#include "cli/progress.h"

#include "cli/command.h"
#include "cli/print.h"

#include <inttypes.h>
#include <math.h>

enum { LEAST_BAR_COLUMNS = 8, MOST_BAR_COLUMNS = 30, MOST_LISTED_EPOCHS = 100 };
static const double seconds_between_bars = 0.2, seconds_between_lines = 10;

// Small enough to return by value, and to use within one call to printf.
typedef struct {
  char text[96];
} Phrase;

static Phrase duration(double seconds) {
  Phrase phrase;
  long whole = lround(fmin(seconds, 1e9));
  if (whole >= 3600) {
    snprintf(phrase.text, sizeof phrase.text, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
  } else {
    snprintf(phrase.text, sizeof phrase.text, "%ld:%02ld", whole / 60, whole % 60);
  }
  return phrase;
}

static Phrase speed(const Progress *progress) {
  double rate = progress_speed(progress);
  double unit = rate >= 1e6 ? 1e6 : rate >= 1e3 ? 1e3 : 1;
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text, "%.1f%s positions/s", rate / unit,
           unit == 1e6   ? "M"
           : unit == 1e3 ? "k"
                         : "");
  return phrase;
}

// That of the last update, counted from 1.
static Phrase epoch(const Progress *progress) {
  SeqEpochCursor next = progress->updater->batcher.next;
  int64_t number = next.epoch + (next.update > 0);
  Phrase phrase;
  snprintf(phrase.text, sizeof phrase.text, "epoch %" PRId64 "/%" PRId64, number,
           number > progress->epoch_total ? number : progress->epoch_total);
  return phrase;
}

static double share_done(const Progress *progress) {
  return fmin(1, (double)seq_updates_done(progress->updater) / (double)progress->updater->schedule.total);
}

static Phrase time_left(const Progress *progress) {
  int64_t done = seq_updates_done(progress->updater);
  double left = fmax(0, (double)(progress->updater->schedule.total - done));
  return duration((seconds_now() - progress->started) * left / (double)(done - progress->first_update));
}

typedef enum { WITH_SPEED, WITH_LOSS, WITH_TIME } Detail;

typedef struct {
  char text[4 * sizeof(Phrase)];
} Figures;

static Figures figures(const Progress *progress, Detail detail) {
  Phrase loss = {""};
  if (detail <= WITH_LOSS)
    snprintf(loss.text, sizeof loss.text, "  loss %#.4g", seq_loss_mean(&progress->recent));
  Figures line;
  snprintf(line.text, sizeof line.text, "%3d%%%s%s%s  %s left", (int)(100 * share_done(progress)), loss.text,
           detail == WITH_SPEED ? "  " : "", detail == WITH_SPEED ? speed(progress).text : "",
           time_left(progress).text);
  return line;
}

// The line must not wrap, or the next one would not cover it. The speed goes first, then the bar, then the
// loss.
static void draw_bar(Progress *progress) {
  Phrase label = epoch(progress);
  Host *host = progress->host;
  int room = host->count_bar_columns(host) - 1, beside_label = room - (int)strlen(label.text) - 2;
  Figures line = figures(progress, WITH_SPEED);
  if (beside_label - (int)strlen(line.text) < LEAST_BAR_COLUMNS) line = figures(progress, WITH_LOSS);
  int columns = beside_label - (int)strlen(line.text);
  char drawn[2 * sizeof line];
  Bar bar = {share_done(progress), label.text, line.text, drawn};
  progress->bar_is_drawn = true;
  if (columns < LEAST_BAR_COLUMNS) {
    if ((int)strlen(line.text) > room) line = figures(progress, WITH_TIME);
    snprintf(drawn, sizeof drawn, "%.*s", room, line.text);
    host->draw_bar(host, &bar);
    return;
  }
  if (columns > MOST_BAR_COLUMNS) columns = MOST_BAR_COLUMNS;
  enum { CELL_BYTES = sizeof "█" - 1 };
  char cells[MOST_BAR_COLUMNS * CELL_BYTES + 1] = "";
  for (int i = 0; i < columns; i++)
    memcpy(cells + i * CELL_BYTES, i + 0.5 < share_done(progress) * columns ? "█" : "░", CELL_BYTES);
  snprintf(drawn, sizeof drawn, "%s %s%s%s %s", label.text, colour_code(stderr, GREEN), cells,
           colour_code(stderr, PLAIN), line.text);
  host->draw_bar(host, &bar);
}

static void show(Progress *progress) {
  if (progress->has_bar) {
    draw_bar(progress);
  } else {
    print_note("%s %s", epoch(progress).text, figures(progress, WITH_SPEED).text);
  }
  progress->recent = (SeqLoss){0};
  progress->shown = seconds_now();
}

Progress progress_start(Host *host, const SeqUpdater *updater, int64_t most_epochs, bool speaks) {
  double now = seconds_now();
  int64_t per_epoch = updater->batcher.updates_in_epoch, total = updater->schedule.total;
  int64_t epochs = per_epoch > 0 && total > 0 ? ((total - 1) / per_epoch) + 1 : 0;
  return (Progress){.host = host,
                    .updater = updater,
                    .epoch_total = epochs < most_epochs ? epochs : most_epochs,
                    .first_update = seq_updates_done(updater),
                    .speaks = speaks,
                    .has_bar = host->count_bar_columns(host) > 0,
                    .started = now,
                    .shown = now,
                    .listed = now,
                    .judged = now};
}

void progress_add(Progress *progress, const SeqUpdate *update, double seconds) {
  if (!progress->speaks) return;
  progress->positions += update->positions;
  progress->update_seconds += seconds;
  seq_add_loss(&progress->recent, &update->loss);
  double pause = progress->has_bar ? seconds_between_bars : seconds_between_lines;
  if ((progress->has_bar && !progress->bar_is_drawn) || seconds_now() - progress->shown >= pause)
    show(progress);
}

double progress_speed(const Progress *progress) {
  return progress->update_seconds > 0 ? (double)progress->positions / progress->update_seconds : 0;
}

void progress_clear(Progress *progress) {
  if (progress->bar_is_drawn) progress->host->draw_bar(progress->host, NULL);
  progress->bar_is_drawn = false;
}

static Phrase describe(const SeqValidation *validation) {
  Phrase phrase = {""};
  if (!validation) return phrase;
  char figure[36] = "", cut[24] = "";
  if (validation->cut_count) snprintf(cut, sizeof cut, ", %d cut off", validation->cut_count);
  if (validation->metric != SEQ_METRIC_LOSS)
    snprintf(figure, sizeof figure, "  %s %#.4g", seq_setting_choices(SEQ_SETTING_METRIC)[validation->metric],
             validation->figure);
  snprintf(phrase.text, sizeof phrase.text, "  valid %#.4g%s%s%s", validation->loss, figure, cut,
           validation->is_best ? " (best)" : "");
  return phrase;
}

void progress_list(Progress *progress, double loss, const SeqValidation *validation, bool is_last) {
  // Thousands of tiny epochs get a line a second, and validations have a turn of their own.
  double now = seconds_now(), since = now - (validation ? progress->judged : progress->listed);
  if (!progress->speaks || (progress->epoch_total > MOST_LISTED_EPOCHS && !is_last && since < 1)) return;
  progress->listed = progress->shown = now;
  if (validation) progress->judged = now;
  progress_clear(progress);

  Phrase update = {""};
  if (progress->updater->batcher.next.update > 0 && !is_last)
    snprintf(update.text, sizeof update.text, "  update %" PRId64, seq_updates_done(progress->updater));
  print_note("%s%s  loss %#.4g%s  %s  %s %s", epoch(progress).text, update.text, loss,
             describe(validation).text, speed(progress).text,
             (is_last ? duration(now - progress->started) : time_left(progress)).text,
             is_last ? "in all" : "left");
}

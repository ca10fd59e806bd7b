#include "train/schedule.h"

#include <math.h>

static double after_warmup(const SeqSchedule *schedule, int64_t done, int64_t epoch) {
  double rate = schedule->rate, least = fmin(schedule->min_rate, rate), warmup = (double)schedule->warmup;
  double progress = fmin(1, fmax(0, (double)done - warmup) / fmax(1, (double)schedule->total - warmup));
  int64_t steps = epoch < schedule->after ? 0 : ((epoch - schedule->after) / schedule->every) + 1;
  switch (schedule->kind) {
  case SEQ_SCHEDULE_CONSTANT: break;
  case SEQ_SCHEDULE_STEP: return fmax(least, rate * pow(schedule->decay, (double)steps));
  case SEQ_SCHEDULE_PLATEAU: return fmax(least, rate * pow(schedule->decay, (double)schedule->plateau_count));
  case SEQ_SCHEDULE_COSINE: return least + ((rate - least) * (1 + cos(M_PI * progress)) / 2);
  case SEQ_SCHEDULE_LINEAR: return least + ((rate - least) * (1 - progress));
  case SEQ_SCHEDULE_INVERSE_SQRT:
    return fmax(least, rate * fmin(1, sqrt(fmax(1, warmup) / (double)(done + 1))));
  }
  return rate;
}

double seq_schedule_rate(const SeqSchedule *schedule, int64_t done, int64_t epoch) {
  double rise = done < schedule->warmup ? (double)(done + 1) / (double)schedule->warmup : 1;
  return rise *
         (schedule->kind == SEQ_SCHEDULE_CONSTANT ? schedule->rate : after_warmup(schedule, done, epoch));
}

void seq_schedule_notice(SeqSchedule *schedule, int64_t stale_count) {
  schedule->plateau_count += stale_count > 0 && stale_count % schedule->every == 0;
}

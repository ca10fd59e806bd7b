// The trainer as a binding calls it: with no command line, on programs/line.seq.
#include "support/expect.h"
#include "support/shell.h"
#include "trainer/trainer.h"

#include <criterion/redirect.h>
#include <math.h>

TestSuite(trainer, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

enum { EPOCHS = 3, UPDATES_IN_EPOCH = 2 };

typedef struct {
  int updates, validations, endings;
  int stop_after; // updates, or 0
  char line[256];
} Seen;

static void count_update(void *context, const SeqUpdate *update, double seconds) {
  ((Seen *)context)->updates += isfinite(update->norm) && seconds >= 0;
}

static void count_summary(void *context, double loss, const SeqValidation *validation, bool is_last) {
  ((Seen *)context)->validations += validation && isfinite(loss);
  ((Seen *)context)->endings += is_last;
}

static void keep_line(void *context, const char *line) {
  Seen *seen = context;
  snprintf(seen->line, sizeof seen->line, "%s", line);
}

static bool has_had_enough(void *context) {
  const Seen *seen = context;
  return seen->stop_after && seen->updates >= seen->stop_after;
}

// Saves a run that was stopped.
static SeqStatus train(const char *weights, bool resumes, Seen *seen) {
  write_file("d.tsv", "1 0\t3\n0 1\t5\n1 1\t8\n2 1\t11\n");
  SeqTrainer trainer = {.settings = {.model = &seq_model,
                                     .data = {.path = "d.tsv"},
                                     .valid = {.path = "d.tsv"},
                                     .weights_path = weights,
                                     .resumes = resumes,
                                     .threads = 1,
                                     .batch = 2,
                                     .accumulate = 1,
                                     .optimizer = seq_optimizer(SEQ_OPTIMIZER_ADAM, 0.1),
                                     .schedule = {.rate = 0.1, .every = 1},
                                     .epochs = EPOCHS,
                                     .updates = INT64_MAX,
                                     .valid_beam = 1,
                                     .log_every = 1}};
  if (seen)
    trainer.callbacks = (SeqTrainerCallbacks){.context = seen,
                                              .updated = count_update,
                                              .summed_up = count_summary,
                                              .inform = keep_line,
                                              .should_stop = has_had_enough};
  SeqError error = {0};
  bool ok = seq_trainer_open(&trainer, &error) && seq_trainer_prepare(&trainer, &error) &&
            seq_trainer_run(&trainer, &error) && seq_trainer_finish(&trainer, &error);
  SeqStatus status = ok ? SEQ_OK : error.status;
  if (status == SEQ_STOPPED) cr_expect(seq_trainer_save(&trainer, &error), "%s", error.message);
  seq_trainer_release(&trainer);
  return status;
}

Test(trainer, speaks_only_through_its_callbacks) {
  cr_redirect_stdout();
  cr_redirect_stderr();
  cr_assert_eq(train("w", false, NULL), SEQ_OK);
  Seen seen = {0};
  cr_assert_eq(train("w", false, &seen), SEQ_OK);
  cr_expect_eq(seen.updates, EPOCHS * UPDATES_IN_EPOCH);
  cr_expect_eq(seen.validations, EPOCHS);
  cr_expect_eq(seen.endings, 1);
  EXPECT_TEXT(seen.line, "Kept the earlier w as w.old");
  fflush(NULL);
  cr_expect_stdout_eq_str("");
  cr_expect_stderr_eq_str("");
}

Test(trainer, returns_when_asked_to_stop_and_resumes_exactly) {
  cr_assert_eq(train("whole", false, NULL), SEQ_OK);
  Seen before = {.stop_after = 3}, after = {0};
  cr_assert_eq(train("w", false, &before), SEQ_STOPPED);
  cr_assert_eq(train("w", true, &after), SEQ_OK);
  cr_expect_eq(before.updates, 3);
  cr_expect_eq(after.updates, EPOCHS * UPDATES_IN_EPOCH - 3);
  shell_ok("cmp whole w");
}

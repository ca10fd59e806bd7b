// The settings that pick out weights by their paths: `freeze`, `no_decay` and `rate_scale`.
#pragma once

#include "trainer/trainer.h"

// Fails, and suggests the nearest path. `purpose` is as in "to freeze".
bool seq_reject_weight_path(const SeqModel *model, const char *purpose, SeqText path, SeqError *error);

// For an updater that has its shards, its optimiser and its schedule.
bool seq_apply_weight_settings(const SeqTrainerSettings *settings, SeqUpdater *updater, SeqError *error);

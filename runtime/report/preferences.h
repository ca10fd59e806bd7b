// Which token each frame of an output of `ctc` prefers, which is its alignment.
#pragma once

#include "report/kept.h"

#include <jansson.h>

// Adds `frames` to an `Answer` of page/data.d.ts. It runs the subject's first machine.
bool seq_report_preferences(json_t *answer, const SeqSubject *subject, const SeqKeptExample *kept,
                            int32_t port, SeqError *error);

// The figure by which validation ranks weights: the mean over the outputs that have the metric.
#pragma once

#include "seq/settings.h"
#include "train/judge.h"
#include "train/metrics.h"

// What the model lacks for a metric, as in "an output of text", or NULL if some output has it.
const char *seq_metric_lack(const SeqModel *model, SeqMetric metric);
bool seq_validation_decodes(const SeqModel *model, SeqMetric metric);

// For any metric but the loss. `judgements` is read only if validation decodes. False when memory runs out.
bool seq_validation_figure(const SeqModel *model, SeqMetric metric, const SeqMetricSums *totals,
                           const SeqJudgements *judgements, double *figure);

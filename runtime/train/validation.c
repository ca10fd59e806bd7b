#include "train/validation.h"

#include <math.h>

static bool needs_decoding(const SeqPort *output, SeqMetric metric) {
  return metric != SEQ_METRIC_LOSS && (metric != SEQ_METRIC_ACCURACY || !seq_port_has_hits(output));
}

static const char *lack_of(const SeqModel *model, const SeqPort *output, SeqMetric metric) {
  if (metric == SEQ_METRIC_LOSS) return NULL;
  if (seq_metric_needs_classes(metric) && !seq_port_has_classes(output)) return "an output of labels";
  if (!seq_port_has_tokens(output)) return "an output of text or labels";
  if (needs_decoding(output, metric) && !seq_can_judge(model))
    return "examples that each have an input to decode";
  if (metric == SEQ_METRIC_TOKEN_ERROR_RATE && output->axis < 0)
    return "an output that is a sequence of tokens";
  return (metric == SEQ_METRIC_BLEU || metric == SEQ_METRIC_CHRF) && !seq_port_is_text(output)
             ? "an output of text"
             : NULL;
}

// An output of tokens comes nearer to any metric than one of numbers, so its lack is the one to tell.
const char *seq_metric_lack(const SeqModel *model, SeqMetric metric) {
  const char *lack = NULL;
  for (const SeqPort *output = model->ports + model->input_count; output < model->ports + model->port_count;
       output++) {
    const char *own = lack_of(model, output, metric);
    if (!own) return NULL;
    if (!lack || seq_port_has_tokens(output)) lack = own;
  }
  return lack;
}

bool seq_validation_decodes(const SeqModel *model, SeqMetric metric) {
  for (const SeqPort *output = model->ports + model->input_count; output < model->ports + model->port_count;
       output++)
    if (!lack_of(model, output, metric) && needs_decoding(output, metric)) return true;
  return false;
}

static bool find_decoded_figure(SeqMetric metric, const SeqJudgement *judgement, double *figure) {
  SeqClassFigures classes = {0};
  bool ok = !seq_metric_needs_classes(metric) || seq_class_figures(&judgement->classes, &classes);
  *figure = (double[]){[SEQ_METRIC_ACCURACY] = judgement->accuracy,
                       [SEQ_METRIC_BLEU] = judgement->bleu,
                       [SEQ_METRIC_CHRF] = judgement->chrf,
                       [SEQ_METRIC_EXACT] = judgement->exact,
                       [SEQ_METRIC_PRECISION] = classes.overall.precision,
                       [SEQ_METRIC_RECALL] = classes.overall.recall,
                       [SEQ_METRIC_F1] = classes.overall.f1,
                       [SEQ_METRIC_TOKEN_ERROR_RATE] = judgement->token_error_rate}[metric];
  seq_class_figures_release(&classes);
  return ok;
}

// An output of which the data has nothing counts for nothing.
bool seq_validation_figure(const SeqModel *model, SeqMetric metric, const SeqMetricSums *totals,
                           const SeqJudgements *judgements, double *figure) {
  double sum = 0, count = 0;
  for (int32_t i = 0; i < seq_output_count(model); i++) {
    const SeqPort *output = &model->ports[model->input_count + i];
    double own = seq_accuracy(&totals->outputs[i]);
    if (lack_of(model, output, metric) || isnan(own)) continue;
    if (needs_decoding(output, metric) && !find_decoded_figure(metric, &judgements->outputs[i], &own))
      return false;
    sum += isnan(own) ? 0 : own;
    count += !isnan(own);
  }
  *figure = count > 0 ? sum / count : 0;
  return true;
}

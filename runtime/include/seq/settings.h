// The settings of `train`. The compiler checks a program's `train` block against this table, and the
// executable takes each as a flag.
#pragma once

#include <string.h>

typedef enum {
  SEQ_SETTING_COUNT,     // a whole number, 1 or more
  SEQ_SETTING_WHOLE,     // a whole number, 0 or more
  SEQ_SETTING_AMOUNT,    // a finite number, 0 or more
  SEQ_SETTING_SHARE,     // from 0 to 1, and less than 1
  SEQ_SETTING_OPTIMIZER, // these three are one of seq_setting_choices
  SEQ_SETTING_SCHEDULE,
  SEQ_SETTING_METRIC,
  SEQ_SETTING_INITIALISER, // a number, uniform(a), normal(sd), glorot, orthogonal or identity
  SEQ_SETTING_PATHS,       // with commas between them
  SEQ_SETTING_SCALES,      // the same, each as PATH=X
} SeqSettingType;

// clang-format off
#define SEQ_OPTIMIZERS(X) \
  X(OPTIMIZER_ADAM, "adam") X(OPTIMIZER_ADAMW, "adamw") X(OPTIMIZER_SGD, "sgd") \
  X(OPTIMIZER_ADADELTA, "adadelta") X(OPTIMIZER_RMSPROP, "rmsprop")
#define SEQ_SCHEDULES(X) \
  X(SCHEDULE_CONSTANT, "constant") X(SCHEDULE_STEP, "step") X(SCHEDULE_COSINE, "cosine") \
  X(SCHEDULE_PLATEAU, "plateau") X(SCHEDULE_LINEAR, "linear") X(SCHEDULE_INVERSE_SQRT, "inverse_sqrt")
#define SEQ_METRICS(X) \
  X(METRIC_LOSS, "loss") X(METRIC_ACCURACY, "accuracy") X(METRIC_BLEU, "bleu") X(METRIC_CHRF, "chrf") \
  X(METRIC_EXACT, "exact") X(METRIC_PRECISION, "precision") X(METRIC_RECALL, "recall") X(METRIC_F1, "f1") \
  X(METRIC_TOKEN_ERROR_RATE, "token_error_rate")

//  name, type, default (NULL for none), help
#define SEQ_SETTINGS(X) \
  X(optimizer, OPTIMIZER, "adam", "adam, adamw, sgd, adadelta or rmsprop") \
  X(rate, AMOUNT, NULL, "the learning rate (default: 0.001; adadelta 1)") \
  X(clip, AMOUNT, "5", "the largest norm of all gradients together; 0 turns clipping off") \
  X(batch, COUNT, "32", "examples in an update, or lanes of a stream") \
  X(epochs, WHOLE, "10", "passes over the data") \
  X(updates, WHOLE, NULL, "stop after so many updates; given alone, it lifts the limit on epochs") \
  X(window, COUNT, NULL, "update every so many positions, and carry the state on (default for a stream: 128)") \
  X(segment, COUNT, NULL, "cut series into independent examples of so many positions") \
  X(stride, COUNT, NULL, "positions from one segment's start to the next (default: segment)") \
  X(horizon, COUNT, NULL, "the output is the so many positions that follow each segment") \
  X(init, INITIALISER, NULL, "replaces the default initialiser, as in uniform(0.1)") \
  X(seed, WHOLE, "1", "decides the first weights, the order of examples and every random draw") \
  X(threads, COUNT, NULL, "threads to use (default: the cores allowed to the process)") \
  X(momentum, SHARE, NULL, "for sgd and rmsprop (default: 0)") \
  X(beta1, SHARE, NULL, "how slowly Adam forgets the gradient (default: 0.9)") \
  X(beta2, SHARE, NULL, "how slowly its square is forgotten (default: 0.999; adadelta 0.9; rmsprop 0.99)") \
  X(epsilon, AMOUNT, NULL, "keeps a divisor from zero (default: 1e-8; adadelta 1e-6)") \
  X(weight_decay, AMOUNT, NULL, "pulls weights towards zero (default: 0; adamw 0.01)") \
  X(warmup, WHOLE, "0", "updates over which the rate rises from zero") \
  X(schedule, SCHEDULE, "constant", "constant, step, cosine, plateau, linear or inverse_sqrt") \
  X(decay, SHARE, "0.5", "what the step and plateau schedules multiply the rate by") \
  X(decay_every, COUNT, "1", "epochs between steps, or validations without a new best in a plateau") \
  X(decay_after, WHOLE, NULL, "epochs before the first step (default: decay-every)") \
  X(min_rate, AMOUNT, "0", "no schedule goes below this") \
  X(label_smoothing, SHARE, "0", "the share of the target that is spread over all tokens") \
  X(average, SHARE, NULL, "validate and save a moving average of the weights that keeps this share, as 0.999") \
  X(accumulate, COUNT, "1", "batches whose gradients make one update") \
  X(batch_tokens, COUNT, NULL, "fill each batch up to so many positions, instead of --batch examples") \
  X(max_length, COUNT, NULL, "leave out training examples that have a longer sequence") \
  X(freeze, PATHS, NULL, "keep the weights at or under these paths as they are, as in memory,*.b") \
  X(no_decay, PATHS, NULL, "spare the weights at or under these paths from weight decay, as in *.b,*.gain") \
  X(rate_scale, SCALES, NULL, "multiply the rate of the weights at or under these paths, as in memory=0.1,*.b=2") \
  X(valid_share, SHARE, NULL, "without --valid, hold this share of --data out to validate on, as 0.1") \
  X(valid_every, COUNT, NULL, "updates between validations (default: an epoch)") \
  X(valid_metric, METRIC, "loss", "what the best weights are best at: loss, accuracy, bleu, chrf, exact, precision, recall, f1 or token_error_rate") \
  X(valid_beam, COUNT, "1", "the beam with which validation decodes") \
  X(patience, COUNT, NULL, "stop after so many validations in a row without a new best") \
  X(log_every, COUNT, "100", "updates between two lines of --log") \
  X(save_every, COUNT, NULL, "updates between checkpoints (default: by the time that has passed)")
// clang-format on

#define SEQ_AS_CHOICE(id, name) SEQ_##id,
typedef enum { SEQ_OPTIMIZERS(SEQ_AS_CHOICE) } SeqOptimizerKind;
typedef enum { SEQ_SCHEDULES(SEQ_AS_CHOICE) } SeqScheduleKind;
typedef enum { SEQ_METRICS(SEQ_AS_CHOICE) } SeqMetric;

static inline int seq_metric_needs_classes(SeqMetric metric) {
  return metric == SEQ_METRIC_PRECISION || metric == SEQ_METRIC_RECALL || metric == SEQ_METRIC_F1;
}

static inline int seq_metric_seeks_least(SeqMetric metric) {
  return metric == SEQ_METRIC_LOSS || metric == SEQ_METRIC_TOKEN_ERROR_RATE;
}

// The spellings in order, ending with NULL. NULL for a type that is no choice.
static inline const char *const *seq_setting_choices(SeqSettingType type) {
#define SEQ_AS_SPELLING(id, name) name,
  static const char *const optimizers[] = {SEQ_OPTIMIZERS(SEQ_AS_SPELLING) NULL},
                           *const schedules[] = {SEQ_SCHEDULES(SEQ_AS_SPELLING) NULL},
                           *const metrics[] = {SEQ_METRICS(SEQ_AS_SPELLING) NULL};
  return type == SEQ_SETTING_OPTIMIZER  ? optimizers
         : type == SEQ_SETTING_SCHEDULE ? schedules
         : type == SEQ_SETTING_METRIC   ? metrics
                                        : NULL;
}

// Adadelta finds its own step, which the rate only scales.
static inline const char *seq_default_rate(const char *optimizer) {
  return strcmp(optimizer, "adadelta") == 0 ? "1" : "0.001";
}

// Elsewhere `rate` has names that no spelling check would lead from.
static inline int seq_is_other_name_for_rate(const char *name, size_t length) {
  return (length == 2 && !memcmp(name, "lr", 2)) || (length == 13 && !memcmp(name, "learning_rate", 13));
}

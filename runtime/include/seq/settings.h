// The settings of `train`. The compiler checks a program's `train` block against this table, and the
// executable takes each as a flag.
#pragma once

#include <string.h>

typedef enum {
  SEQ_SETTING_COUNT,       // a whole number, 1 or more
  SEQ_SETTING_WHOLE,       // a whole number, 0 or more
  SEQ_SETTING_AMOUNT,      // a finite number, 0 or more
  SEQ_SETTING_OPTIMIZER,   // one of SEQ_OPTIMIZERS
  SEQ_SETTING_INITIALISER, // a number, uniform(a), normal(sd), glorot, orthogonal or identity
} SeqSettingType;

#define SEQ_OPTIMIZERS(X) X(ADAM, "adam") X(SGD, "sgd")

//  name, type, default (NULL for none), help
#define SEQ_SETTINGS(X)                                                                                      \
  X(optimizer, OPTIMIZER, "adam", "adam or sgd")                                                             \
  X(rate, AMOUNT, "0.001", "the learning rate")                                                              \
  X(clip, AMOUNT, "5", "the largest norm of all gradients together; 0 turns clipping off")                   \
  X(batch, COUNT, "32", "examples in an update")                                                             \
  X(epochs, WHOLE, "10", "passes over the data")                                                             \
  X(updates, WHOLE, NULL, "stop after so many updates; given alone, it lifts the limit on epochs")           \
  X(init, INITIALISER, NULL, "replaces the default initialiser, as in uniform(0.1)")                         \
  X(seed, WHOLE, "1", "decides the first weights, the order of examples and every random draw")              \
  X(threads, COUNT, NULL, "threads to use (default: the cores allowed to the process)")

// Elsewhere `rate` has names that no spelling check would lead from.
static inline int seq_is_other_name_for_rate(const char *name, size_t length) {
  return (length == 2 && !memcmp(name, "lr", 2)) || (length == 13 && !memcmp(name, "learning_rate", 13));
}

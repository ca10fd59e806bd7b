// Holds compiled code to the reference evaluator, and the evaluator to finite differences.
#pragma once

#include "compiler/trial.h"

#ifdef SEQ_SANITIZED
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

// The first way in which `found` is further from `wanted` than `tolerance`, or NULL. A gradient is measured
// against its tensor's largest entry, or against a hundredth of the largest of all if that is more: some
// gradients are zero but for rounding.
const char *find_difference(const Trial *trial, Learning wanted, Learning found, double tolerance);

// The loss and gradients on one, two and four threads, the scores of `eval`, the values that `inspect` shows,
// and that decoding step by step gives what scoring and the reference give for those same outputs. All to
// 1e-4.
void expect_compiled_to_agree(Trial *trial, Learning reference, const char *cpu);
// The same with -O0.
void expect_unoptimised_to_agree(Trial *trial, Learning reference, const char *cpu);
// Either of those on an emulated GPU, unless the model calls C code.
void expect_gpu_to_agree(Trial *trial, Learning reference, bool optimises);

// That training and scoring, in windows too, step no matrix from position to position.
void expect_only_chunks(const Trial *trial);

void expect_finite_differences_to_agree(Trial *trial, Learning reference);

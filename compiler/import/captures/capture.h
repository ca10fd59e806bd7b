// `seqc import` of a capture: a model of an amplifier or a pedal, whose file gives both its equations and its
// weights. This folder is the only place that knows those formats.
#pragma once

#include "base/code.h"
#include "base/diagnostic.h"

enum { MOST_HERTZ = 10000000 };

typedef struct {
  const char *file;              // the capture's name, for messages
  const char *program, *weights; // where to write
  int submodel;                  // of a container, counted from 1, or 0 for the largest
  int sample_rate;               // for a file that gives none, or 0
} CaptureOptions;

// Whether the text starts as a capture does, and as no program can.
bool may_be_capture(Code text);
void import_capture(Arena *arena, Code text, const CaptureOptions *options, Diagnostics *diagnostics);

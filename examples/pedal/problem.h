// Why a capture could not be loaded, in words for the log.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
  char text[512];
} Problem;

// Fills a Problem as printf would, and gives false.
#define FAIL(problem, ...) (snprintf((problem)->text, sizeof(problem)->text, __VA_ARGS__), false)

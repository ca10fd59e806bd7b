// What a test program can use on every system. It has no printf, as a board has none.
#pragma once

#include "../../runtime/library/libc.h"

#include <stdint.h>

int puts(const char *line);

// Exactly, as hexadecimal that strtod reads.
static inline void show(float number) {
  uint32_t bits = 0;
  memcpy(&bits, &number, sizeof bits);
  int exponent = (int)(bits >> 23 & 0xff), power = (exponent ? exponent : 1) - 150;
  uint32_t digits = (bits & 0x7fffff) | (exponent ? 0x800000 : 0);
  char text[] = "+0x000000p+000";
  if (bits >> 31) text[0] = '-';
  if (power < 0) text[10] = '-';
  for (int i = 8; i > 2; i--, digits /= 16) text[i] = "0123456789abcdef"[digits % 16];
  for (int i = 13, rest = power < 0 ? -power : power; i > 10; i--, rest /= 10)
    text[i] = (char)('0' + rest % 10);
  if (exponent == 0xff) memcpy(text + 1, bits << 9 ? "nan" : "inf", 4);
  puts(text);
}

// Numbers as JSON, which has no infinity and no NaN.
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdint.h>

// Null if it is not finite.
static inline json_t *json_finite(double number) {
  return isfinite(number) ? json_real(number) : json_null();
}

// An array of those, or NULL when memory runs out.
static inline json_t *json_vector(const float *numbers, int32_t count) {
  json_t *array = json_array();
  for (int32_t i = 0; array && i < count; i++) {
    if (json_array_append_new(array, json_finite(numbers[i])) == 0) continue;
    json_decref(array);
    return NULL;
  }
  return array;
}

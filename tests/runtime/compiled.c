#include "runtime/compiled.h"

#include <jansson.h>
#include <math.h>

void build(const char *name, const char *options) {
  shell_ok("seqc build '" SOURCE_DIR "/tests/runtime/programs/%s.seq' -o m %s", name, options);
}

void write_words(const char *path, int first, int count) {
  FILE *file = fopen(path, "w");
  if (!file) abort();
  for (int i = first; i < first + count; i++) {
    // The 1,364 words of one to five letters from a to d, in a scattered order.
    char word[8] = "";
    int length = 0;
    for (int rest = 1 + i * 541 % 1364; rest > 0; rest = (rest - 1) / 4)
      word[length++] = (char)('a' + (rest - 1) % 4);
    fprintf(file, "%s\t", word);
    while (length-- > 0) fprintf(file, "%c%s", word[length] - 'a' + 'A', length > 0 ? " " : "\n");
  }
  cr_assert_eq(fclose(file), 0);
}

double figure(const char *json, const char *key) {
  json_t *object = json_loads(json, 0, NULL);
  const json_t *value = json_object_get(object, key);
  cr_assert(json_is_number(value) || json_is_null(value), "no figure `%s` in %s", key, json);
  double number = json_is_null(value) ? NAN : json_number_value(value);
  json_decref(object);
  return number;
}

// NAN if there is none.
static double next_number(const char **text) {
  for (char *end = NULL; *(*text += strcspn(*text, "-0123456789")); ++*text) {
    double number = strtod(*text, &end);
    if (end == *text) continue;
    *text = end;
    return number;
  }
  return NAN;
}

void expect_numbers(const char *found, const char *wanted, double tolerance) {
  const char *rest = found, *wanted_rest = wanted;
  for (int count = 0;; count++) {
    double a = next_number(&rest), b = next_number(&wanted_rest);
    if (isnan(a) && isnan(b) && count > 0) return;
    if (fabs(a - b) <= tolerance) continue;
    cr_expect_fail("number %d is %.9g, not %.9g\nfound:  %.400s\nwanted: %.400s", count + 1, a, b, found,
                   wanted);
    return;
  }
}

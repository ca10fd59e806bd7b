// Answers all the lines as one batch with the library `m`, which takes one text, and prints a line of JSON
// for each. With CLASSES defined as their count, it asks for probabilities.
//
// usage: list [N_BEST [BEAM [LENGTH_PENALTY [MAX_LENGTH [TEMPERATURE]]]]]
#include "m.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef CLASSES
#define CLASSES 0
#endif

enum { MOST_LINES = 100, MOST_BEST = 50 };

static void print_result(const m_result *result) {
  printf("[\"%s\", %.9g, %.9g%s", result->text, result->score, m_log_probability(result),
         m_is_cut_off(result) ? ", true" : "");
  const float *probabilities = m_probabilities(result);
  for (size_t i = 0; probabilities && i < result->length * CLASSES; i++) printf(", %.9g", probabilities[i]);
  putchar(']');
}

int main(int argc, char **argv) {
  double given[5] = {0};
  for (int i = 1; i < argc && i <= 5; i++) given[i - 1] = strtod(argv[i], NULL);
  m_request request = {{.beam = (int32_t)given[1],
                        .length_penalty = (float)given[2],
                        .max_length = (int32_t)given[3],
                        .temperature = (float)given[4]},
                       (int32_t)given[0],
                       CLASSES};
  static char texts[MOST_LINES][256];
  static m_result results[MOST_LINES * MOST_BEST];
  const char *lines[MOST_LINES];
  size_t count = 0, places = request.n_best > 1 ? (size_t)request.n_best : 1;
  for (; count < MOST_LINES && fgets(texts[count], sizeof *texts, stdin); count++) {
    texts[count][strcspn(texts[count], "\n")] = '\0';
    lines[count] = texts[count];
  }
  memset(results, 0xff, sizeof results);
  int status = m_predict_batch(lines, count, &request, results);
  for (m_result *own = results; own < results + (count * places); own += places) {
    putchar('[');
    if (own->error) printf("\"%s\"", own[places - 1].error);
    for (size_t rank = 0; rank < places; rank++) {
      if (rank && own[rank].text) putchar(',');
      if (own[rank].text) print_result(&own[rank]);
      m_release(&own[rank]);
    }
    puts("]");
  }
  return status;
}

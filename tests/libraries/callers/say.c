// Answers each line with the library `m`, which takes one text, or with NO_INPUT none. Two threads do so at
// once, and must agree.
//
// usage: say [BEAM [LENGTH_PENALTY [MAX_LENGTH [TEMPERATURE [SEED [PREFIX]]]]]]
#include "m.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *line;
  m_options options;
  m_result result;
  int status;
} Call;

static void *answer(void *argument) {
  Call *call = argument;
#ifdef NO_INPUT
  call->status = m_predict(&call->options, &call->result);
#else
  call->status = m_predict(call->line, &call->options, &call->result);
#endif
  return NULL;
}

int main(int argc, char **argv) {
  double given[5] = {0};
  for (int i = 1; i < argc && i <= 5; i++) given[i - 1] = strtod(argv[i], NULL);
  m_options options = {.beam = (int32_t)given[0],
                       .length_penalty = (float)given[1],
                       .max_length = (int32_t)given[2],
                       .temperature = (float)given[3],
                       .seed = (uint32_t)given[4],
                       .prefix = argc > 6 ? argv[6] : NULL};
  for (char line[1024]; fgets(line, sizeof line, stdin);) {
    line[strcspn(line, "\n")] = '\0';
    Call own = {.line = line, .options = options}, other = own;
    pthread_t thread = 0;
    if (pthread_create(&thread, NULL, answer, &other) != 0) return 1;
    answer(&own);
    if (pthread_join(thread, NULL) != 0 || own.status != other.status ||
        own.result.score != other.result.score)
      return 1;
    if (own.status == M_OK)
      printf("%s\t%.9g\n", own.result.text, own.result.score);
    else
      printf("%d: %s\n", own.status, own.result.error);
    m_release(&own.result);
    m_release(&other.result);
    m_release(&other.result);
  }
  return 0;
}

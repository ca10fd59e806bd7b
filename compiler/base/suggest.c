#include "base/suggest.h"

#include "seq/spelling.h"

#include <stdlib.h>
#include <string.h>

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
  int wanted_length = (int)strlen(suggestion->wanted), length = (int)strlen(candidate);
  if (wanted_length > SEQ_LONGEST_SPELLING || length > SEQ_LONGEST_SPELLING) return;
  if (abs(length - wanted_length) > (wanted_length + 1) / 3) return;
  int distance = seq_count_edits(suggestion->wanted, wanted_length, candidate, length);
  if (distance > (wanted_length + 1) / 3 || (suggestion->best && distance >= suggestion->distance)) return;
  suggestion->best = candidate;
  suggestion->distance = distance;
}

// Text from a token for each frame, as in connectionist temporal classification: repeats are merged, and then
// blanks are dropped.
#pragma once

#include "core/search.h"

enum { SEQ_BLANK = SEQ_END_TOKEN };

typedef struct {
  const float *chances; // [length][tokens], log-probabilities
  int32_t length, tokens;
} SeqFrames;

// The fewest frames that can spell it, since a blank must part two equal tokens.
static inline int64_t seq_ctc_least_frames(SeqField text) {
  int64_t frames = text.length;
  for (int32_t at = 1; at < text.length; at++) frames += text.tokens[at] == text.tokens[at - 1];
  return frames;
}

// Over all the paths that spell it. NaN when memory runs out.
double seq_ctc_log_probability(SeqFrames frames, SeqField text);
// Without a beam, the text of the likeliest path, with that path's log-probability. With one, the `count`
// best texts of a prefix search, each with all the paths that the beam has kept.
bool seq_ctc_search(SeqFrames frames, const SeqSearch *settings, int32_t count, SeqFound *found);

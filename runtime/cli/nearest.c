#include "cli/nearest.h"

#include "seq/spelling.h"

// As `valid` is of `validation`, and `rate` of `learning-rate`.
static bool is_part_of(SeqText part, SeqText whole) {
  return part.length >= 3 && memmem(whole.start, whole.length, part.start, part.length);
}

void nearest_offer(Nearest *nearest, const char *name) {
  SeqText given = nearest->given;
  SeqText offered = seq_text(name);
  if (given.length > SEQ_LONGEST_SPELLING || offered.length > SEQ_LONGEST_SPELLING) return;
  size_t distance =
      (size_t)seq_count_edits(given.start, (int)given.length, offered.start, (int)offered.length);
  bool is_near =
      3 * distance <= offered.length + 1 || is_part_of(given, offered) || is_part_of(offered, given);
  if (is_near && (!nearest->name || distance < nearest->distance))
    *nearest = (Nearest){given, name, distance};
}

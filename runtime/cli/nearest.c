#include "cli/nearest.h"

#include "seq/spelling.h"

static bool is_dash(char letter) { return letter == '-' || letter == '_'; }

// As `valid` is of `validation`, `rate` of `learning-rate`, and `replace_unk` of `replace-unknown`.
static bool is_part_of(SeqText part, SeqText whole) {
  for (const char *at = whole.start; part.length >= 3 && at + part.length <= whole.start + whole.length;
       at++) {
    size_t same = 0;
    while (same < part.length &&
           (at[same] == part.start[same] || (is_dash(at[same]) && is_dash(part.start[same]))))
      same++;
    if (same == part.length) return true;
  }
  return false;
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

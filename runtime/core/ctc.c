#include "core/ctc.h"

#include "core/candidates.h"
#include "core/logs.h"

#include <stdlib.h>

static const float *chances_at(SeqFrames frames, int32_t at) {
  return frames.chances + ((size_t)at * (size_t)frames.tokens);
}

// The log-probability that the frames so far spell a prefix, by what the last of them is.
typedef struct {
  double blank, token;
} Ending;

static const Ending impossible = {-INFINITY, -INFINITY};

static double either(Ending ending) { return seq_add_logs(ending.blank, ending.token); }

// What another token can follow.
static double before_token(Ending ending, bool repeats) { return repeats ? ending.blank : either(ending); }

// A frame on, where `arriving` is from the prefix that lacks the last token. The empty prefix has a blank
// there.
static Ending advance(Ending ending, double arriving, const float *chances, int32_t last) {
  return (Ending){either(ending) + chances[SEQ_BLANK], seq_add_logs(ending.token, arriving) + chances[last]};
}

double seq_ctc_log_probability(SeqFrames frames, SeqField text) {
  Ending *endings = calloc((size_t)text.length + 1, sizeof *endings);
  if (!endings) return NAN;
  for (int32_t length = 0; length <= text.length; length++) endings[length] = impossible;
  endings[0].blank = 0;
  for (int32_t at = 0; at < frames.length; at++) {
    for (int32_t length = text.length; length > 0; length--) {
      int32_t last = text.tokens[length - 1];
      double arriving = before_token(endings[length - 1], length > 1 && text.tokens[length - 2] == last);
      endings[length] = advance(endings[length], arriving, chances_at(frames, at), last);
    }
    endings[0] = advance(endings[0], -INFINITY, chances_at(frames, at), SEQ_BLANK);
  }
  double total = either(endings[text.length]);
  free(endings);
  return isnan(total) ? -INFINITY : total;
}

static bool take_best_path(SeqFrames frames, SeqFound *found) {
  int32_t *tokens = calloc((size_t)frames.length + 1, sizeof *tokens), length = 0;
  found->each = tokens ? calloc(1, sizeof *found->each) : NULL;
  if (!found->each) {
    free(tokens);
    return false;
  }
  double total = 0;
  for (int32_t at = 0, before = SEQ_BLANK; at < frames.length; at++) {
    int32_t token = seq_likeliest(chances_at(frames, at), frames.tokens);
    total += chances_at(frames, at)[token];
    if (token != before && token != SEQ_BLANK) tokens[length++] = token;
    before = token;
  }
  found->each[found->count++] = (SeqHypothesis){{.tokens = tokens, .length = length}, total, .score = total};
  return true;
}

// The prefix search

// A prefix, in a tree of all that the beam has held, so that equal ones are one.
typedef struct {
  int32_t parent, token, length;
  int32_t first_child, sibling; // or 0, which is the empty prefix
  int32_t place;                // in the beam, or -1
} Prefix;

typedef struct {
  int32_t prefix;
  Ending ending;
} Entry;

typedef struct {
  SeqFrames frames;
  SeqBytes tree;
  Entry *beam, *next; // [width]
  int32_t count, width;
  SeqCandidate *candidates; // [width]. A blank stands for the entry's own prefix
  bool *is_in_beam;         // [tokens], for the children of one entry
} PrefixSearch;

static Prefix *prefix_at(const PrefixSearch *search, int32_t number) {
  return (Prefix *)search->tree.data + number;
}

// -1 when memory runs out.
static int32_t find_child(PrefixSearch *search, int32_t parent, int32_t token) {
  Prefix own = *prefix_at(search, parent);
  for (int32_t child = own.first_child; child; child = prefix_at(search, child)->sibling)
    if (prefix_at(search, child)->token == token) return child;
  size_t number = search->tree.length / sizeof(Prefix);
  if (number >= INT32_MAX ||
      !seq_bytes_append(&search->tree, &(Prefix){parent, token, own.length + 1, 0, own.first_child, -1},
                        sizeof(Prefix)))
    return -1;
  return prefix_at(search, parent)->first_child = (int32_t)number;
}

static double arriving_from(const PrefixSearch *search, Entry entry, int32_t token) {
  return before_token(entry.ending, prefix_at(search, entry.prefix)->token == token);
}

static Ending stay(const PrefixSearch *search, Entry entry, const float *chances) {
  const Prefix *prefix = prefix_at(search, entry.prefix);
  int32_t parent = entry.prefix ? prefix_at(search, prefix->parent)->place : -1;
  return advance(entry.ending,
                 parent < 0 ? -INFINITY : arriving_from(search, search->beam[parent], prefix->token), chances,
                 prefix->token);
}

static void mark_children(const PrefixSearch *search, int32_t parent, bool mark) {
  for (int32_t child = prefix_at(search, parent)->first_child; child;
       child = prefix_at(search, child)->sibling)
    search->is_in_beam[prefix_at(search, child)->token] = mark && prefix_at(search, child)->place >= 0;
}

static void offer_continuations(const PrefixSearch *search, int32_t place, const float *chances,
                                SeqShortlist *list) {
  Entry entry = search->beam[place];
  double own = either(stay(search, entry, chances)), open = either(entry.ending);
  seq_shortlist_offer(list, (SeqCandidate){isnan(own) ? -INFINITY : own, place, SEQ_BLANK});
  mark_children(search, entry.prefix, true);
  for (int32_t token = 0; token < search->frames.tokens; token++) {
    double total =
        (token == prefix_at(search, entry.prefix)->token ? entry.ending.blank : open) + chances[token];
    if (token != SEQ_BLANK && !search->is_in_beam[token] && total > -INFINITY)
      seq_shortlist_offer(list, (SeqCandidate){total, place, token});
  }
  mark_children(search, entry.prefix, false);
}

static bool take_frame(PrefixSearch *search, const float *chances) {
  SeqShortlist list = {search->candidates, 0, search->width};
  for (int32_t place = 0; place < search->count; place++) offer_continuations(search, place, chances, &list);
  seq_shortlist_sort(&list);
  for (int32_t i = 0; i < list.count; i++) {
    SeqCandidate chosen = list.items[i];
    Entry from = search->beam[chosen.hypothesis];
    search->next[i] = chosen.token == SEQ_BLANK ? (Entry){from.prefix, stay(search, from, chances)}
                                                : (Entry){find_child(search, from.prefix, chosen.token),
                                                          {-INFINITY, chosen.log_probability}};
    if (search->next[i].prefix < 0) return false;
  }
  for (int32_t i = 0; i < search->count; i++) prefix_at(search, search->beam[i].prefix)->place = -1;
  for (int32_t i = 0; i < list.count; i++)
    prefix_at(search, (search->beam[i] = search->next[i]).prefix)->place = i;
  search->count = list.count;
  return true;
}

static bool collect(const PrefixSearch *search, const SeqSearch *settings, int32_t count, SeqFound *found) {
  SeqShortlist list = {search->candidates, 0, count < search->count ? count : search->count};
  for (int32_t place = 0; place < search->count; place++) {
    double total = either(search->beam[place].ending);
    int32_t length = prefix_at(search, search->beam[place].prefix)->length;
    if (place == 0 || total > -INFINITY)
      seq_shortlist_offer(&list, (SeqCandidate){total / seq_length_divisor(settings, length), place, 0});
  }
  seq_shortlist_sort(&list);
  found->each = calloc((size_t)list.count + 1, sizeof *found->each);
  for (int32_t i = 0; found->each && i < list.count; i++) {
    Entry entry = search->beam[list.items[i].hypothesis];
    const Prefix *prefix = prefix_at(search, entry.prefix);
    int32_t *tokens = calloc((size_t)prefix->length + 1, sizeof *tokens);
    if (!tokens) return false;
    found->each[found->count++] = (SeqHypothesis){{.tokens = tokens, .length = prefix->length},
                                                  either(entry.ending),
                                                  .score = list.items[i].log_probability};
    for (; prefix->length; prefix = prefix_at(search, prefix->parent))
      tokens[prefix->length - 1] = prefix->token;
  }
  return found->each;
}

bool seq_ctc_search(SeqFrames frames, const SeqSearch *settings, int32_t count, SeqFound *found) {
  if (settings->beam <= 1) return take_best_path(frames, found);
  size_t width = (size_t)seq_count_paths(frames.length, frames.tokens, settings->beam);
  PrefixSearch search = {frames,
                         {0},
                         calloc(width, sizeof(Entry)),
                         calloc(width, sizeof(Entry)),
                         1,
                         (int32_t)width,
                         calloc(width, sizeof(SeqCandidate)),
                         calloc((size_t)frames.tokens, sizeof(bool))};
  bool ok = search.beam && search.next && search.candidates && search.is_in_beam &&
            seq_bytes_append(&search.tree, &(Prefix){.token = SEQ_BLANK}, sizeof(Prefix));
  if (ok) search.beam[0] = (Entry){0, {0, -INFINITY}};
  for (int32_t at = 0; ok && at < frames.length; at++) ok = take_frame(&search, chances_at(frames, at));
  ok = ok && collect(&search, settings, count, found);
  seq_bytes_release(&search.tree);
  void *arrays[] = {search.beam, search.next, search.candidates, search.is_in_beam};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  return ok;
}

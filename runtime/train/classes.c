#include "train/classes.h"

#include <math.h>
#include <stdlib.h>

static const SeqVocabulary *classes_of(const SeqClassCounts *counts) {
  return seq_vocabulary_of(counts->vocabularies, counts->port);
}

static int32_t count_classes(const SeqClassCounts *counts) {
  return classes_of(counts)->size + counts->vocabularies->new_labels.size;
}

SeqText seq_class_name(const SeqClassCounts *counts, int32_t label) {
  int32_t size = classes_of(counts)->size;
  return label < size ? seq_vocabulary_spelling(classes_of(counts), label)
                      : seq_vocabulary_spelling(&counts->vocabularies->new_labels, label - size);
}

int32_t seq_count_new_labels(const SeqField *reference) {
  int32_t count = 0;
  for (int32_t at = 0; reference->missing && at < reference->length; at++)
    count += seq_new_label(reference, (size_t)at) >= 0;
  return count;
}

// Or -1, where the data has none.
static int32_t wanted_class(const SeqClassCounts *counts, SeqField reference, int32_t at) {
  int32_t number = seq_new_label(&reference, (size_t)at);
  if (number >= 0) return classes_of(counts)->size + number;
  return seq_is_known(&reference, (size_t)at) ? reference.tokens[at] : -1;
}

// Spans

typedef struct {
  char role; // one of BIES, O for outside, or 0 for a label that is no tag
  SeqText type;
} Tag;

// BILOU is BIOES in other letters.
static Tag read_tag(SeqText name) {
  static const char letters[] = "BIESLU", roles[] = "BIESES";
  if (seq_text_equal(name, seq_text("O"))) return (Tag){.role = 'O'};
  const char *letter = name.length > 0 ? memchr(letters, *name.start, sizeof letters - 1) : NULL;
  if (!letter || name.length == 2 || (name.length > 2 && name.start[1] != '-')) return (Tag){0};
  return (Tag){roles[letter - letters],
               name.length > 2 ? (SeqText){name.start + 2, name.length - 2} : seq_text("_")};
}

// Training's labels decide, so that all data gets the same figures. Classes such as S and L, or S-1 and L-2,
// only look like tags.
static bool has_spans(const SeqClassCounts *counts) {
  bool has_type = false, has_begin = false, has_inside = false, has_outside = false;
  for (int32_t label = 0; label < classes_of(counts)->size; label++) {
    SeqText name = seq_class_name(counts, label);
    char role = read_tag(name).role;
    if (!role) return false;
    has_type |= name.length > 1;
    has_begin |= role == 'B';
    has_inside |= role == 'I';
    has_outside |= role == 'O';
  }
  return counts->vocabularies->model->ports[counts->port].kind == SEQ_PORT_LABELS &&
         (has_type ? has_begin || has_inside || has_outside : has_begin && has_inside);
}

static bool is_in_span(Tag tag) { return tag.role && tag.role != 'O'; }

// As in conlleval, any tag that does not continue a span begins one, so no run of tags is ill-formed.
static bool continues(Tag before, Tag tag) {
  return (before.role == 'B' || before.role == 'I') && (tag.role == 'I' || tag.role == 'E') &&
         seq_text_equal(before.type, tag.type);
}

typedef struct {
  Tag wanted, found; // at the last position
  bool is_matching;  // both are in spans of one type that began together
} SpanScan;

static bool scan_tags(SeqClassCounts *counts, SpanScan *scan, Tag wanted, Tag found) {
  bool wanted_goes_on = continues(scan->wanted, wanted), found_goes_on = continues(scan->found, found);
  bool wanted_begins = is_in_span(wanted) && !wanted_goes_on,
       found_begins = is_in_span(found) && !found_goes_on;
  bool is_hit = scan->is_matching && !wanted_goes_on && !found_goes_on;
  if ((is_hit && seq_vocabulary_count(&counts->hit_spans, scan->wanted.type) < 0) ||
      (wanted_begins && seq_vocabulary_count(&counts->wanted_spans, wanted.type) < 0) ||
      (found_begins && seq_vocabulary_count(&counts->found_spans, found.type) < 0))
    return false;
  *scan = (SpanScan){wanted, found,
                     (scan->is_matching && wanted_goes_on && found_goes_on) ||
                         (wanted_begins && found_begins && seq_text_equal(wanted.type, found.type))};
  return true;
}

// Counting

static Tag tag_of(const SeqClassCounts *counts, int32_t label) {
  return label < 0 ? (Tag){0} : read_tag(seq_class_name(counts, label));
}

bool seq_classes_add(SeqClassCounts *counts, SeqField reference, SeqField found) {
  SpanScan scan = {0};
  for (int32_t at = 0; at < reference.length; at++) {
    int32_t pair[] = {wanted_class(counts, reference, at), at < found.length ? found.tokens[at] : -1};
    if (pair[0] < 0) continue;
    if (seq_vocabulary_count(&counts->pairs, (SeqText){(const char *)pair, sizeof pair}) < 0 ||
        !scan_tags(counts, &scan, tag_of(counts, pair[0]), tag_of(counts, pair[1])))
      return false;
  }
  return scan_tags(counts, &scan, (Tag){0}, (Tag){0});
}

SeqConfusion seq_confusion_at(const SeqClassCounts *counts, int32_t index) {
  int32_t pair[2];
  memcpy(pair, seq_vocabulary_spelling(&counts->pairs, index).start, sizeof pair);
  return (SeqConfusion){pair[0], pair[1], seq_vocabulary_uses(&counts->pairs, index)};
}

double seq_share_right(const SeqClassCounts *classes) {
  double hits = 0, count = 0;
  for (int32_t i = 0; i < classes->pairs.size; i++) {
    SeqConfusion pair = seq_confusion_at(classes, i);
    count += (double)pair.count;
    if (pair.found == pair.wanted) hits += (double)pair.count;
  }
  return count > 0 ? hits / count : NAN;
}

void seq_classes_release(SeqClassCounts *counts) {
  seq_vocabulary_release(&counts->pairs);
  seq_vocabulary_release(&counts->wanted_spans);
  seq_vocabulary_release(&counts->found_spans);
  seq_vocabulary_release(&counts->hit_spans);
}

// Figures

static double share(int64_t part, int64_t whole) { return whole > 0 ? (double)part / (double)whole : 0; }

SeqRates seq_tally_rates(SeqTally tally) {
  return (SeqRates){share(tally.hits, tally.found), share(tally.hits, tally.wanted),
                    share(2 * tally.hits, tally.found + tally.wanted)};
}

static bool tally_classes(const SeqClassCounts *counts, SeqBytes *list) {
  SeqTally *all = calloc((size_t)count_classes(counts) + 1, sizeof *all);
  bool ok = all;
  for (int32_t i = 0; ok && i < counts->pairs.size; i++) {
    SeqConfusion pair = seq_confusion_at(counts, i);
    all[pair.wanted].wanted += pair.count;
    if (pair.found >= 0) all[pair.found].found += pair.count;
    if (pair.found == pair.wanted) all[pair.found].hits = pair.count;
  }
  for (int32_t label = 0; ok && label < count_classes(counts); label++) {
    all[label].name = seq_class_name(counts, label);
    if (all[label].wanted || all[label].found) ok = seq_bytes_append(list, &all[label], sizeof *all);
  }
  free(all);
  return ok;
}

static int64_t count_spans(const SeqVocabulary *spans, SeqText type) {
  int32_t index = seq_vocabulary_find(spans, type);
  return index < 0 ? 0 : seq_vocabulary_uses(spans, index);
}

static bool tally_spans(const SeqClassCounts *counts, SeqBytes *list) {
  const SeqVocabulary *wanted = &counts->wanted_spans, *found = &counts->found_spans;
  for (int32_t i = 0; i < wanted->size + found->size; i++) {
    bool is_wanted = i < wanted->size;
    SeqText type = seq_vocabulary_spelling(is_wanted ? wanted : found, is_wanted ? i : i - wanted->size);
    SeqTally tally = {type, count_spans(wanted, type), count_spans(found, type),
                      count_spans(&counts->hit_spans, type)};
    if ((is_wanted || !tally.wanted) && !seq_bytes_append(list, &tally, sizeof tally)) return false;
  }
  return true;
}

static int compare_names(const void *a, const void *b) {
  return seq_text_compare(((const SeqTally *)a)->name, ((const SeqTally *)b)->name);
}

// Gives their count.
static size_t sort_tallies(SeqBytes *list) {
  size_t count = list->length / sizeof(SeqTally);
  if (count > 0) qsort(list->data, count, sizeof(SeqTally), compare_names);
  return count;
}

bool seq_class_figures(const SeqClassCounts *counts, SeqClassFigures *figures) {
  *figures = (SeqClassFigures){.has_spans = has_spans(counts)};
  if (!tally_classes(counts, &figures->by_class) ||
      (figures->has_spans && !tally_spans(counts, &figures->by_span)))
    return false;
  SeqRates sums = {0};
  size_t class_count = sort_tallies(&figures->by_class), type_count = sort_tallies(&figures->by_span);
  for (size_t i = 0; i < class_count; i++) {
    SeqRates rates = seq_tally_rates(((const SeqTally *)figures->by_class.data)[i]);
    sums = (SeqRates){sums.precision + rates.precision, sums.recall + rates.recall, sums.f1 + rates.f1};
  }
  double divisor = class_count ? (double)class_count : 1;
  figures->macro = (SeqRates){sums.precision / divisor, sums.recall / divisor, sums.f1 / divisor};
  SeqTally spans = {0};
  for (size_t i = 0; i < type_count; i++) {
    const SeqTally *tally = (const SeqTally *)figures->by_span.data + i;
    spans.wanted += tally->wanted;
    spans.found += tally->found;
    spans.hits += tally->hits;
  }
  figures->overall = figures->has_spans ? seq_tally_rates(spans) : figures->macro;
  return true;
}

void seq_class_figures_release(SeqClassFigures *figures) {
  seq_bytes_release(&figures->by_class);
  seq_bytes_release(&figures->by_span);
}

#include "train/overlap.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

// The tokenisers: passes over a line, each of which rewrites it from left to right.

typedef struct {
  SeqBytes now, spare;
  bool ok;
} TokenisedLine;

static void emit(TokenisedLine *line, const char *bytes, size_t length) {
  line->ok = line->ok && seq_bytes_append(&line->spare, bytes, length);
}

static void end_pass(TokenisedLine *line) {
  SeqBytes done = line->spare;
  line->spare = line->now;
  line->spare.length = 0;
  line->now = done;
}

static void replace(TokenisedLine *line, const char *old, const char *new) {
  const char *text = line->now.data;
  for (size_t at = 0, length = strlen(old); at < line->now.length;) {
    bool matches = line->now.length - at >= length && memcmp(text + at, old, length) == 0;
    emit(line, matches ? new : text + at, matches ? strlen(new) : 1);
    at += matches ? length : 1;
  }
  end_pass(line);
}

static bool is_mark(char byte) { return byte == '.' || byte == ','; }
static bool is_digit(char byte) { return isdigit((unsigned char)byte); }

// Each is given the first byte of a match and the last.
static bool is_punctuation(char byte, char next) {
  (void)next;
  return ispunct((unsigned char)byte) && !is_mark(byte) && byte != '\'' && byte != '-';
}
static bool mark_follows_other(char byte, char next) { return !is_digit(byte) && is_mark(next); }
static bool mark_precedes_other(char byte, char next) { return is_mark(byte) && !is_digit(next); }
static bool dash_follows_digit(char byte, char next) { return is_digit(byte) && next == '-'; }

// Puts spaces around byte number `spaced` of each match, which is `length` bytes long. Matches do not
// overlap.
static void set_apart(TokenisedLine *line, bool (*matches)(char byte, char next), size_t length,
                      size_t spaced) {
  const char *text = line->now.data;
  for (size_t at = 0; at < line->now.length;) {
    if (at + length > line->now.length || !matches(text[at], text[at + length - 1])) {
      emit(line, text + at++, 1);
      continue;
    }
    for (size_t i = 0; i < length; i++, at++)
      emit(line, (char[]){' ', text[at], ' '} + (i != spaced), i == spaced ? 3 : 1);
  }
  end_pass(line);
}

// What Python's `split` splits at.
static bool is_white(SeqText character) {
  utf8proc_int32_t point = 0;
  utf8proc_iterate((const utf8proc_uint8_t *)character.start, (utf8proc_ssize_t)character.length, &point);
  const utf8proc_property_t *about = utf8proc_get_property(point);
  return about->category == UTF8PROC_CATEGORY_ZS || about->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         about->bidi_class == UTF8PROC_BIDI_CLASS_B || about->bidi_class == UTF8PROC_BIDI_CLASS_S;
}

static SeqText strip(SeqText text) {
  const char *start = NULL, *end = NULL;
  for (SeqText character; seq_text_take_character(&text, &character);) {
    if (is_white(character)) continue;
    if (!start) start = character.start;
    end = character.start + character.length;
  }
  return start ? (SeqText){start, (size_t)(end - start)} : seq_text("");
}

// What `zh` sets apart. Its table means the first range to be U+20000 to U+2A6D6, but its strings compare as
// this one, and published scores follow them.
static bool is_chinese(SeqText character) {
  static const int32_t ranges[][2] = {{0x2001, 0x2A6D}, {0x2E80, 0x2FDF}, {0x2FF0, 0x303F}, {0x3100, 0x312F},
                                      {0x31A0, 0x31EF}, {0x3200, 0x4DB5}, {0x4E00, 0x9FBB}, {0xF900, 0xFA2D},
                                      {0xFA30, 0xFA6A}, {0xFA70, 0xFAD9}, {0xFE10, 0xFE1F}, {0xFE30, 0xFE4F},
                                      {0xFF00, 0xFFEF}};
  int32_t code = 0;
  seq_text_decode(character, &code);
  for (size_t i = 0; i < sizeof ranges / sizeof *ranges && code >= ranges[i][0]; i++)
    if (code <= ranges[i][1]) return true;
  return false;
}

static void start_by_characters(TokenisedLine *line, SeqText text, bool spaces_all) {
  for (SeqText character; seq_text_take_character(&text, &character);) {
    size_t spaces = spaces_all || is_chinese(character);
    emit(line, " ", spaces);
    emit(line, character.start, character.length);
    emit(line, " ", spaces);
  }
  end_pass(line);
}

static void start_13a(TokenisedLine *line, SeqText text) {
  static const char *const replacements[][2] = {{"<skipped>", ""}, {"-\n", ""},   {"&quot;", "\""},
                                                {"&amp;", "&"},    {"&lt;", "<"}, {"&gt;", ">"}};
  emit(line, " ", 1);
  emit(line, text.start, text.length);
  emit(line, " ", 1);
  end_pass(line);
  for (size_t i = 0; i < sizeof replacements / sizeof *replacements; i++)
    replace(line, replacements[i][0], replacements[i][1]);
}

// Ends the line with a space.
static void tokenise(TokenisedLine *line, SeqText text, SeqTokenizer tokenizer) {
  if (tokenizer == SEQ_TOKENIZER_13A)
    start_13a(line, strip(text));
  else
    start_by_characters(line, strip(text), tokenizer == SEQ_TOKENIZER_CHAR);
  if (tokenizer != SEQ_TOKENIZER_CHAR) {
    set_apart(line, is_punctuation, 1, 0);
    set_apart(line, mark_follows_other, 2, 1);
    set_apart(line, mark_precedes_other, 2, 0);
    set_apart(line, dash_follows_digit, 2, 1);
  }
  line->ok = line->ok && seq_bytes_append(&line->now, " ", 1);
}

// N-grams

// Characters end to end, or words with a space after each, so that an n-gram is one run of bytes.
typedef struct {
  SeqBytes bytes;
  size_t *bounds; // [count + 1]
  SeqText *grams; // [count]
  size_t count;
} GramUnits;

// Text that is cut into words must end with a space.
static bool cut(GramUnits *units, SeqText text, bool into_words) {
  units->bounds = calloc(text.length + 1, sizeof *units->bounds);
  units->grams = calloc(text.length + 1, sizeof *units->grams);
  bool ok = units->bounds && units->grams;
  for (SeqText character; ok && seq_text_take_character(&text, &character);) {
    bool is_space = is_white(character);
    if (is_space && units->bytes.length == units->bounds[units->count]) continue;
    ok = seq_bytes_append(&units->bytes, is_space ? " " : character.start, is_space ? 1 : character.length);
    if (is_space || !into_words) units->bounds[++units->count] = units->bytes.length;
  }
  return ok;
}

static int compare_grams(const void *left, const void *right) {
  return seq_text_compare(*(const SeqText *)left, *(const SeqText *)right);
}

// Returns how many there are.
static size_t sort_grams(const GramUnits *units, size_t order) {
  size_t count = 0;
  for (; count + order <= units->count; count++)
    units->grams[count] = (SeqText){(const char *)units->bytes.data + units->bounds[count],
                                    units->bounds[count + order] - units->bounds[count]};
  qsort(units->grams, count, sizeof *units->grams, compare_grams);
  return count;
}

static bool count_grams(SeqGramCounts *counts, size_t orders, const SeqText texts[2], bool of_words) {
  GramUnits output = {0}, reference = {0};
  bool ok = cut(&output, texts[0], of_words) && cut(&reference, texts[1], of_words);
  for (size_t order = 1; ok && order <= orders; order++, counts++) {
    size_t in_output = sort_grams(&output, order), in_reference = sort_grams(&reference, order);
    for (size_t i = 0, j = 0; i < in_output && j < in_reference;) {
      int side = seq_text_compare(output.grams[i], reference.grams[j]);
      counts->matched += side == 0;
      i += side <= 0;
      j += side >= 0;
    }
    if (of_words || in_reference > 0) counts->in_output += (int64_t)in_output;
    counts->in_reference += (int64_t)in_reference;
  }
  void *arrays[] = {output.bytes.data,    output.bounds,    output.grams,
                    reference.bytes.data, reference.bounds, reference.grams};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  return ok;
}

bool seq_overlap_add(SeqOverlap *overlap, SeqText output, SeqText reference) {
  TokenisedLine lines[] = {{.ok = true}, {.ok = true}};
  tokenise(&lines[0], output, overlap->tokenizer);
  tokenise(&lines[1], reference, overlap->tokenizer);
  bool ok = lines[0].ok && lines[1].ok &&
            count_grams(overlap->words, SEQ_BLEU_ORDERS,
                        (SeqText[]){seq_bytes_text(&lines[0].now), seq_bytes_text(&lines[1].now)}, true) &&
            count_grams(overlap->characters, SEQ_CHRF_ORDERS, (SeqText[]){output, reference}, false);
  for (int i = 0; i < 2; i++) {
    seq_bytes_release(&lines[i].now);
    seq_bytes_release(&lines[i].spare);
  }
  return ok;
}

// Scores

double seq_bleu(const SeqOverlap *overlap) {
  const SeqGramCounts *words = overlap->words;
  if (words->matched == 0 || words[SEQ_BLEU_ORDERS - 1].in_output == 0) return 0;
  double logs = 0, stand_in = 1; // for the matches of an order that has none
  for (int order = 0; order < SEQ_BLEU_ORDERS; order++) {
    if (words[order].matched == 0) stand_in /= 2;
    logs += log((words[order].matched ? (double)words[order].matched : stand_in) /
                (double)words[order].in_output);
  }
  double brevity = fmin(0, 1 - ((double)words->in_reference / (double)words->in_output));
  return 100 * exp(brevity + (logs / SEQ_BLEU_ORDERS));
}

double seq_chrf(const SeqOverlap *overlap) {
  double precision = 0, recall = 0, orders = 0;
  for (int order = 0; order < SEQ_CHRF_ORDERS; order++) {
    SeqGramCounts counts = overlap->characters[order];
    if (counts.in_output == 0 || counts.in_reference == 0) continue;
    precision += (double)counts.matched / (double)counts.in_output;
    recall += (double)counts.matched / (double)counts.in_reference;
    orders++;
  }
  return precision > 0 ? 100 * 5 * precision * recall / ((4 * precision) + recall) / orders : 0;
}

// Scripts

static bool is_han(int32_t code) {
  return (code >= 0x3400 && code <= 0x4DBF) || (code >= 0x4E00 && code <= 0x9FFF) ||
         (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x3FFFF);
}

static bool is_unspaced(int32_t code) {
  static const int32_t blocks[][2] = {
      {0x0E00, 0x109F}, // Thai, Lao, Tibetan and Myanmar
      {0x1780, 0x17FF}, // Khmer
      {0x1950, 0x1AAF}, // Tai Le, New Tai Lue, Buginese and Tai Tham
      {0x1B00, 0x1B7F}, // Balinese
      {0x3040, 0x30FF}, // kana
      {0xA000, 0xA48F}, // Yi
      {0xA980, 0xA9FF}, // Javanese
      {0xAA60, 0xAADF}, // more of Myanmar, and Tai Viet
      {0xFF66, 0xFF9F}, // half-width kana
  };
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks && code >= blocks[i][0]; i++)
    if (code <= blocks[i][1]) return true;
  return false;
}

void seq_scripts_add(SeqScripts *scripts, SeqText text) {
  bool is_in_word = false;
  for (SeqText character; seq_text_take_character(&text, &character);) {
    int32_t code = 0;
    seq_text_decode(character, &code);
    utf8proc_category_t category = utf8proc_category(code);
    bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME, // or a mark
        is_spaced = is_letter && !is_han(code) && !is_unspaced(code);
    scripts->han += is_han(code);
    scripts->unspaced += is_letter && is_unspaced(code);
    scripts->words += is_spaced && !is_in_word;
    is_in_word = is_spaced;
  }
}

// A few quoted names decide nothing. Japanese has Chinese characters too, but far more than a tenth is kana.
SeqTokenizer seq_scripts_tokenizer(SeqScripts scripts) {
  if (scripts.han + scripts.unspaced <= scripts.words) return SEQ_TOKENIZER_13A;
  return 10 * scripts.unspaced < scripts.han + scripts.unspaced ? SEQ_TOKENIZER_ZH : SEQ_TOKENIZER_CHAR;
}

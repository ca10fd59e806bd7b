#include "formats/lengths.h"

#include "formats/sound_file.h"

#include <math.h>

typedef enum { SINGLE, LIST, DOUBT, TOO_FEW } Length;

// As 120 135 140, where spaces may stand between thousands.
static bool is_in_threes(SeqText text) {
  size_t count = 0;
  for (SeqText word; seq_text_take_word(&text, &word); count++)
    if (word.length != 3 || seq_text_count_digits(word) != 3) return false;
  return count > 2;
}

static Length judge_numeral(const SeqLengths *lengths, SeqText text) {
  SeqDecimalMark given = lengths->parser->numerals.given;
  bool has_space = seq_text_holds(text, ' ');
  if (!lengths->is_named && !lengths->is_csv && seq_count_numerals(text, " ,;") == 0) return TOO_FEW;
  if (!has_space && !seq_text_holds(text, ',') && !seq_text_holds(text, ';')) return SINGLE;
  if (isnan(seq_scan_numeral(text, given).number)) return seq_count_numerals(text, " ,;") > 1 ? LIST : SINGLE;
  if (lengths->is_csv) return is_in_threes(text) ? DOUBT : SINGLE;
  if (has_space) return LIST;
  if (given) return lengths->is_named || given == SEQ_DECIMAL_COMMA ? SINGLE : LIST;
  return lengths->is_named || (seq_count_numerals(text, ",") == 2 && !seq_text_holds(text, '.')) ? DOUBT
                                                                                                 : LIST;
}

static Length judge(const SeqLengths *lengths, SeqText text, size_t width) {
  if (seq_names_sound(text)) return LIST;
  if (*text.start == '[')
    return !lengths->is_csv || seq_text_holds((SeqText){text.start + 1, text.length - 1}, '[') ||
                   seq_count_numerals(text, "[], ") > width
               ? LIST
               : SINGLE;
  if (width == 1) return judge_numeral(lengths, text);
  if (!lengths->is_csv && seq_text_holds(text, ';')) return LIST;
  size_t count = seq_count_numerals(text, " ,;");
  return count < width ? TOO_FEW : count > width && seq_count_numerals(text, " ;") != width ? LIST : SINGLE;
}

void seq_lengths_note(SeqLengths *lengths, const SeqLine *line, SeqText cell, int32_t width) {
  SeqText text = seq_text_trim(cell);
  if (text.length == 0) return;
  Length length = judge(lengths, text, (size_t)width);
  lengths->has_too_few |= length == TOO_FEW;
  lengths->single_count += length == SINGLE;
  lengths->list_count += length == LIST;
  if (!lengths->first_line) lengths->first_line = line->number;
  lengths->has_two_lines |= line->number != lengths->first_line;
  if (length != DOUBT || lengths->doubt_count++ > 0) return;
  lengths->is_doubt_a_pair = !lengths->is_csv && seq_count_numerals(text, ",") == 2;
  seq_line_error(&lengths->doubt, line, text.start,
                 lengths->is_doubt_a_pair
                     ? "the comma in %.*s may mark decimals or part two numbers; pass --decimal comma or "
                       "--decimal point, whichever marks the decimals"
                     : "%.*s may be one number or a series; pass --rows positions for the first, or "
                       "--rows examples for the second",
                 SEQ_EXCERPT(text));
}

bool seq_check_are_series(const SeqLengths *lengths, const char *file, const char *port, const char *advice,
                          SeqError *error) {
  const SeqParser *parser = lengths->parser;
  if (lengths->list_count > 0 || lengths->has_too_few || parser->source.as_read) return true;
  if (lengths->doubt_count > 0) {
    *error = lengths->doubt;
    return false;
  }
  return !lengths->has_two_lines || seq_is_continuous(parser->model) ||
         seq_fail(error, SEQ_BAD_DATA,
                  "each line of %s has one position of `%s`; if they are the positions of one series, %s, "
                  "and if each "
                  "is a series, pass --as-read",
                  file, port, advice);
}

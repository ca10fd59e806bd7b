// The flags that say how data is read and cut.
#pragma once

#include "cli/options.h"
#include "weights/vocabulary.h"

#define FORMAT_FLAGS                                                                                         \
  FLAG(format, FORMAT, NULL, SEQ_FORMAT_NAMES " (default: by the file's suffix)"),                           \
      FLAG(encoding, ENCODING, NULL, "of text files, as iconv names it: latin1, utf-16 (default: utf-8)"),   \
      FLAG(header, SWITCH, NULL, "the first line names the columns"),                                        \
      NAMED_FLAG("no-header", no_header, SWITCH, NULL,                                                       \
                 "the first line is data, even if it names the ports"),                                      \
      FLAG(columns, TEXT, NULL, "names the fields of a file without a header, as text,-,topic or kind,x*"),  \
      FLAG(rows, ROWS, NULL, "what a table's rows are: examples or positions (default: what they show)"),    \
      FLAG(group, TEXT, NULL, "the columns that say which sequence a row is part of, or none"),              \
      FLAG(time, TEXT, NULL,                                                                                 \
           "the columns that order a series' rows, or none (default: the first of dates)"),                  \
      FLAG(dates, DATES, NULL, "the order in 01/02/2020: dmy, mdy or ymd (default: what the dates show)"),   \
      FLAG(separator, SEPARATOR, NULL, "between the fields of CSV: , ; | : or tab (default: the header's)"), \
      FLAG(decimal, DECIMAL, NULL, "what marks decimals: point or comma (default: what the numbers show)"),  \
      FLAG(quotes, QUOTES, NULL,                                                                             \
           "in TSV, csv if they enclose fields, or text (default: what the file shows)"),                    \
      NAMED_FLAG("ignore-lines", ignore_lines, LINES, NULL,                                                  \
                 "a line to leave out, such as a row of units, or a range: 1-5"),                            \
      NAMED_FLAG("as-read", as_read, SWITCH, NULL,                                                           \
                 "the data is meant as it is read, though it looks like a mistake")

#define LATEST_FLAG FLAG(latest, SWITCH, NULL, "give only the forecast that follows the end of each series")

// For commands other than `train`, which has the first three as settings.
#define CUT_FLAGS                                                                                            \
  FLAG(segment, COUNT, NULL, "cut series into examples of so many positions; by default as in training"),    \
      FLAG(stride, COUNT, NULL, "positions from one segment's start to the next"),                           \
      FLAG(horizon, COUNT, NULL, "the output is the so many positions that follow each segment"),            \
      FLAG(whole, SWITCH, NULL, "cut nothing, although training did")

// A flag comes before the weights, and they before the program.
SeqCutRequest chosen_cut(const Options *options);
SeqCut training_cut(const Options *options, const SeqVocabularies *vocabularies);
// Segments were then only a way to train, if the output answers each position of its input.
SeqCut prediction_cut(const Options *options, const SeqVocabularies *vocabularies);

// Fails if --latest is given for what is no forecast.
bool check_latest(const Options *options, const SeqVocabularies *vocabularies, SeqError *error);

SeqSource data_source(const Options *options, const OptionValue *file, SeqCut cut);

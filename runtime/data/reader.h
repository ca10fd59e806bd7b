// Reads a data file one example at a time, and a long one in parts, in bounded memory.
#pragma once

#include "core/machine.h"
#include "formats/format.h"
#include "weights/vocabulary.h"

typedef enum {
  SEQ_FOR_TRAINING,   // all ports
  SEQ_FOR_EVALUATION, // all ports
  // These give each example as soon as it arrives.
  SEQ_FOR_PREDICTION, // the inputs
  SEQ_FOR_SCORING,    // all ports
  SEQ_FOR_INSPECTION, // the inputs, and the outputs where it has them all
} SeqPurpose;

typedef struct {
  // [ports]. A port that was not read has length 0. A reader gives one along `pieces` a value for each word.
  const SeqField *fields;
  // [ports], for evaluation and prediction: the tokens as text, with no `<unk>` put in, and empty for a
  // nested port. Otherwise NULL.
  const SeqText *texts;
  // [ports]: of each one's last cell, without the text. The files' names last as long as the reader.
  const SeqLine *places;
  bool has_output;      // every one of them
  SeqText origin;       // as in SeqParser
  SeqSpan rows;         // of its sequence, if it is a segment or a part
  const SeqTime *times; // of those rows, if they have any, and then of a forecast's horizon
  int64_t time_count;
  int64_t known_count; // in a forecast: the sequence's rows up to the last that has any output, or -1 if it
                       // has no place for one
} SeqRecord;

typedef struct SeqReader SeqReader;

// Vocabularies that are not yet settled take in and count what is read. NULL on failure.
SeqReader *seq_reader_open(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies,
                           SeqError *error);
void seq_reader_close(SeqReader *reader);

// The row model, to which the records belong: they are not yet cut or standardised.
const SeqModel *seq_reader_model(const SeqReader *reader);
const SeqTraits *seq_reader_traits(const SeqReader *reader);
// Takes over what the traits have of these.
SeqTableFacts seq_reader_take_facts(SeqReader *reader);

// After a failure: whether it reads a pipe or a terminal, and stands before the next example.
bool seq_reader_can_go_on(const SeqReader *reader);

// The record lasts until the next call.
SeqRead seq_reader_next(SeqReader *reader, bool wait, SeqRecord *record, SeqError *error);

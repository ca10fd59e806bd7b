// BLEU and chrF, as sacreBLEU 2 computes them. Both count the n-grams that outputs share with
// their references, over a whole corpus, and run from 0 to 100.
#pragma once

#include "common/text.h"

enum { SEQ_BLEU_ORDERS = 4, SEQ_CHRF_ORDERS = 6 };

typedef struct {
  int64_t matched, in_output, in_reference;
} SeqGramCounts;

// How BLEU cuts text into words.
typedef enum { SEQ_TOKENIZER_13A, SEQ_TOKENIZER_ZH, SEQ_TOKENIZER_CHAR, SEQ_TOKENIZER_COUNT } SeqTokenizer;

// As sacreBLEU spells it.
static inline const char *seq_tokenizer_name(SeqTokenizer tokenizer) {
  return (const char *[]){"13a", "zh", "char"}[tokenizer];
}

// Starts as zeros, with its tokenizer.
typedef struct {
  SeqTokenizer tokenizer;
  SeqGramCounts words[SEQ_BLEU_ORDERS], characters[SEQ_CHRF_ORDERS];
} SeqOverlap;

// False when memory runs out.
bool seq_overlap_add(SeqOverlap *overlap, SeqText output, SeqText reference);
double seq_bleu(const SeqOverlap *overlap);
double seq_chrf(const SeqOverlap *overlap);

// Tells from its scripts how a text is cut into words for BLEU.

// Starts as {0}.
typedef struct {
  int64_t han, unspaced; // characters: Chinese ones, and those of the other scripts without spaces
  int64_t words;         // of any other letters
} SeqScripts;

void seq_scripts_add(SeqScripts *scripts, SeqText text);
SeqTokenizer seq_scripts_tokenizer(SeqScripts scripts);

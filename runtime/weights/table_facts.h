// What training learned of its table, which the weights keep so that the other commands read theirs alike.
#pragma once

#include "time/steps.h"
#include "weights/safetensors.h"

// Starts as {0}, and owns its strings. Each is NULL if training had none.
typedef struct {
  char *columns;       // as --columns gave them,
  int32_t field_count; // for a file with so many fields
  char *header;        // a line of other names, which --header skipped
  char *time;          // as --time gave it
  char *group;
  int32_t date_order;             // a SeqDateOrder, if its dates needed one
  bool has_step, has_plain_times; // the second, if they are numbers
  SeqStep step;
  bool is_conll;
  double valid_share;
} SeqTableFacts;

void seq_table_facts_release(SeqTableFacts *facts);

bool seq_table_facts_load(const SeqTensorFile *file, SeqTableFacts *facts, SeqError *error);
// False when memory runs out.
bool seq_table_facts_store(json_t *metadata, const SeqTableFacts *facts);

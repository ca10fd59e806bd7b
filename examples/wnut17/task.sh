# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  local file
  for file in wnut17train.conll emerging.dev.conll emerging.test.annotated; do
    fetch $file leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/$file
  done
}

train_and_score() {
  train --data wnut17train.conll --valid emerging.dev.conll
  score --data emerging.test.annotated --format conll
}

# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  fetch_folder recordings Jakobovski/free-spoken-digit-dataset 26eb9aaf76e81b692f806f9140c2d2777410d7a1
  need python3 command -v python3
  python3 "$EXAMPLES/digit-strings/join.py" recordings test 0 4 4
  python3 "$EXAMPLES/digit-strings/join.py" recordings valid 5 9 4
  python3 "$EXAMPLES/digit-strings/join.py" recordings train 10 49 4
}

train_and_score() {
  train --data train.tsv --valid valid.tsv
  score --data test.tsv
}

# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  # shellcheck source=examples/shakespeare/task.sh
  (source "$EXAMPLES/shakespeare/task.sh" && get_data)
  # Characters become labels, since a line of text would lose the spaces at its ends.
  as_labels() { tr ' \n' '_/' | sed 's/./& /g'; }
  for part in train test; do
    head -c -1 $part.txt | as_labels >$part.text
    tail -c +2 $part.txt | as_labels >$part.next
  done
}

train_and_score() {
  train --data text=train.text --data next=train.next
  score --data text=test.text --data next=test.next --segment 64 --stride 64
}

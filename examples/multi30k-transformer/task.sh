# shellcheck shell=bash
# Sourced by ../reproduce.

# shellcheck source=examples/multi30k/task.sh
source "$EXAMPLES/multi30k/task.sh"

train_and_score() {
  train --data de=train.de --data en=train.en --valid de=valid.de --valid en=valid.en
  score --data de=test.de --data en=test.en
  score --data de=test.de --data en=test.en --beam 5 --length-penalty 0.6

  say "The beam's scores, from its caches, against those of whole sentences"
  ./model predict --weights weights.safetensors --data de=test.de --beam 5 --scores >beam.tsv
  ./model score --weights weights.safetensors --data de=test.de --data en=<(cut -f 1 beam.tsv) | paste beam.tsv - |
    awk -F '\t' '
      { gap = $2 > $3 ? $2 - $3 : $3 - $2; if (!(gap <= largest)) largest = gap }
      END { printf "%d scores differ by at most %.1e\n", NR, largest; exit !NR || !(largest < 1e-3) }'
}

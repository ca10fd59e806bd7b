# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  fetch ETTh1.csv zhouhaoyi/ETDataset/1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/ETTh1.csv
  # The usual split is 12, 4 and 4 months of 30 days. The last two begin with the two weeks before them, as a past.
  rows() { sed -n "1p; $(($1 + 2)),$(($2 + 1))p" ETTh1.csv; }
  rows 0 8640 >train.csv
  rows $((8640 - 336)) 11520 >valid.csv
  rows $((11520 - 336)) 14400 >test.csv
}

# The second horizon has its own weights and checkpoint, and so its own folder.
four_days() (
  mkdir -p 96
  cd 96 || exit
  "$SEQC" build "${program:?}" -D Ahead=96 -o model
  again=()
  if [[ weights.safetensors.checkpoint -nt ../program.ast ]]; then again=(--resume); fi
  ./model train --data ../train.csv --valid ../valid.csv --weights weights.safetensors --log log.jsonl "${again[@]}"
  score --data ../test.csv
)

train_and_score() {
  say "96 hours ahead"
  four_days

  say "24 hours ahead"
  train --data train.csv --valid valid.csv
  score --data test.csv

  say "The same for repeating the last value"
  "$SEQC" run "${program:?}" -D Learns=0 eval --weights weights.safetensors --data test.csv
}

# shellcheck shell=bash
# Sourced by ../reproduce.

# shellcheck source=examples/shakespeare/task.sh
source "$EXAMPLES/shakespeare/task.sh"

train_and_score() {
  train --data train.txt --valid-share 0.05
  # Training may have been in bf16, and the library below is in f32.
  "$SEQC" build "$EXAMPLES/hybrid/hybrid.seq" -o model
  score --data test.txt

  say "Streaming the same text through a library"
  "$SEQC" build "$EXAMPLES/hybrid/hybrid.seq" --emit shared --calls stream --cpu native --weights weights.safetensors
  if find_python; then
    "$PYTHON" "$EXAMPLES/hybrid/surprise.py" libhybrid.so <test.txt
  else
    say "Left out, as $NO_PACKAGE"
  fi

  say "A sample"
  ./model predict --weights weights.safetensors --length 300 --temperature 0.8
}

# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  fetch_folder recordings Jakobovski/free-spoken-digit-dataset 26eb9aaf76e81b692f806f9140c2d2777410d7a1

  # A file is named DIGIT_SPEAKER_NUMBER. Numbers 0 to 4 are the set's own test, and 5 to 9 validate.
  local digit
  rm -rf train valid test
  shopt -s nullglob
  for digit in {0..9}; do
    link_into "test/$digit" recordings/"$digit"_*_[0-4].wav
    link_into "valid/$digit" recordings/"$digit"_*_[5-9].wav
    link_into "train/$digit" recordings/"$digit"_*_??.wav
  done
}

link_into() { (($# == 1)) || { mkdir -p "$1" && ln -t "$@"; }; }

train_and_score() {
  train --data train --valid valid
  score --data test

  say "Streaming the same sounds through a library"
  "$SEQC" build "$EXAMPLES/digits/digits.seq" --emit shared --calls stream --weights weights.safetensors
  if ! find_python; then
    say "Left out, as $NO_PACKAGE"
    return
  fi
  "$PYTHON" "$EXAMPLES/digits/listen.py" libdigits.so test/*/*.wav | sort >streamed.tsv
  ./model predict --weights weights.safetensors --data test | sort | diff - streamed.tsv ||
    fail "the library's answers are not the executable's"
  echo "the library gives the same $(wc -l <streamed.tsv) answers"
}

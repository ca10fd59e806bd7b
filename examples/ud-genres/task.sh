# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  local published=UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb part
  for part in train dev test; do
    fetch $part.conllu $published/en_ewt-ud-$part.conllu
    # A sentence's identifier begins with its genre.
    sed -E 's/^# sent_id = ([a-z]+)-.*/&\n# genre = \1/' $part.conllu >$part-genres.conllu
  done
}

train_and_score() {
  train --data train-genres.conllu
  score --data test-genres.conllu

  local output other
  for output in tags genre; do
    say "The same model, trained for $output alone"
    other=$([[ $output == tags ]] && echo Genre || echo Tags)
    "$SEQC" build "${program:?}" --precision "${precision:?}" -D "$other=0" -o alone
    ./alone train --data train-genres.conllu --weights $output.safetensors --overwrite
    ./alone eval --data test-genres.conllu --weights $output.safetensors
  done
}

# shellcheck shell=bash
# Sourced by ../reproduce.

published=UniversalDependencies/UD_English-EWT/15d613d8447b3478787d4c278730a1e48a945efb
for part in train dev test; do fetch $part.conllu $published/en_ewt-ud-$part.conllu; done
train --data train.conllu --valid dev.conllu
score --data test.conllu
./model predict --weights weights.safetensors --data test.conllu --output tagged.conllu

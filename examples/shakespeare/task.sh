# shellcheck shell=bash
# Sourced by ../reproduce.

fetch input.txt karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt
# The last tenth is the test, and the last twentieth of the rest is for validation.
seen=$(($(wc -c <input.txt) * 9 / 10))
trained=$((seen * 95 / 100))
head -c $trained input.txt >train.txt
head -c $seen input.txt | tail -c +$((trained + 1)) >valid.txt
tail -c +$((seen + 1)) input.txt >test.txt
train --data train.txt --valid valid.txt
score --data test.txt

# Up to 20 random letters, and the same letters backwards.

BEGIN { suffix = "tsv"; train_count = 4000 }

function draw(    left, letter, forwards, backwards) {
  for (left = between(3, 20); left > 0; left--) {
    letter = substr("abcdefghijklmnopqrstuvwxyz", between(1, 26), 1)
    forwards = forwards letter
    backwards = letter backwards
  }
  return forwards "\t" backwards
}

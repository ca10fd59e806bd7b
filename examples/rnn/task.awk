# A binary number of up to 24 digits, and its remainder when divided by 3.

BEGIN { suffix = "tsv"; train_count = 8000 }

function draw(    left, digit, digits, remainder) {
  for (left = between(1, 24); left > 0; left--) {
    digit = random(2)
    digits = digits digit
    remainder = (2 * remainder + digit) % 3
  }
  return digits "\t" remainder
}

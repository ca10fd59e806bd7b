# 5 to 30 presses of `u` and `d` in a lift that starts on floor 0, and the floor where it ends.
# There are floors 0 to 5, and a press that would leave them does nothing.

BEGIN { suffix = "tsv"; train_count = 4000 }

function draw(    left, up, presses, floor) {
  floor = 0
  for (left = between(5, 30); left > 0; left--) {
    up = random(2)
    presses = presses (up ? "u" : "d")
    if (up && floor < 5) floor++
    if (!up && floor > 0) floor--
  }
  return presses "\t" floor
}

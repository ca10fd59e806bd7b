# 40 to 60 numbers between 0 and 1, of which one in each half is marked, and the total of the marked ones so far.

BEGIN { suffix = "jsonl"; train_count = 3000 }

function draw(    count, early, late, position, cents, marked, sum, numbers, totals, comma) {
  count = between(40, 60)
  early = between(1, int(count / 2))
  late = between(int(count / 2) + 1, count)
  for (position = 1; position <= count; position++) {
    cents = random(101)
    marked = position == early || position == late
    sum += marked * cents
    numbers = numbers comma "[" cents / 100 "," marked "]"
    totals = totals comma "[" sum / 100 "]"
    comma = ","
  }
  return "{\"numbers\":[" numbers "],\"total\":[" totals "]}"
}

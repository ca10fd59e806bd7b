# Balanced brackets of three kinds, nested up to four deep: 4 to 12 pairs a line.

BEGIN { suffix = "txt"; train_count = 4000 }

function draw(    unopened, depth, kinds, line) {
  unopened = between(4, 12)
  while (unopened > 0 || depth > 0) {
    if (unopened > 0 && depth < 4 && (depth == 0 || random(2))) {
      kinds[++depth] = between(1, 3)
      line = line substr("([{", kinds[depth], 1)
      unopened--
    } else {
      line = line substr(")]}", kinds[depth--], 1)
    }
  }
  return line
}

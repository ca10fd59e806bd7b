# The subject of a sentence, such as "the pilots ' old friend behind the doctors", and the verb that agrees.
# The head noun may follow an owner, and one to four phrases follow it. Each noun's number is a coin toss.

BEGIN { suffix = "tsv"; train_count = 4000 }

function noun(plural) {
  return pick("author cat doctor farmer friend neighbour pilot singer student teacher") (plural ? "s" : "")
}

function noun_phrase(plural,    phrase, owners) {
  phrase = "the "
  if (random(3) == 0) {
    owners = random(2)
    phrase = phrase noun(owners) (owners ? " ' " : " 's ")
  }
  if (random(2)) phrase = phrase pick("clever old quiet tall tired young") " "
  return phrase noun(plural)
}

function draw(    plural, subject, left) {
  plural = random(2)
  subject = noun_phrase(plural)
  for (left = between(1, 4); left > 0; left--) {
    subject = subject " " pick("behind beside near of with")
    subject = subject " " noun_phrase(random(2))
  }
  return subject "\t" (plural ? "are" : "is")
}

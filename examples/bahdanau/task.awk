# An English sentence and its Japanese: "the cat of the young doctor sees the bird" is
# "wakai isha no neko ga tori o miru". The verb moves to the end, and a chain of owners runs the other way.

BEGIN { suffix = "tsv"; train_count = 4000 }

# Puts one of the english:japanese pairs in front of a phrase, which is kept in both languages.
function prepend(phrase, pairs,    pair) {
  split(pick(pairs), pair, ":")
  phrase["english"] = pair[1] " " phrase["english"]
  phrase["japanese"] = pair[2] " " phrase["japanese"]
}

# A noun and up to two owners, any of which may have an adjective. Each word is followed by a space.
function noun_phrase(phrase,    left, link) {
  for (left = between(1, 3); left > 0; left--) {
    link["english"] = link["japanese"] = ""
    prepend(link, "bird:tori cat:neko child:kodomo doctor:isha dog:inu friend:tomodachi horse:uma " \
                  "monkey:saru student:gakusei teacher:sensei")
    if (random(2))
      prepend(link, "big:ookii black:kuroi clever:kashikoi small:chiisai white:shiroi young:wakai")
    phrase["english"] = phrase["english"] "the " link["english"] (left > 1 ? "of " : "")
    phrase["japanese"] = (left > 1 ? "no " : "") link["japanese"] phrase["japanese"]
  }
}

function draw(    subject, verb, object, line) {
  noun_phrase(subject)
  prepend(verb, "awaits:matsu calls:yobu chases:ou helps:tasukeru praises:homeru sees:miru")
  noun_phrase(object)
  line = subject["english"] verb["english"] object["english"] "\t"
  line = line subject["japanese"] "ga " object["japanese"] "o " verb["japanese"]
  sub(/ \t/, "\t", line)
  sub(/ $/, "", line)
  return line
}

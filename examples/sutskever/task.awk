# A short English sentence and its French: "the green cow follows the wolf", "la vache verte suit le loup".
# An adjective moves behind its noun, and it and the article take the noun's gender.

BEGIN { suffix = "tsv"; train_count = 4000 }

# Returns the English of one of the english:french pairs, and leaves the French in `translation`.
function word(pairs,    pair) {
  split(pick(pairs), pair, ":")
  translation = pair[2]
  return pair[1]
}

# Returns the English, and adds the French to `french`.
function noun_phrase(    feminine, phrase) {
  feminine = random(2)
  if (feminine) phrase = word("cow:vache frog:grenouille hen:poule mouse:souris turtle:tortue")
  else phrase = word("cat:chat dog:chien horse:cheval rabbit:lapin wolf:loup")
  french = french (feminine ? "la " : "le ") translation
  if (random(4)) {
    phrase = word("black:noir blue:bleu green:vert grey:gris heavy:lourd slow:lent") " " phrase
    french = french " " translation (feminine ? "e" : "")
  }
  return "the " phrase
}

function draw(    english) {
  french = ""
  english = noun_phrase()
  english = english " " word("bites:mord finds:trouve follows:suit hears:entend likes:aime sees:voit")
  french = french " " translation " "
  english = english " " noun_phrase()
  return english "\t" french
}

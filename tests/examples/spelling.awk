# Prints a dictionary of 4,000 made-up words in PocketSphinx's format. As in English, some pairs of letters
# make one sound, `x` makes two, and a final `e` is silent but lengthens the vowel before it.

function add(choice,    parts) {
  split(choice, parts, "=")
  word = word parts[1]
  phones = phones " " parts[2]
}

BEGIN {
  consonants = "b=B d=D f=F k=K l=L m=M n=N p=P r=R s=S t=T ch=CH ph=F sh=SH th=TH"
  while (count < 4000) {
    word = phones = ""
    if (random(2)) {
      add(pick(consonants))
      add(pick("a=AE e=EH i=IH o=AA u=AH ee=IY oo=UW"))
    }
    add(pick(consonants))
    silent_e = random(2)
    add(pick(silent_e ? "a=EY e=IY i=AY o=OW u=UW" : "a=AE e=EH i=IH o=AA u=AH"))
    add(pick(consonants " x=K_S"))
    if (silent_e) word = word "e"
    gsub(/_/, " ", phones)
    if (!(word in seen)) {
      seen[word] = ++count
      print word phones
    }
  }
}

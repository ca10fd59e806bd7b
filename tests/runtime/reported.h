// Models and data that the tests of the report's numbers and of its page share.
#pragma once

#include "runtime/compiled.h"

// Trains programs/every_form.seq until it is sure of its data, and writes d.tsv, where the topic, the second
// tag and the second word of `said` are not what it has learnt. `band` has a mean of 10 and a deviation of 2.
static inline void train_every_form(void) {
  build("every_form", "");
  write_file("train.tsv", "on on\t0 1\tup\tN N\t<b>\t8 12\n"
                          "sea sea\t0 1\tdown\tV V\tS\t8 12\n"
                          "on on . . sea sea\t0 1 0 0 0 1\tup\tN N P P V V\t<b> S\t8 12 8 12 8 12\n"
                          "sea sea . . sea\t0 1 0 0 0\tdown\tV V P P V\tS S\t8 12 8 12 ?\n");
  write_file("d.tsv", "on on . . sea\t0 1 0 0 1\tdown\tN V P P V\t<b> <b>\t8 12 8 12 10\n");
  shell_ok("./m train --data train.tsv --weights w --rate 0.2 --updates 100 --log log --log-every 50");
}

// Makes ./sound and its weights, and a folder with two sounds of 20,001 samples that take turns to be 0.5 and
// -0.25.
static inline void write_long_sounds(void) {
  write_file("m.seq", "model M(x: series[1]) -> kind: label {\n  gate ahead = frames[2, 80](x) > 0\n"
                      "  gate back = reverse(ahead)\n  return dense[size(kind)](last(back))\n}\n");
  shell_ok("mkdir -p sounds/a sounds/b && { printf 'RIFF\\146\\234\\0\\0WAVEfmt "
           "\\20\\0\\0\\0\\1\\0\\1\\0\\100\\37\\0\\0"
           "\\200\\76\\0\\0\\2\\0\\20\\0data\\102\\234\\0\\0'; yes | head -c 20002 | sed 's/y/z@z/' | tr "
           "'z\\n' '\\0\\340' |"
           "head -c 40002; } >'sounds/a/<i>.wav' && cp sounds/a/*.wav sounds/b/2.wav &&"
           "seqc build m.seq -o sound && ./sound train --data sounds --weights sound.w --updates 0");
}

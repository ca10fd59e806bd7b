// The examples with several outputs, `crf`, `ctc` or sounds, each on a small stand-in for its data.
#include "support/expect.h"
#include "support/shell.h"
#include "support/tools.h"

TestSuite(tasks, .init = scratch_enter, .fini = scratch_leave);

// Runs a smaller copy, and gives the figures of that name, in order.
static const char *reproduce(const char *name, const char *edits, const char *figure) {
  return shell_ok(
      "cp -r '" SOURCE_DIR "/examples' . && sed -i -E 's/^const (H|E) = .*/const \\1 = 32/; %s' "
      "examples/%s/%s.seq && examples/reproduce %s data >said && sed -nE 's/^%s +//p' said | xargs",
      edits, name, name, name, figure);
}

// No name comes twice, so only its spelling and its place tell what it is.
Test(tasks, entities_are_found_by_their_spelling) {
  shell_ok("mkdir data && posts() { seq \"$@\" | awk '{ print \"see\\tO\\n\" ($1 %% 2 ? \"Ab\" $1 "
           "\"\\tB-person\\nAb\" $1 + 1 \"\\tI-person\" : \"xy\" $1 \"\\tO\") \"\\n\" }'; } && "
           "posts 1 3 600 >data/wnut17train.conll && posts 700 3 760 >data/emerging.dev.conll && "
           "posts 800 3 860 >data/emerging.test.annotated");
  EXPECT_TEXT(reproduce("wnut17", "", "f1"), "1\n");
}

// The accuracies are those of the tags and the genre: trained together, then for tags alone, then for genres.
Test(tasks, two_outputs_learn_together_and_alone) {
  shell_ok(
      "mkdir data && cd data && word='\\t%%s\\t_\\t%%s\\t_\\t_\\t0\\t_\\t_\\t_\\n' && for i in $(seq 200); do"
      "  printf \"# sent_id = %%s-1\\n1${word}2$word\\n\" email dear ADJ sir NOUN weblog new ADJ post NOUN; "
      "done | tee dev.conllu test.conllu >train.conllu");
  shell_ok("echo '%s' | awk '{ exit !(NF == 6 && $1 $2 $3 $6 == 1111) }'",
           reproduce("ud-genres", "", "accuracy"));
}

// Each digit is a tone of its own, which fades so that two in a row can be told apart.
static void write_recordings(void) {
  require_tools("python3 -c ''");
  write_file("tones.py",
             "import itertools, math, struct, wave\n"
             "for digit, number in itertools.product(range(3), range(50)):\n"
             "    with wave.open(f'data/recordings/{digit}_tone_{number}.wav', 'wb') as file:\n"
             "        file.setparams((1, 2, 8000, 0, 'NONE', ''))\n"
             "        for t in range(1300 + 7 * number):\n"
             "            sample = math.exp(-t / 150) * math.sin(t * (0.3 + 0.7 * digit) + number)\n"
             "            file.writeframesraw(struct.pack('<h', round(9000 * sample)))\n");
  shell_ok("mkdir -p data/recordings && python3 tones.py");
}

Test(tasks, digits_are_heard_and_a_stream_hears_the_same) {
  write_recordings();
  EXPECT_TEXT(reproduce("digits", "", "accuracy"), "1\n");
  EXPECT_PART(read_file("said"), "the library gives the same 15 answers\n");
  require_tools("/usr/bin/python3 -c 'import sklearn'");
  EXPECT_PART(shell_ok("examples/reproduce digits data --baselines"), ": accuracy 1.0000\n");
}

Test(tasks, strings_of_digits_are_written_down) {
  write_recordings();
  EXPECT_TEXT(reproduce("digit-strings",
                        "s/^(const Drop =).*/\\1 0/; s/epochs: .*/epochs: 20/; s/batch: .*/batch: 4/",
                        "token_error_rate"),
              "0\n");
}

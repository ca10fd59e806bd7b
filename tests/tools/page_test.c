// The report's page, in headless Chromium. tests/runtime/report_command_test.c has its numbers.
//
// A browser is slow to start, so each test takes many steps in one.
#include "runtime/reported.h"
#include "tools/common.h"

#include <stdio.h>
#include <stdlib.h>

TOOL_SUITE(page);

#define NEEDS_BROWSER require_tools("command -v node && command -v chromium")

typedef struct {
  const char *step;   // for open_report.mjs
  const char *wanted; // the line that it prints, if it does
} Step;

static void expect_steps(const Step *steps, int count) {
  FILE *file = fopen("steps", "w");
  if (!file) abort();
  for (int i = 0; i < count; i++) fprintf(file, "%s\n", steps[i].step);
  cr_assert_eq(fclose(file), 0);
  const char *rest = shell_ok("xargs -d '\\n' node " TOOLS "/open_report.mjs <steps");
  for (int i = 0; i < count; i++) {
    if (!steps[i].wanted) continue;
    size_t length = strcspn(rest, "\n");
    cr_expect(length == strlen(steps[i].wanted) && !strncmp(rest, steps[i].wanted, length),
              "step %d: %s\nfound:  %.*s\nwanted: %s", i, steps[i].step, (int)length, rest, steps[i].wanted);
    rest += length + (rest[length] == '\n');
  }
  EXPECT_TEXT(rest, ""); // the page's errors and requests
}

#define DO(step) {step, NULL}
#define EXPECT_STEPS(steps) expect_steps(steps, COUNT_OF(steps))

// Of a saved figure, which must be well-formed.
#define BACKGROUND "!one('parsererror') && one('svg:root > rect').getAttribute('fill')"
#define FITS_THE_WINDOW {"document.documentElement.scrollWidth <= innerWidth", "true"}
#define NOTHING_IS_SCALED                                                                                    \
  {"all('svg').every((svg) => svg.getBoundingClientRect().width === svg.viewBox.baseVal.width)", "true"}

Test(page, a_translator_has_every_section_and_keeps_the_readers_choices) {
  NEEDS_BROWSER;
  build("reverse", "");
  write_words("train.tsv", 0, 200);
  write_file("test.tsv", "abcd\tD C B A\nab\tZ Z\n");
  write_file("elsewhere.html", "<!doctype html><title>Elsewhere</title>");
  shell_ok("./m train --data train.tsv --valid test.tsv --weights w --log log --log-every 5 --valid-metric "
           "accuracy && ./m inspect --weights w --data test.tsv --log log");
  // clang-format off
  static const Step steps[] = {
      {"texts('#attention .rows text')", "D|C|B|A|</s>"},
      {"texts('#attention .columns text')", "a|b|c|d"},
      {"all('#attention .cells rect').length", "20"},
      {"texts('#unit-figure .words text')", "a|b|c|d"},
      {"titles('figure').replace(/unit \\d+/, 'unit')",
       "writer.context.weights|memory.reset: unit|memory.reset|memory.update|writer.rnn.reset|writer.rnn.update|"
       "memory.reset|memory.update|writer.rnn.reset|writer.rnn.update|memory.h|writer.rnn.h|"
       "Loss|Validation|Gradient norm|Learning rate|memory.fresh.W|memory.fresh.W: values"},
      DO("click:#weights tr:nth-child(2) button"),
      {"titles('#weights')", "memory.fresh.b|memory.fresh.b: values"},

      // Another example keeps the gate and the unit.
      DO("focus:#gates select"), DO("keys:ArrowDown"),
      DO("focus:#gates input"), {"one('#gates input').select(), document.execCommand('insertText', false, '17')", "true"},
      DO("focus:#example"), DO("keys:ArrowDown"),
      {"[values('#gates select, #gates input'), titles('#unit-figure'), texts('#unit-figure .words text')].join()",
       "memory.update|17,memory.update: unit 17,a|b"},

      // Back, from another page.
      DO("open:elsewhere.html"), DO("back:"),
      {"[values('#example, #gates select, #gates input'), titles('#unit-figure'), texts('#attention .columns text')].join()",
       "2 (worst 1): ab|memory.update|17,memory.update: unit 17,a|b"},

      // Enter on a worst example takes the focus along, and Back returns it.
      DO("focus:#worst tr:nth-child(3) button"), DO("keys:Enter"),
      {"[document.activeElement.textContent, values('#example'), texts('#attention .columns text')].join()",
       "Prediction,1 (worst 2): abcd,a|b|c|d"},
      DO("back:"),
      {"[document.activeElement === one('#worst tr:nth-child(3) button'), values('#example'), texts('#attention .rows text')].join()",
       "true,2 (worst 1): ab,<unk>|<unk>|</s>"},

      DO("dark:"),
      {"save:#attention .save", "attention-writer.context.weights-2.svg"},
      DO("click:#theme"),
      {"getComputedStyle(document.body).backgroundColor", "rgb(255, 255, 255)"},
      DO("open:attention-writer.context.weights-2.svg"), {BACKGROUND, "#15181c"},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

// Unit 0 is always shut, unit 1 always open, and unit 2 is open at a quarter of the positions and shut at the
// others. The model gives every word the same tag.
Test(page, a_tagger_has_dots_that_name_their_units_and_fits_a_phone) {
  NEEDS_BROWSER;
  write_file("m.seq", "cell Fade(x) {\n  state h: [1]\n  h' = h / 2 + x\n  return h'\n}\n"
                      "model M(text: words, x: series[1] along text) -> tags: labels along text {\n"
                      "  gate first = min(x, 0.5)\n  gate second = concat(0 * x, 1 + 0 * x, x)\n"
                      "  param bias: [size(tags)] = 0\n  let fade = Fade(x)\n"
                      "  return bias + 0 * (first[0] + second[0] + fade[0])\n}\n");
  shell_ok(
      "awk 'BEGIN { for (i = 0; i < 64; i++) { text = x = tags = \"\"; for (j = 0; j < (i < 8 ? 10 : 1); "
      "j++) {"
      "text = text \" we saw the sea\"; x = x \" 1 0 0 0\"; tags = tags (i ? \" N V N N\" : \" N N N N\") }"
      "print substr(text, 2) \"\\t\" substr(x, 2) \"\\t\" substr(tags, 2) } }' >d.tsv && seqc build m.seq -o "
      "m &&"
      "./m train --data d.tsv --weights w --rate 0.1 --updates 10 && ./m inspect --data d.tsv --weights w");
  // clang-format off
  static const Step steps[] = {
      // It is the best example, and has its prediction too.
      {"values('#example').slice(0, 9)", "1: we saw"},
      {"texts('#prediction .tagged > :nth-child(-n + 3) > *')", "text|tags|prediction|we|N|N|saw|N|N"},
      {"titles('#prediction')", "x"},
      {"one('nav').scrollWidth === one('nav').clientWidth", "true"},
      DO("focus:#example"), DO("keys:ArrowDown"),
      {"texts('#prediction .tagged > :nth-child(3) > *') + ' ' + all('#prediction .wrong').length", "saw|V|N 10"},
      {"texts('#worst tr:nth-child(2) .tagged > :nth-child(3) > *')", "saw|V|N"},

      DO("hover:#saturation figure:nth-child(2) .dots circle:nth-child(3)"),
      {"values('#saturation output')", "|unit 2: 75.0% below 0.1, 25.0% above 0.9"},
      DO("click:#saturation figure:nth-child(2) .dots circle:nth-child(2)"),
      {"[values('#gates select, #gates input'), titles('#unit-figure'), texts('#saturation .chosen')].join()",
       "second|1,second: unit 1,unit 1"},
      {"box('#unit-figure').top > 0 && box('#unit-figure').bottom < innerHeight", "true"},
      DO("focus:#saturation figure:nth-child(2) > div"), DO("keys:Home Enter"),
      {"titles('#unit-figure')", "second: unit 0"},

      // Only the eight long examples go back more than 3 positions: two each go 19, 29, 34 and 39.
      {"texts('#gradients text').match(/k, [^|]*/)[0]", "k, positions back (64 runs, of which 6 reach 29)"},
      DO("focus:#gradients figure > div"), DO("keys:Home ArrowRight ArrowRight ArrowRight ArrowRight"),
      {"values('#gradients output')", "At 4: h 0.0625 (8 runs)"},

      DO("width:390"),
      FITS_THE_WINDOW,
      NOTHING_IS_SCALED,
      {"box('#unit-figure svg').right <= innerWidth && box('#unit-figure .words text').height >= 14", "true"},
      {"new Set(all('#unit-figure .words text').map((word) => word.getAttribute('y'))).size >= 4", "true"},
      {"all('nav a').filter((link) => (link.click(), box(link.hash + ' h2').top < box('header').bottom)).length", "0"},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

// Both models repeat the last row, of columns that rise by 0.25 and fall by 1.
Test(page, a_forecast_draws_each_column_after_its_past_with_a_zoom_and_a_readout) {
  NEEDS_BROWSER;
  write_file(
      "m.seq",
      "const Ahead = 2\nmodel M(past: series[2](from: [\"up\", \"down\"])) -> future: [2 * Ahead](from: "
      "[\"up\", \"down\"]) =\n  if Ahead == 1 then last(past) else concat(last(past), last(past))\n");
  shell_ok("{ echo up,down; seq 0 201 | awk '{ print 51 + $1 / 4 \",\" (-$1) }'; } >d.csv &&"
           "seqc run m.seq inspect --data d.csv --segment 200 --horizon 2 &&"
           "seqc run m.seq -D Ahead=1 inspect --data d.csv --segment 201 --horizon 1 --output step.html");
  // clang-format off
  static const Step steps[] = {
      {"titles('#prediction') + ' ' + titles('#worst')", "up|down up|down"},
      {"all('#prediction .line').map((line) => line.getAttribute('d').split('L').length).join()", "200,2,2,200,2,2"},
      DO("focus:#prediction figure:nth-child(2) > div"), DO("keys:End"),
      {"values('#prediction output')", "|At 201: data −201, prediction −199"},
      DO("hover:#prediction .surface"),
      {"/^At (100: past 76|101: past 76.25)\\|/.test(values('#prediction output'))", "true"},

      // The columns zoom together.
      DO("drag:#prediction .surface"),
      DO("focus:#prediction figure:nth-child(2) > div"), DO("keys:Home"),
      {"all('#prediction output')[1].value", "At 50: past −50"},
      DO("keys:ArrowLeft"),
      {"all('#prediction output')[1].value", "At 49: past −49"},
      DO("click:#prediction .show-all"),
      DO("focus:#prediction .zoom"), DO("keys:Enter"),
      {"all('#prediction .line').map((line) => line.getAttribute('d').split('L').length).join()", "49,2,2,49,2,2"},
      DO("keys:Enter Enter Enter"),
      {"document.activeElement === one('#prediction .zoom')", "true"},

      DO("width:390"),
      FITS_THE_WINDOW,
      NOTHING_IS_SCALED,
      {"all('.surface').filter((plot) => plot.getBBox().width >= 250 && plot.getBBox().height >= 90).length", "4"},

      DO("open:step.html"),
      {"texts('#prediction td')", "up|101.25|101|−0.25|down|−201|−200|1"},
      {"texts('#worst td:nth-last-child(-n + 2)')", "up\u00A0101.25, down\u00A0−201|up\u00A0101, down\u00A0−200"},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

Test(page, text_from_the_data_stays_text) {
  NEEDS_BROWSER;
  build("reverse", "");
  write_file("<img src=x>.tsv", "<&\x01\t</script><script>document.title=1</script> <!-- "
                                "<img/src=x/onerror=document.title=2> \xEF\xBF\xBF\n");
  shell_ok("./m train --data *.tsv --weights '<b>.safetensors' --updates 1 && ./m inspect --weights "
           "*.safetensors --data *.tsv");
  // clang-format off
  static const Step steps[] = {
      {"document.title", "Reverse: Seq report"},
      {"all('img, b, main script').length", "0"},
      {"texts('#worst td:nth-child(4)')",
       "</script><script>document.title=1</scri… <!-- <img/src=x/onerror=document.title=2> \uFFFD </s>"},
      {"texts('#attention .columns text')", "<|&|␁"},
      {"texts('#summary div:nth-child(4) dd')", "<img src=x>.tsv"},
      {"save:#attention .save", "attention-writer.context.weights-1.svg"},
      DO("open:attention-writer.context.weights-1.svg"), {BACKGROUND, "#ffffff"},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

Test(page, long_sequences_and_wide_cells_make_a_small_page_that_zooms) {
  NEEDS_BROWSER;
  write_file("wide.seq",
             "model Wide(text: chars) -> kind: label {\n  let rnn = LSTM[512](embed[4](text))\n"
             "  let x = dense[4](rnn)\n  return dense[size(kind)](mean(Global[Dot](x, x), over: text))\n}\n");
  shell_ok("for line in 1 2 3 4 5; do seq 800 | tr -d '\\n'; printf '\\t%%s\\n' $line; done >d.tsv && seqc "
           "build wide.seq -o m &&"
           "./m train --data d.tsv --weights w --updates 0 && ./m inspect --data d.tsv --weights w");
  cr_expect_lt(NUMBER("wc -c <report.html"), 20e6);
  // clang-format off
  static const Step steps[] = {
      {"all('#attention image').length", "1"},
      {"all('*').length < 15000", "true"},
      {"/first 1,024 positions/.test(texts('#attention p'))", "true"},
      DO("click:#attention .surface"),
      {"[all('#attention .cells rect').length, all('#attention .rows text').length].join()", "4096,64"},
      DO("focus:#attention .zoom"), DO("keys:Enter"),
      {"[all('#attention image').length, document.activeElement.textContent].join()", "1,Zoom in"},
      DO("keys:Enter"),
      {"[all('#attention image').length, document.activeElement.textContent].join()", "0,Show all"},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

Test(page, models_without_tokens_weights_or_outputs_have_a_page_too) {
  NEEDS_BROWSER;
  write_file("d.jsonl", "{\"x\": [[0.5], [-0.25], [1]], \"y\": [[0], [1], [0]]}\n{\"x\": [], \"y\": []}\n");
  write_file("series.seq", "model M(x: series[1]) -> y: series[1] along x = dense[1](GRU[3](x))\n");
  write_file("bare.seq", "model M(x: series[1]) -> y: series[1] along x = 2 * x\n");
  write_file("plain.log", "{\"update\": 1, \"epoch\": 1.0, \"loss\": 0.5, \"rate\": 0.001}\n");
  shell_ok("seqc build series.seq -o m && ./m train --data d.jsonl --weights w && ./m inspect --data d.jsonl "
           "--weights w --log plain.log &&"
           "echo '{\"x\": [[1]]}' | seqc run bare.seq inspect --format jsonl --output bare.html");
  // clang-format off
  static const Step steps[] = {
      {"all('#unit-figure circle').length", "3"},
      {"titles('#prediction') + ' ' + titles('#worst')", "x|y y|y"},
      {"titles('#training') + ' ' + /whether it is theirs/.test(texts('#training p'))", "Loss|Learning rate true"},
      DO("focus:#example"), DO("keys:ArrowDown"),
      {"titles('#gates .figures')", "result.2.reset: no positions|result.2.update: no positions"},
      DO("open:bare.html"),
      {"titles('main')", "x|y"},
      {"texts('#weights p, #worst p')", "This model has no weights.|The data has no outputs to compare with."},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

Test(page, a_forecast_is_drawn_over_its_times) {
  NEEDS_BROWSER;
  build("forecast", "");
  write_file("d.csv",
             "shop,When,level\n<b>,2020-01-01,1\n<b>,2020-01-03,3\n<b>,2020-01-04,4\n<b>,2020-01-05,5\n");
  shell_ok("./m train --data d.csv --group shop --weights w --updates 0 && ./m inspect --weights w --data "
           "d.csv --group shop");
  static const Step steps[] = {
      {"texts('#prediction svg text').split('|').filter((text) => /^20|When/.test(text)).join(' ')",
       "2020-01-01 2020-01-02 2020-01-03 2020-01-04 2020-01-05 When"},
      {"all('#prediction path.line').map((path) => path.getAttribute('d').replace(/[^ML]/g, '')).join(' ')",
       "MM ML ML"},
      {"texts('header option')", "1 (worst 1): <b>, 2020-01-04"},
  };
  EXPECT_STEPS(steps);
}

// The model gives every example the commonest class.
Test(page, a_confusion_matrix_keeps_names_as_text_and_gathers_rare_classes) {
  NEEDS_BROWSER;
  write_file(
      "m.seq",
      "model M(x: [1]) -> kind: label {\n  param bias: [size(kind)] = 0\n  return bias + 0 * x[0]\n}\n");
  write_file("few.tsv", "1\t<b>a</b>\n2\t<b>a</b>\n3\t</script>\n4\tc\n");
  shell_ok(
      "(cat few.tsv; seq 10 76 | sed 's/.*/&\\tk&/') >many.tsv && seqc build m.seq -o m &&"
      "./m train --data many.tsv --weights w --as-read --batch 99 --updates 3 --optimizer sgd --rate 1 &&"
      "./m inspect --data few.tsv --weights w && ./m inspect --data many.tsv --weights w --output many.html");
  // clang-format off
  static const Step steps[] = {
      {"texts('#classes .rows text')", "</script>|<b>a</b>|c"},
      {"texts('#classes .counts text')", "1|2|1"},
      {"texts('#classes tr:nth-child(3) td')", "<b>a</b>|0.500|1.000|0.667|2"},
      DO("focus:#classes .explored"), DO("keys:End"),
      {"one('#classes output').value", "c taken for <b>a</b>: 1 of 1, 100.0%"},
      DO("open:many.html"),
      {"[all('#classes .columns text').length, texts('#classes .rows text:last-child'), texts('#classes .counts text:last-child')].join()",
       "65,(6 others),6"},
      FITS_THE_WINDOW,
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

Test(page, every_output_is_drawn_and_frames_and_words_are_labelled) {
  NEEDS_BROWSER;
  train_every_form();
  write_long_sounds();
  shell_ok("./m inspect --data d.tsv --weights w --log log && ./sound inspect --data sounds --weights "
           "sound.w --output sound.html");
  // clang-format off
  static const Step steps[] = {
      {"texts('#prediction dt')", "spelling|x|topic|predicted topic|said|predicted said|band"},
      {"texts('#prediction dd > bdi')", "on on . . sea |down|up|<b> <b>|<b> S"},
      {"texts('#prediction .tagged > :nth-child(2n + 1):nth-child(-n + 3) > *')", "text|tags|predicted tags|on|V|N"},
      {"texts('#prediction .wrong')", "up|N"},
      {"['.words', '.rows', '.columns'].map((group) => texts(`.preferences ${group} text`)).join()",
       "<b>|·|S,(blank)|<b>|S,on on|. .|sea"},
      {"all('#prediction .band').length", "1"},
      DO("focus:#prediction dd:last-child .explored"), DO("keys:End"),
      {"one('#prediction dd:last-child output').value", "At 4: data 10, prediction 12, 10% 10, 50% 12, 90% 16"},
      {"texts('#summary dt').replace(/.*Examples./, '')",
       "Loss|Loss: topic|Loss: tags|Loss: said|Loss: band|Accuracy: topic|Accuracy: tags|Token error rate: said"},
      {"titles('#classes')", "topic: confusion matrix|tags: confusion matrix"},
      {"titles('#training')", "Loss|Loss: topic|Loss: tags|Loss: said|Loss: band|Gradient norm|Learning rate"},
      {"texts('#worst th')", "Example|Loss|topic|predicted topic|tags|said|predicted said|band"},
      {"texts('#gates .figures figure:first-child .columns text')", "o|n||o|n||.||.||s|e|a|"},
      {"one('#gates .gaps').getAttribute('d').match(/M/g).length + ' ' + all('#unit-figure .cells rect').length", "5 9"},
      {"texts('#gradients text').match(/k, [^(]*/g).join('')", "k, characters back in a word k, frames of 2 back "},
      DO("width:390"),
      FITS_THE_WINDOW,

      DO("width:1280"), DO("open:sound.html"),
      {"texts('#worst td:nth-child(3)').split('|').sort() + ' ' + all('i').length", "sounds/a/<i>.wav,sounds/b/2.wav 0"},
      DO("focus:#prediction .explored"), DO("keys:Home ArrowRight"),
      {"one('#prediction output').value", "At 20: mean 0.125, least −0.25, most 0.5"},
      DO("focus:#unit-figure .explored"), DO("keys:Home ArrowRight"),
      {"one('#unit-figure output').value.split(':')[0]", "At 159"},
      {"texts('#gates .figures text').match(/frame [^|]*/g).join()", "frame ending at position in x,frame of x (hop 80)"},
  };
  // clang-format on
  EXPECT_STEPS(steps);
}

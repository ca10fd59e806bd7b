// The report's page, in headless Chromium. tests/runtime/report_command_test.c has its numbers.
#include "tools/common.h"

TOOL_SUITE(page);

#define NEEDS_BROWSER require_tools("command -v node && command -v chromium")
#define OPEN "node " TOOLS "/open_report.mjs "
#define COUNT(selector) "'document.querySelectorAll(\"" selector "\").length' "
#define TEXTS(selector) "'texts(\"" selector "\")' "
// Prints whether a saved figure is well-formed SVG that loads as an image, and its text.
#define LOAD_SAVED                                                                                           \
  "\"(async (svg) => { const image = new Image(); image.src = 'data:image/svg+xml;base64,' + svg; await "    \
  "image.decode();"                                                                                          \
  "return decodeURIComponent(escape(atob(svg))).match(/<rect[^>]*fill=.(#\\w+)/)[1] })('$(base64 -w 0 "      \
  "*.svg)')\" "

Test(page, every_section_has_its_figures_in_light_and_dark) {
  NEEDS_BROWSER;
  build("reverse", "");
  write_words("train.tsv", 0, 200);
  write_file("test.tsv", "abcd\tD C B A\nab\tZ Z\n");
  shell_ok("./m train --data train.tsv --valid test.tsv --weights w --log log --log-every 5 --valid-metric "
           "accuracy &&"
           "./m inspect --weights w --data test.tsv --log log");
  EXPECT_TEXT(
      shell_ok(
          OPEN TEXTS("#attention .rows text") TEXTS("#attention .columns text") COUNT(
              "#attention .cells rect") TEXTS("#unit-figure .words text")
              TEXTS("figure svg > text:first-of-type") "'click:#worst td button' " TEXTS(
                  "#attention .rows text") "'click:#weights tr:nth-child(2) button' " TEXTS("#weights figure "
                                                                                            "svg > "
                                                                                            "text:first-of-"
                                                                                            "type") "| sed "
                                                                                                    "'s/unit "
                                                                                                    "[0-9]*/"
                                                                                                    "unit/'"),
      "D|C|B|A|</s>\na|b|c|d\n20\na|b|c|d\n"
      "writer.context.weights|memory.reset: "
      "unit|memory.reset|memory.update|writer.rnn.reset|writer.rnn.update|"
      "memory.reset|memory.update|writer.rnn.reset|writer.rnn.update|memory.h|writer.rnn.h|"
      "Loss|Validation|Gradient norm|Learning rate|memory.fresh.W|memory.fresh.W: values\n"
      "<unk>|<unk>|</s>\nmemory.fresh.b|memory.fresh.b: values\n");
  EXPECT_TEXT(
      shell_ok(
          OPEN
          "dark 'save:#attention .save' 'click:#theme' getComputedStyle\\(document.body\\).backgroundColor"),
      "attention-writer.context.weights-1.svg\nrgb(255, 255, 255)\n");
  EXPECT_TEXT(shell_ok(OPEN LOAD_SAVED), "#15181c\n");
}

Test(page, text_from_the_data_stays_text) {
  NEEDS_BROWSER;
  build("reverse", "");
  write_file("<img src=x>.tsv", "<&\x01\t</script><script>document.title=1</script> <!-- "
                                "<img/src=x/onerror=document.title=2> \xEF\xBF\xBF\n");
  shell_ok("./m train --data *.tsv --weights '<b>.safetensors' --updates 1 && ./m inspect --weights "
           "*.safetensors --data *.tsv");
  EXPECT_TEXT(shell_ok(OPEN "document.title " COUNT("img, b, main script") TEXTS("#worst td:nth-child(4)")
                           TEXTS("#attention .columns text")
                               TEXTS("#summary div:nth-child(4) dd") "'save:#attention .save' >said;"
                                                                     "cat said;" OPEN LOAD_SAVED),
              "Reverse: Seq report\n0\n</script><script>document.title=1</scri… <!-- "
              "<img/src=x/onerror=document.title=2> \uFFFD </s>\n"
              "<|&|␁\n<img src=x>.tsv\nattention-writer.context.weights-1.svg\n#ffffff\n");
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
  EXPECT_TEXT(shell_ok(OPEN COUNT(
                  "#attention image") "'document.querySelectorAll(\"*\").length < 15000' "
                                      "'/first 1,024 positions/.test(texts(\"#attention p\"))' "
                                      "'click:#attention .surface' " COUNT("#attention .cells rect")
                                          COUNT("#attention .rows text") "'click:#attention .zoom' " COUNT(
                                              "#attention image")),
              "1\ntrue\ntrue\n4096\n64\n1\n");
}

Test(page, models_without_tokens_weights_or_outputs_have_a_page_too) {
  NEEDS_BROWSER;
  write_file("d.jsonl", "{\"x\": [[0.5], [-0.25], [1]], \"y\": [[0], [1], [0]]}\n{\"x\": [], \"y\": []}\n");
  write_file("series.seq", "model M(x: series[1]) -> y: series[1] along x = dense[1](GRU[3](x))\n");
  shell_ok("seqc run series.seq train --data d.jsonl --weights w && seqc run series.seq inspect --data "
           "d.jsonl --weights w");
  EXPECT_TEXT(shell_ok(OPEN COUNT("#unit-figure circle")
                           COUNT("#worst figure") "'showExample(1); 0' " TEXTS("#gates .figures svg > text")),
              "3\n1\n0\nresult.2.reset: no positions|result.2.update: no positions\n");
  write_file("bare.seq", "model M(x: series[1]) -> y: series[1] along x = 2 * x\n");
  shell_ok("echo '{\"x\": [[1]]}' | seqc run bare.seq inspect --format jsonl");
  EXPECT_TEXT(shell_ok(OPEN COUNT("figure") TEXTS("#weights p, #worst p")),
              "0\nThis model has no weights.|The data has no outputs to compare with.\n");
}

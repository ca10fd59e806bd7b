// `--emit wasm` from JavaScript and TypeScript, and the example that pronounces words from a page.
#include "libraries/common.h"

LIBRARY_SUITE(web);

#define EXAMPLES "'" SOURCE_DIR "/examples'"
#define PRONOUNCE EXAMPLES "/pronounce/pronounce.seq -D H=32 -D E=16"
#define TSC "tsc --noEmit --strict --target es2022 --module node16 --moduleResolution node16 "

static void train_pronounce(void) {
  write_words("train.tsv", 0, 600);
  shell_ok("seqc run " PRONOUNCE " train --data train.tsv --weights w --rate 0.02 --epochs 12");
}

Test(web, the_page_pronounces_words_as_they_are_typed) {
  require_tools(HAS_WASM " && command -v chromium");
  train_pronounce();
  shell_ok("cp " EXAMPLES "/web/* . && seqc build " PRONOUNCE " --emit wasm --weights w -o pronounce.wasm");
  EXPECT_TEXT(shell_ok("node " CALLERS "/browse.mjs ab C ' <b> Çäb a\u0301d đa “ab-cd”, ‘ba’ b2b 42 \"'"),
              "The model runs in this browser.\nab|B A\nabC|C B A\n"
              "abC|C B A|<b>|cannot read < >|Çäb|B A C|a\u0301d|D A|đa|A D|“ab-cd”,|B A D C|‘ba’|A B|"
              "b2b|cannot read 2|42|cannot read 4 2|\"|cannot read \"\n");
  EXPECT_PART(shell_ok("rm pronounce.wasm && node " CALLERS "/browse.mjs"),
              "The model did not load: cannot fetch");
}

Test(web, node_gets_the_executables_answers_and_clear_errors) {
  require_tools(HAS_WASM);
  train_pronounce();
  shell_ok("seqc build " PRONOUNCE
           " --emit wasm --weights w -o 'my #1.wasm' && cut -f 1 train.tsv | head -50 >words");
  write_file(
      "main.mjs",
      "import load from './my%20%231.mjs';\nimport { readFileSync } from 'node:fs';\nconst model = "
      "await load();\n"
      "for (const word of readFileSync('words', 'utf8').trim().split('\\n')) "
      "console.log(model.predict(word, { beam: 4 }).text);\n"
      "const again = await load(readFileSync('my #1.wasm'));\n"
      "console.error(again.vocabulary('word').length, again.predict('a'.repeat(20000), { maxLength: "
      "3, minLength: 3 }).tokens.length);\n"
      "console.error(model.predict('abc').isCutOff, model.predict('abc', { maxLength: 1 }).isCutOff);\n"
      "for (const given of [[7], ['a', { bean: 2 }], ['a', { beam: 1.5 }], ['a', { topK: 2 }]])\n"
      "  try { model.predict(...given); } catch (error) { console.error(error.message); }\n");
  Outcome outcome = shell("node main.mjs");
  EXPECT_TEXT(outcome.out, shell_ok("seqc run " PRONOUNCE " predict --weights w --beam 4 <words"));
  EXPECT_TEXT(outcome.err,
              "6 3\nfalse true\nword needs a string without NUL\nthere is no option bean that takes 2\n"
              "there is no option beam that takes 1.5\ntop_k and top_p need a temperature\n");
}

Test(web, a_stream_falls_silent_without_denormals) {
  require_tools(HAS_WASM);
  shell_ok("seqc build fade.seq --emit wasm");
  write_file("main.mjs",
             "import load from './fade.mjs';\nconst stream = (await load()).stream(), signal = new "
             "Float32Array(20000);\n"
             "signal[0] = 1;\nstream.process(signal, signal);\n"
             "console.log(signal[1].toFixed(2), signal.some((x) => x && x < 2 ** -126), signal.at(-1));\n"
             "stream.reset();\nconsole.log(stream.process([2])[0]);\nstream.free();\n"
             "try { stream.process([1]); } catch (error) { console.log(error.message); }\n");
  EXPECT_TEXT(shell_ok("node main.mjs"), "0.99 false 0\n2\nthe stream has been freed\n");
}

Test(web, arrays_of_another_form_are_refused) {
  require_tools(HAS_WASM);
  shell_ok("seqc build sensor.seq --emit wasm && seqc build tag.seq --weights tag.safetensors --emit wasm "
           "--calls stream");
  write_file("main.mjs",
             "for (const [name, given] of [['sensor', [[1, 2], [3, 4]]], ['sensor', [1, 2, 3]], ['tag', "
             "['the']]]) {\n"
             "  const model = await (await import(`./${name}.mjs`)).default();\n"
             "  try { model.stream().process(given); } catch (error) { console.log(error.message); }\n}\n");
  EXPECT_TEXT(shell_ok("node main.mjs"), "x needs a flat array of numbers, 2 for each position\nx needs a "
                                         "flat array of numbers, 2 for each position\n"
                                         "text needs a flat array of tokens' numbers\n");
}

Test(web, the_declarations_fit_the_page_and_catch_misuse) {
  require_tools(HAS_WASM " && command -v tsc");
  write_words("train.tsv", 0, 10);
  shell_ok("seqc run " PRONOUNCE " train --data train.tsv --weights w --updates 0 && cp " EXAMPLES
           "/web/page.mjs . &&"
           "seqc build " PRONOUNCE
           " --emit wasm --weights w -o pronounce.wasm && seqc build fade.seq --emit wasm");
  write_file(
      "both.seq",
      "model Both(x: series[1]) -> y: series[2] along x, top: [1] {\n"
      "  return y = overlap[2](frames[2](concat(x, x)), along: x)\n  return top = max(x, over: x)\n}\n");
  shell_ok("seqc build both.seq --emit wasm --calls stream");
  write_file("mixed.mts",
             "import load from './both.mjs';\nconst stream = (await load()).stream();\n"
             "export const all: [Float32Array, Float32Array, number] =\n"
             "  [stream.process([1], { y: new Float32Array(2) }).y, stream.answer().top, stream.latency];\n"
             "// @ts-expect-error\nstream.answer().y;\n// @ts-expect-error\nstream.feed([1]);\n");
  write_file(
      "use.mts",
      "import load from './fade.mjs';\nconst model = await load();\nexport const out: Float32Array = "
      "model.stream().process([1]);\n"
      "// @ts-expect-error\nmodel.predict([1]);\n// @ts-expect-error\nmodel.stream().process('text');\n");
  shell_ok(TSC "--allowJs --checkJs page.mjs use.mts mixed.mts");
}

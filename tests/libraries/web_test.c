// `--emit wasm` from JavaScript and TypeScript, and the example that pronounces words from a page.
#include "libraries/answers.h"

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
      "for (const given of [[7], ['a', { bean: 2 }], ['a', { beam: 1.5 }], ['a', { topK: 2 }], ['a', { "
      "nBest: 0 }]])\n"
      "  try { model.predict(...given); } catch (error) { console.error(error.message); }\n"
      "console.error(model.predict('abc', { nBest: 3 }).length, model.predictBatch([]).length);\n"
      "console.error(model.predictBatch(['ab', 7, 'c']).map((got) => got.text ?? got.message).join());\n"
      "for (const given of [['abc'], [[7, 'a'], { nBest: 3, beam: 2 }]])\n"
      "  try { model.predictBatch(...given); } catch (error) { console.error(error.message); }\n");
  Outcome outcome = shell("node main.mjs");
  EXPECT_TEXT(outcome.out, shell_ok("seqc run " PRONOUNCE " predict --weights w --beam 4 <words"));
  EXPECT_TEXT(outcome.err,
              "6 3\nfalse true\nword needs a string without NUL\nthere is no option bean that takes 2\n"
              "there is no option beam that takes 1.5\ntop_k and top_p need a temperature\n"
              "there is no option nBest that takes 0\n3 0\nB A,word needs a string without NUL,C\n"
              "word needs an array with a value for each example\nn_best needs a beam of at least as many\n");
}

// Trains a little on d.jsonl, and writes the examples to answer.
static void build_both(const char *program, const char *inputs) {
  shell_ok("seqc build %s -o exe && ./exe train --data d.jsonl --updates 3 --rate 0.1 --weights w && "
           "seqc build %s --weights w --emit wasm --calls whole -o m.wasm",
           program, program);
  write_file("in.jsonl", inputs);
}

static void expect_same_lists(const char *lead, const char *options, const char *flags) {
  expect_same_json(shell_ok("node " CALLERS "/list.mjs in.jsonl %s '%s'", lead, options),
                   shell_ok("./exe predict --weights w --data in.jsonl --json --scores %s", flags));
}

Test(web, every_form_of_output_has_the_executables_lists_and_probabilities) {
  require_tools(HAS_WASM);
  write_file("d.jsonl",
             "{\"text\": \"to go on or\", \"x\": [1, 0, 2, 1], \"topic\": \"a\", \"tags\": \"P V P C\", "
             "\"said\": \"hi\", \"band\": [1, 5, 2, 3]}\n"
             "{\"text\": \"go to or on\", \"x\": [0, 3, 1, 1], \"topic\": \"b\", \"tags\": \"V P C P\", "
             "\"said\": \"oh no\", \"band\": [7, 5, 2, 0]}\n");
  build_both(
      "every_form.seq",
      "{\"text\": \"on to go or to go\", \"x\": [1, 2, 0, 1, 3, 0]}\n{\"text\": \"go\", \"x\": [4]}\n");
  expect_same_lists("said", "{\"nBest\": 1, \"probabilities\": true}", "--n-best 1 --probabilities");
  expect_same_lists("said", "{\"nBest\": 4, \"beam\": 6, \"lengthPenalty\": 1, \"probabilities\": true}",
                    "--n-best 4 --beam 6 --length-penalty 1 --probabilities");

  write_file("glossed.seq",
             "model Glossed(text: words) -> said: words, tags: labels along said, kind: label {\n"
             "  let gist = mean(embed[4](text), over: text)\n"
             "  let h = GRU[4](embed[4](previous(said)), h: gist)\n"
             "  return said = dense[size(said)](h)\n  return tags = dense[size(tags)](h)\n"
             "  return kind = dense[size(kind)](gist)\n}\n");
  write_file("d.jsonl", "{\"text\": \"go\", \"said\": \"oh no\", \"tags\": \"P V\", \"kind\": \"a\"}\n"
                        "{\"text\": \"on\", \"said\": \"hi\", \"tags\": \"C\", \"kind\": \"b\"}\n");
  build_both("glossed.seq", "{\"text\": \"go on\"}\n{\"text\": \"on\"}\n");
  expect_same_lists("said", "{\"nBest\": 5, \"minLength\": 1, \"maxLength\": 2, \"probabilities\": true}",
                    "--n-best 5 --min-length 1 --max-length 2 --probabilities");

  build_both("classify.seq", "{\"text\": \"go on\"}\n{\"text\": \"on\"}\n");
  expect_same_lists("kind", "{\"probabilities\": true}", "--probabilities");
  expect_same_lists("kind", "{\"nBest\": 3}", "--n-best 3");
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

Test(web, weights_load_from_files_or_numbers_and_last_as_long_as_their_streams) {
  require_tools(HAS_WASM);
  write_file("in.jsonl",
             "{\"dry\": [1, 5, -2, 3], \"knob\": [0, 0.5, 1, 1], \"gain\": [2], \"wet\": [10, 30, 0, 5]}\n");
  write_file("other.jsonl", "{\"dry\": [0, 1], \"knob\": [0, 1], \"gain\": [1], \"wet\": [-3, 1]}\n");
  shell_ok("seqc build tone.seq -o exe && seqc build tone.seq --emit wasm --loadable --calls both && "
           "./exe train --data in.jsonl --updates 2 --rate 0.1 --weights a.safetensors && "
           "./exe train --data other.jsonl --updates 2 --rate 0.1 --seed 2 --weights b.safetensors");
  Outcome outcome = shell("node " CALLERS "/loading.mjs");
  cr_expect_eq(outcome.status, 0);
  expect_numbers(
      outcome.out,
      shell_ok("for w in a a b b; do ./exe predict --data in.jsonl --weights $w.safetensors; done"), 1e-4);
  EXPECT_TEXT(
      outcome.err,
      "load needs a flat array of numbers, or the bytes of a weights file\n"
      "load needs 97 numbers, and was given 2\n"
      "tensor `σ.W` holds a number that is not finite\n"
      "tensor `deviation.wet` holds a deviation of 0\n"
      "the weights are not a safetensors file\n"
      "the weights file is truncated: it ends before its header does\n"
      "the weights file is truncated: it ends before tensor `σ.b` does\n"
      "tensor `σ.b` has offsets that do not fit its shape\n"
      "the weights file has no tensor `σ.W`\n"
      "tensor `σ.W` has shape [4,1] in the weights file, but [1,4] in the model\n"
      "tensor `σ.W` is F16, and only F32 is read\n"
      "the weights file has a tensor `extra`, which the model does not\n"
      "the weights file has no `mean.dry`, which `standardize: true` needs\n"
      "`deviation.dry` in the weights file is not 1 number above 0\n"
      "the weights were trained with `knob` standardised, but the model has no `standardize: true` there\n"
      "`dry` has `from: [\"left\"]` in the weights file, but `from: [\"dry\"]` in the model\n"
      "the weights have format seq/2, which is newer than this model's seq/1\n"
      "this is a checkpoint, for `train --resume`; the weights are in the file beside it\n");

  write_file("next.seq", "model Next(past: series[1](from: \"y\")) -> future: series[1](from: \"y\") = "
                         "dense[1](position(future), last(past))\n");
  write_file("main.mjs", "import { readFileSync } from 'node:fs';\n"
                         "const [tagger, next] = [await (await import('./tag.mjs')).default(), await (await "
                         "import('./next.mjs')).default()];\n"
                         "const file = readFileSync('tag.safetensors'), weights = tagger.load(file);\n"
                         "console.log(tagger.predict(weights, 'le café ferme').text);\n"
                         "console.log(tagger.stream(weights).memory, "
                         "next.predict(next.load(readFileSync('w')), [1, 2]).numbers.length);\n"
                         "file.write('forme', file.indexOf('ferme'));\n"
                         "try { tagger.load(file); } catch (error) { console.log(error.message); }\n");
  shell_ok("(echo y; seq 9) >y.csv && seqc run next.seq train --data y.csv --segment 2 --horizon 3 --updates "
           "0 --weights w && "
           "seqc build next.seq --emit wasm --loadable && seqc build tag.seq --emit wasm --loadable "
           "--weights tag.safetensors");
  EXPECT_TEXT(
      shell_ok("node main.mjs"),
      shell_ok("echo 'le café ferme' | seqc run tag.seq predict --weights tag.safetensors; echo '0 3'; "
               "echo 'the weights file lacks the vocabulary of `text` that the model was built with'"));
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

// The floats of `h` number a little over 2^32, which a size_t of 32 bits would take for a few.
Test(web, a_call_too_large_for_32_bits_runs_out_of_memory) {
  require_tools(HAS_WASM);
  write_file("wide.seq",
             "model Wide(x: series[1]) -> y: [1] {\n  let h = tanh(x @ outer(ones(1), ones(65536)))\n"
             "  return mean(mean(abs(h - mean(h, over: h)), over: h))\n}\n");
  write_file("main.mjs",
             "import load from './wide.mjs';\nconst model = await load();\n"
             "try { model.predict(new Float32Array(65600)); } catch (error) { console.log(error.message); }\n"
             "console.log(model.predict([-20, 20]).numbers[0].toFixed(3));\n");
  EXPECT_TEXT(shell_ok("seqc build wide.seq --emit wasm && node main.mjs"), "out of memory\n1.000\n");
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
  write_file("lists.mts",
             "import load, { type Result } from './pronounce.mjs';\nconst model = await load();\n"
             "export const all: [Result, Result[], (Result | Error)[], (Result[] | Error)[]] = [\n"
             "  model.predict('a', { beam: 2 }), model.predict('a', { nBest: 2 }),\n"
             "  model.predictBatch(['a']), model.predictBatch(['a'], { nBest: 2, beam: 3 })];\n"
             "// @ts-expect-error\nmodel.predictBatch(['a'])[0].text;\n// "
             "@ts-expect-error\nmodel.predictBatch('a');\n");
  shell_ok("seqc build tone.seq --emit wasm --loadable --calls both");
  write_file("loads.mts",
             "import load, { type Weights } from './tone.mjs';\nconst model = await load();\n"
             "const weights: Weights = model.load(model.readWeights(new Uint8Array(9))), stream = "
             "model.stream(weights, [1]);\n"
             "export const all: number[] = [stream.settle(), stream.settle(null, [1]), stream.memory, "
             "stream.latency,\n"
             "  model.tensors[0].offset, model.predict(weights, [1], [1], [1]).numbers[0]];\n"
             "stream.reset(model.load(new ArrayBuffer(9)), [1]);\nmodel.predictBatch(weights, [[1]], [[1]], "
             "[[1]]);\nweights.free();\n"
             "// @ts-expect-error\nmodel.stream([1]);\n// @ts-expect-error\nmodel.load('a.safetensors');\n");
  shell_ok(TSC "--allowJs --checkJs page.mjs use.mts mixed.mts lists.mts loads.mts");
}

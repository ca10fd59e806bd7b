// The declarations for TypeScript of a WebAssembly library's ES module.
#include "library/interface.h"

// With a comma after each.
static void print_parameters(FILE *out, const Library *library, EntryPoint call) {
  bool is_whole = call == CALL_PREDICT || is_batch(call);
  if (library->options->is_loadable && (is_whole || call == CALL_RESET)) fputs("weights: Weights, ", out);
  EACH(port, library->signature->ports) {
    if (!takes_port(library, call, port_index)) continue;
    const char *type = is_whole && is_given_as_text(&port)          ? "string"
                       : call == CALL_RESET && port.vocabulary >= 0 ? "number"
                                                                    : "ArrayLike<number>";
    fprintf(out, "%s: ", parameter_name(library, call, port_index));
    fprintf(out, is_batch(call) ? "readonly %s[]" : "%s", type);
    if (is_whole && is_split_at_spaces(&port))
      fputs(is_batch(call) ? " | readonly (readonly string[])[]" : " | readonly string[]", out);
    fputs(", ", out);
  }
}

static const char *result_type(const Library *library, const SeqPort *port) {
  return !has_several_outputs(library) ? "Result" : port->vocabulary < 0 ? "NumbersResult" : "TextResult";
}

// What a call returns: a model's only output, or else an object with those that it gives. An `out` has some
// of the same fields.
static const char *returned_type(const Library *library, EntryPoint call, bool is_out) {
  Strings fields = {0};
  EACH(port, library->signature->ports) {
    if (!gives_port(library, call, port_index) || (is_out && port.form == SEQ_FORM_CTC)) continue;
    const char *type = call == CALL_PREDICT        ? result_type(library, &port)
                       : port.form == SEQ_FORM_CTC ? "Int32Array"
                                                   : "Float32Array";
    if (!has_several_outputs(library)) return type;
    PUSH(library->arena, fields,
         arena_format(library->arena, "\"%s\"%s: %s", port.name, is_out ? "?" : "", type));
  }
  return fields.count ? arena_format(library->arena, "{ %s }", arena_join(library->arena, fields, "; "))
                      : NULL;
}

static void declare_method(FILE *out, const Library *library, EntryPoint call, const char *name) {
  bool takes_arrays = false;
  EACH(port, library->signature->ports) takes_arrays |= takes_port(library, call, port_index);
  fprintf(out, "  %s(%s", name, takes_arrays || call == CALL_ANSWER ? "" : "count: number, ");
  print_parameters(out, library, call);
  const char *filled = returned_type(library, call, true), *returned = returned_type(library, call, false);
  fprintf(out, "%s%s): %s;\n", filled ? "out?: " : "", filled ? filled : "", returned ? returned : "void");
}

static void declare_settle(FILE *out, const Library *library) {
  fputs("  /** Runs until it rests, with each input held at one position's numbers or else at 0. Gives the "
        "positions run. */\n"
        "  settle(",
        out);
  EACH(port, library->signature->ports)
    if (takes_port(library, feeding_call(library), port_index))
      fprintf(out, "%s?: ArrayLike<number> | null, ", parameter_name(library, CALL_FEED, port_index));
  fputs("): number;\n", out);
}

static void declare_stream(FILE *out, const Library *library) {
  fputs(
      "\nexport interface Stream {\n"
      "  /** Outputs come so many positions late, and are zeros until then. */\n  readonly latency: number;\n"
      "  /** An output can depend on so many earlier positions, which may be Infinity. */\n"
      "  readonly memory: number;\n",
      out);
  if (library->settles) declare_settle(out, library);
  if (has_call(library, CALL_PROCESS)) {
    fprintf(out, "  /** Gives %s for each position, in `out` if that is given. */\n",
            has_several_outputs(library)                    ? "the outputs, as the C header has them,"
            : lead_port(library->signature)->vocabulary < 0 ? "the output's numbers"
                                                            : "every token's log-probability");
    declare_method(out, library, CALL_PROCESS, "process");
  } else {
    fputs("  /** Takes some positions. For `ctc`, it gives the tokens that the best path gains. */\n", out);
    declare_method(out, library, CALL_FEED, "feed");
  }
  if (has_call(library, CALL_ANSWER)) {
    fputs("  /** Answers as if the sequence ended here, as the C header says. The stream can go on. */\n",
          out);
    declare_method(out, library, CALL_ANSWER, "answer");
  }
  fputs("  reset(", out);
  print_parameters(out, library, CALL_RESET);
  fputs("): void;\n  /** Gives its memory back. It cannot be used afterwards. */\n  free(): void;\n}\n", out);
}

static void declare_result(FILE *out, const Library *library, bool has_tokens) {
  EACH(port, library->signature->ports) {
    if (!is_output(library, port_index) || (port.vocabulary >= 0) != has_tokens) continue;
    fprintf(out, "\nexport interface %s {\n%s}\n", result_type(library, &port),
            has_tokens ? "  text: string;\n  tokens: Int32Array;\n  score: number;\n"
                         "  /** The score without the length penalty. */\n  logProbability: number;\n"
                         "  /** Whether the text had not ended at `maxLength`. */\n  isCutOff: boolean;\n"
                         "  /** For labels, if asked for: each class's at each position in turn. */\n"
                         "  probabilities?: Float32Array;\n"
                       : "  numbers: Float32Array;\n");
    return;
  }
}

static void declare_prediction(FILE *out, const Library *library) {
  fputs("\n/** As in the C header. Without any, decoding is greedy. */\n"
        "export interface Options {\n"
        "  beam?: number;\n  maxLength?: number;\n  minLength?: number;\n  lengthPenalty?: number;\n"
        "  temperature?: number;\n  topK?: number;\n  topP?: number;\n  seed?: number;\n  prefix?: string;\n"
        "  probabilities?: boolean;\n"
        "}\n",
        out);
  declare_result(out, library, true);
  declare_result(out, library, false);
}

// With `nBest` an answer is a list. That form comes first, since its options would fit the other too.
static void declare_predict(FILE *out, const Library *library, EntryPoint call) {
  const char *answer = returned_type(library, CALL_PREDICT, false);
  for (int is_list = lead_port(library->signature)->vocabulary >= 0; is_list >= 0; is_list--) {
    fprintf(out, "  /** %s%s */\n  %s(", is_list ? "Lists different answers, the best first. " : "",
            is_batch(call) ? "A bad example gets an Error for its answer. Throws on bad options."
                           : "Throws on bad input or options.",
            is_batch(call) ? "predictBatch" : "predict");
    print_parameters(out, library, call);
    if (is_batch(call) && !library->signature->input_count) fputs("count: number, ", out);
    fputs(is_list ? "options: Options & { nBest: number }): " : "options?: Options): ", out);
    fprintf(out, is_batch(call) ? "(%s%s | Error)[];\n" : "%s%s;\n", answer, is_list ? "[]" : "");
  }
}

static const char weights_types[] =
    "\nexport interface Tensor {\n"
    "  path: string;\n  shape: number[];\n"
    "  /** Where it starts among the numbers that `load` takes. */\n  offset: number;\n  count: number;\n"
    "}\n"
    "\nexport interface Weights {\n"
    "  /** No call takes them afterwards. Their memory is given back once no stream runs on them. */\n"
    "  free(): void;\n"
    "}\n";

static const char loading_members[] =
    "  /** What `load` takes, in order. */\n  tensors: Tensor[];\n"
    "  /** Takes all the tensors' numbers, or the bytes of a .safetensors file. No stream is disturbed. */\n"
    "  load(source: Float32Array | Float64Array | readonly number[] | ArrayBuffer | Uint8Array | DataView): "
    "Weights;\n"
    "  /** The numbers of a .safetensors file, as `load` takes them. */\n"
    "  readWeights(bytes: ArrayBuffer | ArrayBufferView): Float32Array;\n";

void print_declarations(FILE *out, const Library *library) {
  fprintf(
      out,
      SEQ_WRITTEN_BY_SEQC
      " " SEQ_VERSION ", for the model %s.\n"
      "\nexport interface Port {\n"
      "  name: string;\n  kind: string;\n"
      "  /** Numbers at each position. */\n  width: number;\n"
      "  /** Tokens in its vocabulary, or 0. */\n  size: number;\n"
      "  /** In Hz, or 0. */\n  sampleRate: number;\n"
      "  /** The port whose words it spells. It takes no argument. */\n  within?: string;\n"
      "  /** With `ctc`, the positions for each frame. */\n  hop?: number;\n"
      "  /** Of `quantiles`. Each position has `width` numbers for each in turn. */\n  levels?: number[];\n"
      "}\n",
      library->signature->name);
  if (library->options->is_loadable) fputs(weights_types, out);
  if (library->streams) declare_stream(out, library);
  if (library->predicts) declare_prediction(out, library);
  fputs("\nexport interface Model {\n"
        "  /** The inputs, and then the outputs. */\n  ports: Port[];\n"
        "  /** A port's spellings, in the order of their tokens. */\n  vocabulary(port: string): string[];\n"
        "  /** SentencePiece's model file, for a port of pieces. */\n  sentencepiece(port: string): "
        "Uint8Array;\n",
        out);
  if (library->options->is_loadable) fputs(loading_members, out);
  if (library->streams) {
    fputs("  stream(", out);
    print_parameters(out, library, CALL_RESET);
    fputs("): Stream;\n", out);
  }
  if (library->predicts) {
    declare_predict(out, library, CALL_PREDICT);
    declare_predict(out, library, CALL_PREDICT_BATCH);
  }
  fputs("}\n\n/** By default it loads the .wasm file beside the module. */\n"
        "export default function load(source?: string | URL | BufferSource | WebAssembly.Module): "
        "Promise<Model>;\n",
        out);
}

// The ES module that goes with a WebAssembly library, and its declarations for TypeScript.
#include "library/interface.h"
#include "seq/embedded.h"

#include <ctype.h>

EMBED_FILE(module_template, MODULE_PATH);

static json_t *describe_port(const Library *library, int index) {
  const SeqPort *port = &library->signature->ports.items[index];
  const SeqVocabularies *vocabularies = library->stored.vocabularies;
  json_t *described = json_pack(
      "{s:s, s:s, s:s, s:b, s:i, s:i, s:i}", "name", port->name, "symbol", library->port_names.items[index],
      "kind", port->kind == SEQ_PORT_VECTOR ? "vector" : seq_port_kind_name(port->kind), "isSequence",
      port->axis != NO_AXIS, "width", port->width, "size", vocabularies->sizes[index], "sampleRate",
      vocabularies->units[index].sample_rate);
  if (port->is_nested)
    json_object_set_new(described, "within", json_string(port_of(library, port->parent)->name));
  if (ctc_hop(library, port)) json_object_set_new(described, "hop", json_integer(ctc_hop(library, port)));
  if (port->level_count) json_object_set_new(described, "levels", json_array());
  for (int i = 0; i < port->level_count; i++)
    json_array_append_new(json_object_get(described, "levels"), json_real(port->levels[i]));
  return described;
}

void print_module(FILE *out, const Library *library, const char *wasm_name) {
  static const char mark[] = "/* the model */ {}";
  json_t *ports = json_array();
  EACH(port, library->signature->ports) json_array_append_new(ports, describe_port(library, port_index));
  // As part of a URL, in which it must be no more than a name.
  const char *file = "./";
  for (const char *at = wasm_name; *at; at++) {
    unsigned char byte = (unsigned char)*at;
    file = isalnum(byte) || strchr("._-", byte) ? arena_format(library->arena, "%s%c", file, byte)
                                                : arena_format(library->arena, "%s%%%02X", file, byte);
  }
  int lead = library->signature->lead;
  json_t *model = json_pack("{s:s, s:s, s:i, s:i, s:i, s:o}", "prefix", library->prefix, "file", file,
                            "inputCount", library->signature->input_count, "previous",
                            library->streams && takes_port(library, CALL_PROCESS, lead) ? lead : -1,
                            "latency", library->latency, "ports", ports);
  const char *place = strstr(module_template, mark);
  fprintf(out, SEQ_WRITTEN_BY_SEQC " " SEQ_VERSION ", for the model %s.\n%.*s", library->signature->name,
          (int)(place - module_template), module_template);
  json_dumpf(model, out, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
  fputs(place + strlen(mark), out);
  json_decref(model);
}

// With a comma after each.
static void print_parameters(FILE *out, const Library *library, EntryPoint call) {
  EACH(port, library->signature->ports) {
    if (!takes_port(library, call, port_index)) continue;
    const char *type = call == CALL_PREDICT && is_split_at_spaces(&port) ? "string | readonly string[]"
                       : call == CALL_PREDICT && is_given_as_text(&port) ? "string"
                       : call == CALL_RESET && port.vocabulary >= 0      ? "number"
                                                                         : "ArrayLike<number>";
    fprintf(out, "%s: %s, ", parameter_name(library, call, port_index), type);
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

static void declare_stream(FILE *out, const Library *library) {
  fputs("\nexport interface Stream {\n", out);
  if (library->latency)
    fputs("  /** Outputs come so many positions late, and are zeros until then. */\n  readonly latency: "
          "number;\n",
          out);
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
                         "  /** Whether the text had not ended at `maxLength`. */\n  isCutOff: boolean;\n"
                       : "  numbers: Float32Array;\n");
    return;
  }
}

static void declare_prediction(FILE *out, const Library *library) {
  fputs("\n/** As in the C header. Without any, decoding is greedy. */\n"
        "export interface Options {\n"
        "  beam?: number;\n  maxLength?: number;\n  minLength?: number;\n  lengthPenalty?: number;\n"
        "  temperature?: number;\n  topK?: number;\n  topP?: number;\n  seed?: number;\n  prefix?: string;\n"
        "}\n",
        out);
  declare_result(out, library, true);
  declare_result(out, library, false);
}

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
  if (library->streams) declare_stream(out, library);
  if (library->predicts) declare_prediction(out, library);
  fputs("\nexport interface Model {\n"
        "  /** The inputs, and then the outputs. */\n  ports: Port[];\n"
        "  /** A port's spellings, in the order of their tokens. */\n  vocabulary(port: string): string[];\n"
        "  /** SentencePiece's model file, for a port of pieces. */\n  sentencepiece(port: string): "
        "Uint8Array;\n",
        out);
  if (library->streams) {
    fputs("  stream(", out);
    print_parameters(out, library, CALL_RESET);
    fputs("): Stream;\n", out);
  }
  if (library->predicts) {
    fputs("  /** Throws on bad input or options. */\n  predict(", out);
    print_parameters(out, library, CALL_PREDICT);
    fprintf(out, "options?: Options): %s;\n", returned_type(library, CALL_PREDICT, false));
  }
  fputs("}\n\n/** By default it loads the .wasm file beside the module. */\n"
        "export default function load(source?: string | URL | BufferSource | WebAssembly.Module): "
        "Promise<Model>;\n",
        out);
}

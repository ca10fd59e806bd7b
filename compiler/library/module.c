// The ES module that goes with a WebAssembly library, and its declarations for TypeScript.
#include "library/interface.h"
#include "seq/embedded.h"

#include <ctype.h>

EMBED_FILE(module_template, MODULE_PATH);

static json_t *describe_port(const Library *library, int index) {
  const SeqPort *port = &library->signature->ports.items[index];
  const SeqVocabularies *vocabularies = library->stored.vocabularies;
  return json_pack("{s:s, s:s, s:s, s:b, s:i, s:i, s:i}", "name", port->name, "symbol",
                   library->port_names.items[index], "kind",
                   port->kind == SEQ_PORT_VECTOR ? "vector" : seq_port_kind_name(port->kind), "isSequence",
                   port->axis != NO_AXIS, "width", port->width, "size", vocabularies->sizes[index],
                   "sampleRate", vocabularies->units[index].sample_rate);
}

void print_module(FILE *out, const Library *library, const char *wasm_name) {
  static const char mark[] = "/* the model */ {}";
  json_t *ports = json_array();
  for (int i = 0; i <= output_index(library); i++) json_array_append_new(ports, describe_port(library, i));
  // As part of a URL, in which it must be no more than a name.
  const char *file = "./";
  for (const char *at = wasm_name; *at; at++) {
    unsigned char byte = (unsigned char)*at;
    file = isalnum(byte) || strchr("._-", byte) ? arena_format(library->arena, "%s%c", file, byte)
                                                : arena_format(library->arena, "%s%%%02X", file, byte);
  }
  json_t *model =
      json_pack("{s:s, s:s, s:b, s:o}", "prefix", library->prefix, "file", file, "takesPrevious",
                library->streams && takes_port(library, CALL_PROCESS, output_index(library)), "ports", ports);
  const char *place = strstr(module_template, mark);
  fprintf(out, SEQ_WRITTEN_BY_SEQC " " SEQ_VERSION ", for the model %s.\n%.*s", library->signature->name,
          (int)(place - module_template), module_template);
  json_dumpf(model, out, JSON_INDENT(2));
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

static void declare_stream(FILE *out, const Library *library) {
  bool takes_arrays = false;
  for (int i = 0; i <= output_index(library); i++) takes_arrays |= takes_port(library, CALL_PROCESS, i);
  fprintf(out,
          "\nexport interface Stream {\n  /** Gives %s for each position, in `out` if that is given. */\n  "
          "process(%s",
          output_port(library->signature)->vocabulary < 0 ? "the output's numbers"
                                                          : "every token's log-probability",
          takes_arrays ? "" : "count: number, ");
  print_parameters(out, library, CALL_PROCESS);
  fputs("out?: Float32Array): Float32Array;\n  reset(", out);
  print_parameters(out, library, CALL_RESET);
  fputs("): void;\n  /** Gives its memory back. It cannot be used afterwards. */\n  free(): void;\n}\n", out);
}

static void declare_prediction(FILE *out, const Library *library) {
  fprintf(
      out,
      "\n/** As in the C header. Without any, decoding is greedy. */\n"
      "export interface Options {\n"
      "  beam?: number;\n  maxLength?: number;\n  minLength?: number;\n  lengthPenalty?: number;\n"
      "  temperature?: number;\n  topK?: number;\n  topP?: number;\n  seed?: number;\n  prefix?: string;\n"
      "}\n"
      "\nexport interface Result {\n%s}\n",
      output_port(library->signature)->vocabulary < 0
          ? "  numbers: Float32Array;\n"
          : "  text: string;\n  tokens: Int32Array;\n  score: number;\n"
            "  /** Whether the text had not ended at `maxLength`. */\n  isCutOff: boolean;\n");
}

void print_declarations(FILE *out, const Library *library) {
  fprintf(out,
          SEQ_WRITTEN_BY_SEQC " " SEQ_VERSION ", for the model %s.\n"
                              "\nexport interface Port {\n"
                              "  name: string;\n  kind: string;\n"
                              "  /** Numbers at each position. */\n  width: number;\n"
                              "  /** Tokens in its vocabulary, or 0. */\n  size: number;\n"
                              "  /** In Hz, or 0. */\n  sampleRate: number;\n"
                              "}\n",
          library->signature->name);
  if (library->streams) declare_stream(out, library);
  if (library->predicts) declare_prediction(out, library);
  fputs("\nexport interface Model {\n"
        "  /** The inputs, and then the output. */\n  ports: Port[];\n"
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
    fputs("options?: Options): Result;\n", out);
  }
  fputs("}\n\n/** By default it loads the .wasm file beside the module. */\n"
        "export default function load(source?: string | URL | BufferSource | WebAssembly.Module): "
        "Promise<Model>;\n",
        out);
}

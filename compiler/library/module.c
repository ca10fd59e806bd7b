// The ES module that goes with a WebAssembly library.
#include "library/interface.h"
#include "seq/embedded.h"
#include "weights/metadata.h"

#include <ctype.h>

EMBED_FILE(ports_part, WEB_FOLDER "/ports.mjs");
EMBED_FILE(heap_part, WEB_FOLDER "/heap.mjs");
EMBED_FILE(safetensors_part, WEB_FOLDER "/safetensors.mjs");
EMBED_FILE(weights_part, WEB_FOLDER "/weights.mjs");
EMBED_FILE(stream_part, WEB_FOLDER "/stream.mjs");
EMBED_FILE(prediction_part, WEB_FOLDER "/prediction.mjs");
EMBED_FILE(module_part, WEB_FOLDER "/module.mjs");

static json_t *describe_port(const Library *library, int index) {
  const SeqPort *port = &library->signature->ports.items[index];
  const SeqVocabularies *vocabularies = library->stored.vocabularies;
  json_t *described =
      json_pack("{s:s, s:s, s:s, s:b, s:b, s:i, s:i, s:i}", "name", port->name, "symbol",
                library->port_names.items[index], "kind",
                port->kind == SEQ_PORT_VECTOR ? "vector" : seq_port_kind_name(port->kind), "isSequence",
                port->axis != NO_AXIS, "isStandardised", port->standardize, "width", port->width, "size",
                vocabularies->sizes[index], "sampleRate", vocabularies->units[index].sample_rate);
  if (port->is_nested)
    json_object_set_new(described, "within", json_string(port_of(library, port->parent)->name));
  if (ctc_hop(library, port)) json_object_set_new(described, "hop", json_integer(ctc_hop(library, port)));
  if (port->level_count) json_object_set_new(described, "levels", json_array());
  for (int i = 0; i < port->level_count; i++)
    json_array_append_new(json_object_get(described, "levels"), json_real(port->levels[i]));
  return described;
}

static json_t *describe_tensors(const Library *library) {
  json_t *tensors = json_array();
  if (!library->options->is_loadable) return tensors;
  EACH(tensor, library->weights.tensors) {
    json_t *shape = json_array();
    for (int i = 0; i < tensor.rank; i++) json_array_append_new(shape, json_integer(tensor.shape[i]));
    json_array_append_new(tensors,
                          json_pack("{s:s, s:o, s:I, s:I}", "path", tensor.path, "shape", shape, "offset",
                                    (json_int_t)tensor.offset, "count", (json_int_t)tensor.count));
  }
  return tensors;
}

// FNV-1a of the program without its comments and spaces, so that a module need not give its source away.
static uint32_t hash_equations(const Source *source) {
  uint32_t hash = 0x811c9dc5;
  bool is_comment = false;
  for (int i = 0; i < source->length; i++) {
    unsigned char byte = (unsigned char)source->text[i];
    is_comment = byte == '#' || (is_comment && byte != '\n' && byte != '\r');
    if (!is_comment && byte > ' ' && byte < 0x7f) hash = (hash ^ byte) * 0x01000193;
  }
  return hash;
}

static json_t *describe_model(const Library *library, const char *wasm_name) {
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
  json_t *facts = json_object(); // as a weights file has them
  if (library->options->is_loadable) seq_ports_store(facts, library->stored.vocabularies);
  return json_pack("{s:s, s:s, s:i, s:i, s:i, s:I, s:o, s:o, s:o, s:I}", "prefix", library->prefix, "file",
                   file, "inputCount", library->signature->input_count, "previous",
                   library->streams && takes_port(library, CALL_PROCESS, lead) ? lead : -1, "latency",
                   library->latency, "memory", (json_int_t)library->memory, "ports", ports, "tensors",
                   describe_tensors(library), "facts", facts, "equationsHash",
                   (json_int_t)hash_equations(library->source));
}

static bool starts_with(const char *line, const char *start) { return !strncmp(line, start, strlen(start)); }

// The parts become one file, so what they import from each other and export to each other is left out.
static void print_part(FILE *out, const char *text, const json_t *model) {
  static const char mark[] = "/* the model */ {}";
  const char *place = strstr(text, mark);
  fputc('\n', out);
  for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
    if (starts_with(text, "import ") || starts_with(text, "/** @typedef {import(")) continue;
    if (starts_with(text, "export ") && !starts_with(text, "export default ")) text += strlen("export ");
    if (place && place >= text && place < end) {
      fprintf(out, "%.*s", (int)(place - text), text);
      json_dumpf(model, out, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
      text = place + strlen(mark);
    }
    fprintf(out, "%.*s\n", (int)(end - text), text);
  }
}

void print_module(FILE *out, const Library *library, const char *wasm_name) {
  static const char *const parts[] = {ports_part,  heap_part,       safetensors_part, weights_part,
                                      stream_part, prediction_part, module_part};
  json_t *model = describe_model(library, wasm_name);
  fprintf(out, SEQ_WRITTEN_BY_SEQC " " SEQ_VERSION ", for the model %s.\n", library->signature->name);
  for (int i = 0; i < COUNT_OF(parts); i++) print_part(out, parts[i], model);
  json_decref(model);
}

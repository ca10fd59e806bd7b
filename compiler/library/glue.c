// The C that defines a library's exported functions, each as one call into runtime/library with constant
// tables.
#include "library/interface.h"

#include <inttypes.h>
#include <math.h>

static const char *in_image(const Library *library, const char *type, size_t offset) {
  return offset ? arena_format(library->arena, "(%s *)(seq_image + %zu)", type, offset) : "NULL";
}

static void print_ports(FILE *out, const Library *library) {
  fputs("\nstatic const SeqBakedPort ports[] = {\n", out);
  for (int i = 0; i < library->signature->ports.count; i++) {
    PortImage port = library->image.ports[i];
    const SeqPort *about = &library->signature->ports.items[i];
    fprintf(out, "  {{0}, %d, %s, %s, %s, %d},\n", library->stored.vocabularies->sizes[i],
            in_image(library, "const char", port.spellings), in_image(library, "const uint32_t", port.starts),
            in_image(library, "const int32_t", port.order),
            about->vocabulary < 0 ? SEQ_KEEP_CASE
                                  : seq_casing(about, seq_vocabulary_of(library->stored.vocabularies, i)));
  }
  fputs("};\n", out);
  EACH(name, library->port_names) {
    PortImage port = library->image.ports[name_index];
    if (port.spellings)
      print_named(
          out, library,
          "int32_t @_%s_token(const char *spelling) { return seq_baked_token(&ports[%d], spelling); }\n"
          "const char *@_%s_spelling(int32_t token) { return seq_baked_string(&ports[%d], token); }\n",
          name, name_index, name, name_index);
    if (port.pieces)
      print_named(out, library, "const void *@_%s_sentencepiece(size_t *size) { *size = %zu; return %s; }\n",
                  name, port.pieces_length, in_image(library, "const void", port.pieces));
  }
}

// -1 if the stream reads none.
static int stream_buffer(const Library *library, SeqBufferRole role, int index) {
  EACH(buffer, library->stream_plan->buffers)
    if (buffer.role == role && buffer.index == index) return buffer_index;
  return -1;
}

static const char *ring_of(const Library *library, int buffer) {
  Ring ring = buffer < 0 ? (Ring){0} : library->contents.stream->rings[buffer];
  return arena_format(library->arena, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}", ring.offset, ring.stride,
                      ring.rows);
}

static const char *result_ring(const Library *library, int port, SeqResult result) {
  const Plan *plan = library->stream_plan;
  const Node *node = *result_of(plan->graph, port, result);
  return ring_of(library, node ? placement_of(plan, node)->buffer : -1);
}

// A stream has an inlet for each input, and one for the lead's `previous`.
static bool has_inlet(const Library *library, int port) {
  return !is_output(library, port) || port == library->signature->lead;
}

static void pass_inputs(FILE *out, const Library *library, EntryPoint call) {
  fputs(", (const void *[]){", out);
  EACH(port, library->signature->ports)
    if (takes_port(library, call, port_index))
      fprintf(out, "%s%s, ", port.vocabulary >= 0 && (call == CALL_RESET || call == CALL_STEP) ? "&" : "",
              parameter_name(library, call, port_index));
    else if (has_inlet(library, port_index))
      fputs("NULL, ", out);
  fputc('}', out);
}

static void pass_destinations(FILE *out, const Library *library, EntryPoint call) {
  fputs(", (SeqWanted[]){", out);
  EACH(port, library->signature->ports) {
    if (!is_output(library, port_index)) continue;
    const char *name = destination_name(library, call, port_index);
    if (!gives_port(library, call, port_index))
      fputs("{NULL, NULL}, ", out);
    else if (port.form == SEQ_FORM_CTC)
      fprintf(out, "{%s, %s_length}, ", name, name);
    else
      fprintf(out, "{%s, NULL}, ", name);
  }
  fputc('}', out);
}

static void define_streaming(FILE *out, const Library *library, EntryPoint call) {
  print_prototype(out, library, call);
  fprintf(out, " {\n  seq_stream_%s(&stream, state",
          call == CALL_RESET    ? "reset"
          : call == CALL_ANSWER ? "answer"
                                : "process");
  if (call == CALL_RESET) fputs(library->options->is_loadable ? ", weights" : ", NULL", out);
  if (call != CALL_ANSWER) pass_inputs(out, library, call);
  if (call != CALL_RESET) pass_destinations(out, library, call);
  fprintf(out, "%s);\n}\n", call == CALL_STEP ? ", 1" : call == feeding_call(library) ? ", count" : "");
}

static void print_inlets(FILE *out, const Library *library) {
  fputs("\nstatic const SeqInlet inlets[] = {\n", out);
  EACH(port, library->signature->ports) {
    if (!has_inlet(library, port_index)) continue;
    int values = is_output(library, port_index) ? stream_buffer(library, SEQ_BUFFER_PREVIOUS, 0)
                                                : stream_buffer(library, SEQ_BUFFER_PORT, port_index);
    fprintf(out, "  {%s, %s, %zu, %d, %d, %d, %d, %s},\n", ring_of(library, values),
            ring_of(library, stream_buffer(library, SEQ_BUFFER_KNOWN, port_index)),
            library->weights.units[port_index], library->stored.vocabularies->sizes[port_index], port.width,
            port.axis != NO_AXIS, port.expects_missing,
            port.missing && isfinite(port.missing_number)
                ? arena_format(library->arena, "%aF", port.missing_number)
                : "NAN");
  }
  fputs("};\n", out);
}

static void print_outlets(FILE *out, const Library *library) {
  fputs("static const SeqOutlet outlets[] = {\n", out);
  EACH(port, library->signature->ports)
    if (is_output(library, port_index))
      fprintf(out, "  {%s, %s, %zu, %d, %d, %d, %d, %d},\n",
              result_ring(library, port_index, port.level_count ? SEQ_RESULT_DETAIL : SEQ_RESULT_OUTPUT),
              result_ring(library, port_index, SEQ_RESULT_LOG_TOTAL), library->weights.units[port_index],
              library->stored.vocabularies->sizes[port_index], port.width,
              port.level_count ? port.level_count : 1, port.axis != NO_AXIS, ctc_hop(library, &port));
  fputs("};\n", out);
}

// `format` has a # for the number of each set of kernels in turn.
static void print_for_variants(FILE *out, const Library *library, const char *format) {
  for (int i = 0, count = variants_of(library->arena, library->target).count; i < count; i++)
    for (const char *at = format; *at; at++) fputc(*at == '#' ? '0' + i : *at, out);
}

static void print_variant(FILE *out, const Library *library) {
  const Target *target = library->target;
  fprintf(out, "\n#define VARIANT %s\n",
          !target->dispatches             ? "0"
          : target->precision == SEQ_INT8 ? "seq_choose_variant(true)"
                                          : "seq_choose_variant(false)");
  if (architecture_of(target) != ARCH_X86_64) return;
  print_named(out, library, "const char *@_instructions(void) {\n  static const char *const names[] = {");
  Targets variants = variants_of(library->arena, target);
  EACH(variant, variants) fprintf(out, "\"%s\", ", variant.vectors->name);
  fputs("};\n  return names[VARIANT];\n}\n", out);
}

static void print_streaming(FILE *out, const Library *library) {
  const Signature *signature = library->signature;
  print_for_variants(out, library,
                     "SeqStreamKernel seq_stream_start_#, seq_stream_run_#, seq_stream_finish_#;\n");
  fputs("static inline const SeqStreamKernels *kernels(void) {\n  static const SeqStreamKernels all[] = {",
        out);
  print_for_variants(out, library, "{seq_stream_start_#, seq_stream_run_#, seq_stream_finish_#}, ");
  fputs("};\n  return &all[VARIANT];\n}\n", out);
  print_inlets(out, library);
  print_outlets(out, library);
  print_named(out, library,
              "static const SeqStream stream = {$_STATE_SIZE, %d, %d, inlets, outlets, %d, %d, %g, %s, "
              "kernels, %s};\n"
              "size_t @_state_size(void) { return $_STATE_SIZE; }\n",
              library->contents.stream->block_rows, library->latency, signature->input_count,
              count_outputs(signature), seq_first_previous(lead_port(signature)),
              result_ring(library, signature->lead, SEQ_RESULT_OUTPUT),
              library->options->is_loadable ? "NULL" : "seq_image");
  for (EntryPoint call = CALL_RESET; call <= CALL_ANSWER; call++)
    if (has_call(library, call)) define_streaming(out, library, call);
  if (library->settles) define_settling(out, library);
}

// It ends with a spare entry, as C has no empty array.
static void print_offsets(FILE *out, const char *name, const size_t *offsets, int count) {
  fprintf(out, "static const size_t %s[] = {", name);
  for (int i = 0; i < count; i++) fprintf(out, "%zu, ", offsets[i]);
  fputs("0};\n", out);
}

static void print_tables(FILE *out, const Library *library) {
  const ImageIndex *index = &library->weights.index;
  fputs("\nstatic const int32_t sizes[] = {", out);
  for (int i = 0; i < seq_size_count(&library->stored.model); i++)
    fprintf(out, "%d, ", index->vocabulary_sizes[i]);
  fputs("0};\n", out);
  print_offsets(out, "weight_offsets", index->weight_offsets, library->signature->weights.count);
  print_offsets(out, "pack_offsets", index->pack_offsets, index->packs->list.count);
  print_offsets(out, "unit_offsets", library->weights.units, library->signature->ports.count);
  print_for_variants(out, library,
                     "extern const SeqModel seq_model_# __attribute__((visibility(\"hidden\")));\n");
  fputs("static const SeqModel *const models[] = {", out);
  print_for_variants(out, library, "&seq_model_#, ");
  fputs("};\n", out);
}

// Each call makes its own SeqLibrary, as that points to the weights. Nothing writes through the casts.
static void print_prediction(FILE *out, const Library *library) {
  bool only_steps = !has_several_outputs(library) && lead_port(library->signature)->form == SEQ_FORM_PLAIN;
  int pack_count = library->contents.packs->list.count, port_count = library->signature->ports.count;
  print_tables(out, library);
  fprintf(out,
          "typedef struct { SeqLibrary library; SeqWeights weights; SeqBlock packs[%d]; SeqBakedPort "
          "ports[%d]; } Opened;\n"
          "static const SeqLibrary *open_library(Opened *opened, const void *weights) {\n"
          "  const SeqModel *model = models[VARIANT];\n"
          "  for (int i = 0; i < %d; i++) opened->packs[i].floats = (float *)weights + pack_offsets[i];\n"
          "  for (int i = 0; i < %d; i++) {\n"
          "    opened->ports[i] = ports[i];\n"
          "    opened->ports[i].units = seq_units_among(weights, unit_offsets[i], model->ports[i].width);\n"
          "  }\n"
          "  opened->weights = (SeqWeights){model, (int32_t *)sizes, (float *)weights, (size_t "
          "*)weight_offsets,\n"
          "                                 .packed.parts = opened->packs};\n"
          "  opened->library = (SeqLibrary){&opened->weights, opened->ports, {%s, %d}, %d, %d, %s};\n"
          "  return &opened->library;\n"
          "}\n"
          "#define THE_LIBRARY open_library(&(Opened){0}, %s)\n",
          pack_count + 1, port_count, pack_count, port_count,
          in_image(library, "const SeqUnicodeRule", library->image.unicode_rules),
          library->image.unicode_rule_count, library->stored.vocabularies->cut.horizon,
          library->stored.vocabularies->longest_output, only_steps ? "seq_search_by_steps" : "seq_search",
          library->options->is_loadable ? "weights" : "seq_image");
  define_whole_calls(out, library);
}

void print_glue(FILE *out, const Library *library) {
  fputs("#include \"core/quantise.h\"\n"
        "#include \"library/dispatch.h\"\n"
        "#include \"library/load.h\"\n"
        "#include \"library/predict.h\"\n"
        "#include \"library/settle.h\"\n"
        "#include \"library/vocabulary.h\"\n"
        "\n"
        "#pragma GCC visibility push(default)\n",
        out);
  print_header(out, library);
  fputs("#pragma GCC visibility pop\n", out);
  print_variant(out, library);
  print_ports(out, library);
  if (library->options->is_loadable) define_loading(out, library);
  if (library->streams) print_streaming(out, library);
  if (library->predicts) print_prediction(out, library);
}

// A library's header, which is also its manual.
#include "core/search.h"
#include "library/interface.h"

#include <inttypes.h>

static void print_port(FILE *out, const Library *library, int index) {
  const SeqPort *port = &library->signature->ports.items[index];
  const SeqVocabularies *vocabularies = library->stored.vocabularies;
  const char *macro = macro_name(library, index), *name = library->port_names.items[index];
  fprintf(out, "\n// The %s `%s`: %s", index == output_index(library) ? "output" : "input", port->name,
          port->kind == SEQ_PORT_VECTOR ? "a vector" : seq_port_kind_name(port->kind));
  if (port->axis != NO_AXIS && port->axis != index)
    fprintf(out, " along `%s`", library->signature->ports.items[port->axis].name);
  fputs(port->lowercase     ? ", in lower case.\n"
        : port->standardize ? ", in the units of the training data.\n"
                            : ".\n",
        out);
  if (port->vocabulary < 0 && port->expects_missing && index != output_index(library))
    fputs("// NaN stands for a missing number.\n", out);
  if (port->vocabulary < 0) {
    print_named(out, library, "#define $_%s_WIDTH %d // numbers%s\n", macro, port->width,
                port->axis == NO_AXIS ? "" : " at each position");
    if (vocabularies->units[index].sample_rate)
      print_named(out, library, "#define $_%s_SAMPLE_RATE %d // in Hz, as it was trained\n", macro,
                  vocabularies->units[index].sample_rate);
    return;
  }
  print_named(out, library,
              "#define $_%s_TOKEN_COUNT %d%s\n"
              "// The token of just this spelling, or -1; and a token's spelling, or NULL.\n"
              "int32_t @_%s_token(const char *spelling);\n"
              "const char *@_%s_spelling(int32_t token);\n",
              macro, vocabularies->sizes[index],
              seq_port_is_text(port) ? " // of which 0 is <unk> and 1 is the end, </s>" : "", name, name);
  if (port->kind == SEQ_PORT_PIECES)
    print_named(out, library,
                "// The bytes of a model file, with which SentencePiece cuts text into these tokens.\n"
                "const void *@_%s_sentencepiece(size_t *size);\n",
                name);
}

static void declare(FILE *out, const Library *library, EntryPoint call) {
  print_prototype(out, library, call);
  fputs(";\n", out);
}

static void print_streaming(FILE *out, const Library *library) {
  int output = output_index(library);
  const char *macro = macro_name(library, output);
  print_named(
      out, library,
      "\n// Streaming\n"
      "//\n"
      "// These never allocate, lock or make a system call, and any split of a signal into calls gives the\n"
      "// same bits. A state is the caller's memory. It holds no pointer, so memcpy forks a stream.\n"
      "%s\n"
      "#define $_STATE_SIZE %zu\n"
      "#define $_STATE_ALIGNMENT 64\n"
      "size_t @_state_size(void);\n"
      "\n"
      "// Starts a stream. Call it before the other two.\n",
      library->signature->foreigns.count
          ? "// That leaves out the model's C files. Calls into one that has shared variables take a lock.\n"
          : "",
      state_bytes(library));
  declare(out, library, CALL_RESET);
  print_named(out, library,
              library->signature->ports.items[output].vocabulary < 0
                  ? "\n// Takes one position, and writes $_%s_WIDTH numbers.\n"
                  : "\n// Takes one position, and writes the log-probability of each of the $_%s_TOKEN_COUNT "
                    "tokens.\n",
              macro);
  if (takes_port(library, CALL_STEP, output))
    fputs(
        "// `previous` is the token that you chose for the position before. The first position ignores it.\n",
        out);
  bool takes_tokens = takes_port(library, CALL_STEP, output);
  EACH(port, library->signature->ports) takes_tokens |= port_index < output && port.vocabulary >= 0;
  if (takes_tokens) fputs("// A token that is out of range counts as token 0.\n", out);
  declare(out, library, CALL_STEP);
  fputs("\n// The same for `count` positions, which lie one after another. `out` may be an input of its "
        "width.\n",
        out);
  declare(out, library, CALL_PROCESS);
}

static void print_prediction(FILE *out, const Library *library) {
  print_named(
      out, library,
      "\n// Whole sequences\n"
      "\n"
      "// All zeros is greedy decoding. An output of numbers heeds only `max_length`.\n"
      "typedef struct {\n"
      "  int32_t beam;         // hypotheses to keep\n"
      "  int32_t max_length;   // of an output that the model ends; 0 is %s\n"
      "  int32_t min_length;\n"
      "  int32_t top_k;        // draw among only so many tokens\n"
      "  float length_penalty; // GNMT's alpha; above 0, a beam favours longer outputs\n"
      "  float temperature;    // above 0, tokens are drawn at random, with no beam\n"
      "  float top_p;          // draw among the fewest tokens that have this share of the probability\n"
      "  uint32_t seed;        // of the draws; 0 is as 1\n"
      "  const char *prefix;   // text that the output starts with, or NULL. Not for pieces\n"
      "} @_options;\n"
      "\n"
      "typedef struct {\n"
      "  double score;      // the tokens' log-probability, with any length penalty\n"
      "  size_t length;     // positions, without an end token\n"
      "  char *text;        // these two for an output of text or labels, and otherwise NULL\n"
      "  int32_t *tokens;\n"
      "  float *numbers;    // [length][width], or NULL\n"
      "  const char *error; // after a failure, its cause in a constant string\n"
      "} @_result;\n"
      "\n"
      "enum { $_OK, $_BAD_INPUT, $_BAD_OPTIONS, $_NO_MEMORY };\n"
      "\n"
      "// Gives what the executable's `predict` does, and returns one of the above. `options` may be NULL.\n"
      "// Text is UTF-8. Labels have spaces between them, and a length counts positions.\n",
      library->stored.vocabularies->cut.horizon
          ? arena_format(library->arena, "%d, the horizon that it was trained for",
                         library->stored.vocabularies->cut.horizon)
          : arena_format(
                library->arena, "%" PRId64 ", or three times the longest input",
                seq_default_length(&library->stored.model, library->stored.vocabularies->longest_output)));
  declare(out, library, CALL_PREDICT);
  if (predicts_from_tokens(library)) {
    fputs("// The same, with a string for each word or label, which may then hold spaces.\n", out);
    declare(out, library, CALL_PREDICT_TOKENS);
  }
  print_named(
      out, library,
      "// Whether its text had not ended at `max_length`.\nint @_is_cut_off(const @_result *result);\n");
  print_named(out, library,
              "// Frees what a result holds. It is safe after a failure, and twice.\nvoid @_release(@_result "
              "*result);\n");
}

void print_header(FILE *out, const Library *library) {
  const Target *target = library->target;
  int instructions = needed_instructions(target);
  print_named(
      out, library,
      SEQ_WRITTEN_BY_SEQC
      " " SEQ_VERSION ": the model %s, in %s, with its weights built in.\n"
      "//\n"
      "// It is for %s (%s)%s, and needs only libc and libm.\n"
      "// It never prints or exits, and leaves the floating-point mode as it found it. Threads may call it\n"
      "// at once%s.\n"
      "#ifndef SEQ_MODEL_$_H\n"
      "#define SEQ_MODEL_$_H\n"
      "\n"
      "#include <stddef.h>\n"
      "#include <stdint.h>\n"
      "\n"
      "#ifdef __cplusplus\n"
      "extern \"C\" {\n"
      "#endif\n",
      library->signature->name, precision_names[target->precision], architecture_triple(target->architecture),
      target->cpu,
      instructions
          ? arena_format(library->arena, " with the %s instructions", seq_instructions_name(instructions))
          : "",
      library->streams ? ", each on a state of its own" : "");
  for (int port = 0; port <= output_index(library); port++) print_port(out, library, port);
  if (library->streams) print_streaming(out, library);
  if (library->predicts) print_prediction(out, library);
  fputs("\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", out);
}

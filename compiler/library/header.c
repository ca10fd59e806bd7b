// A library's header, which is also its manual.
#include "core/search.h"
#include "library/interface.h"

#include <inttypes.h>

static void print_levels(FILE *out, const Library *library, int index) {
  const SeqPort *port = port_of(library, index);
  const char *macro = macro_name(library, index);
  print_named(out, library,
              "// It is given as quantiles: those numbers for each of these levels in turn.\n"
              "#define $_%s_LEVEL_COUNT %d\n#define $_%s_LEVELS {",
              macro, port->level_count, macro);
  for (int i = 0; i < port->level_count; i++) fprintf(out, "%s%.7gF", i ? ", " : "", port->levels[i]);
  fputs("}\n", out);
}

static void print_port(FILE *out, const Library *library, int index) {
  const SeqPort *port = &library->signature->ports.items[index];
  const SeqVocabularies *vocabularies = library->stored.vocabularies;
  const char *macro = macro_name(library, index), *name = library->port_names.items[index];
  fprintf(out, "\n// The %s `%s`: %s", is_output(library, index) ? "output" : "input", port->name,
          port->kind == SEQ_PORT_VECTOR ? "a vector" : seq_port_kind_name(port->kind));
  if (port->axis != NO_AXIS && port->axis != index)
    fprintf(out, " along %s`%s`", port_of(library, port->axis)->is_cut_by_word ? "the words of " : "",
            library->signature->ports.items[port->axis].name);
  if (port->is_nested)
    fprintf(out, " within `%s`, which the library spells itself", port_of(library, port->parent)->name);
  fputs(port->lowercase     ? ", in lower case.\n"
        : port->standardize ? ", in the units of the training data.\n"
                            : ".\n",
        out);
  if (port->vocabulary < 0 && port->expects_missing && !is_output(library, index))
    fputs("// NaN stands for a missing number.\n", out);
  if (port->vocabulary < 0) {
    print_named(out, library, "#define $_%s_WIDTH %d // numbers%s\n", macro, port->width,
                port->axis == NO_AXIS ? "" : " at each position");
    if (vocabularies->units[index].sample_rate)
      print_named(out, library, "#define $_%s_SAMPLE_RATE %d // in Hz, as it was trained\n", macro,
                  vocabularies->units[index].sample_rate);
    if (port->level_count) print_levels(out, library, index);
    return;
  }
  if (port->form == SEQ_FORM_CTC)
    print_named(out, library,
                "#define $_%s_HOP %d // positions for each frame, which adds at most one token\n", macro,
                ctc_hop(library, port));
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
  if (port->is_cut_by_word)
    fputs(
        "// Each piece that begins with U+2581 starts a word. Within a word, write _ for that or a space.\n",
        out);
}

static void declare(FILE *out, const Library *library, EntryPoint call) {
  print_prototype(out, library, call);
  fputs(";\n", out);
}

// A line for each place that the call writes to.
static void describe_destinations(FILE *out, const Library *library, EntryPoint call) {
  EACH(port, library->signature->ports) {
    if (!gives_port(library, call, port_index)) continue;
    const char *name = destination_name(library, call, port_index), *macro = macro_name(library, port_index);
    print_named(out, library, "// `%s` gets ", name);
    if (port.form == SEQ_FORM_CTC && call == CALL_ANSWER)
      fprintf(out, "the token that an unfinished frame adds, if any, and `%s_length` 1 or 0.\n", name);
    else if (port.form == SEQ_FORM_CTC)
      print_named(out, library,
                  "the tokens that the best path gains, and `%s_length` their count.\n"
                  "// It needs room for one for each $_%s_HOP positions, rounded up.\n",
                  name, macro);
    else if (port.vocabulary >= 0)
      print_named(out, library, "the log-probability of each of the $_%s_TOKEN_COUNT tokens.\n", macro);
    else
      print_named(out, library, "$_%s_WIDTH numbers%s.\n", macro, port.level_count ? " for each level" : "");
  }
}

static void describe_feeding(FILE *out, const Library *library, EntryPoint call) {
  describe_destinations(out, library, call);
  if (takes_port(library, call, library->signature->lead))
    fputs(
        "// `previous` is the token that you chose for the position before. The first position ignores it.\n",
        out);
  bool takes_tokens = false;
  EACH(port, library->signature->ports)
    takes_tokens |=
        port.vocabulary >= 0 && (!is_output(library, port_index) || takes_port(library, call, port_index));
  if (takes_tokens) fputs("// A token that is out of range counts as token 0.\n", out);
}

static void print_streaming(FILE *out, const Library *library) {
  print_named(
      out, library,
      "\n// Streaming\n"
      "//\n"
      "// These never allocate, lock or make a system call, and any split of a signal into calls gives the\n"
      "// same bits. A state is the caller's memory. It holds no pointer, so memcpy forks a stream.\n"
      "%s\n"
      "#define $_STATE_SIZE %zu\n"
      "#define $_STATE_ALIGNMENT 64\n"
      "size_t @_state_size(void);\n",
      library->signature->foreigns.count
          ? "// That leaves out the model's C files. Calls into one that has shared variables take a lock.\n"
          : "",
      state_bytes(library));
  if (library->latency)
    print_named(out, library,
                "\n// Outputs come so many positions late, and are zeros until then.\n#define $_LATENCY %d\n",
                library->latency);
  fputs("\n// Starts a stream. Call it before the others.\n", out);
  declare(out, library, CALL_RESET);
  if (has_call(library, CALL_STEP)) {
    fputs("\n// Takes one position.\n", out);
    describe_feeding(out, library, CALL_STEP);
    declare(out, library, CALL_STEP);
    fprintf(out,
            "\n// The same for `count` positions, which lie one after another. %s may be an input of its "
            "width.\n",
            has_several_outputs(library) ? "An output" : "`out`");
  } else {
    fputs("\n// Takes `count` positions, which lie one after another.\n", out);
    describe_feeding(out, library, CALL_FEED);
  }
  declare(out, library, feeding_call(library));
  if (!has_call(library, CALL_ANSWER)) return;
  fputs("\n// Answers as if the sequence ended here. The stream can go on, as if it had not been asked.\n",
        out);
  describe_destinations(out, library, CALL_ANSWER);
  declare(out, library, CALL_ANSWER);
}

static void describe_results(FILE *out, const Library *library) {
  const SeqPort *lead = lead_port(library->signature);
  if (has_several_outputs(library))
    fprintf(out,
            "// Each output has a result of its own to release, or NULL if it is not wanted. An error is in "
            "all.\n"
            "// The options are for `%s`.\n",
            lead->name);
  if (lead->form == SEQ_FORM_CRF)
    fputs("// `crf` finds the best path whatever the beam, and takes no other option but the seed.\n", out);
  if (lead->form == SEQ_FORM_CTC)
    fputs("// `ctc` takes the best path, or with a beam searches prefixes. It takes no other option but the\n"
          "// length penalty and the seed.\n",
          out);
  EACH(port, library->signature->ports)
    if (port.level_count) fprintf(out, "// The numbers of `%s` are [length][levels][width].\n", port.name);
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
  describe_results(out, library);
  declare(out, library, CALL_PREDICT);
  if (has_call(library, CALL_PREDICT_TOKENS)) {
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
  EACH(port, library->signature->ports) print_port(out, library, port_index);
  if (library->streams) print_streaming(out, library);
  if (library->predicts) print_prediction(out, library);
  fputs("\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", out);
}

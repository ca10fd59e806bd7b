// A library's header, which is also its manual.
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
      "// same bits. A state is the caller's memory. Nothing points into it, so memcpy forks a stream.\n"
      "%s\n"
      "#define $_STATE_SIZE %zu\n"
      "#define $_STATE_ALIGNMENT 64\n"
      "size_t @_state_size(void);\n",
      library->signature->foreigns.count
          ? "// That leaves out the model's C files. Calls into one that has shared variables take a lock.\n"
          : "",
      state_bytes(library));
  print_named(out, library,
              "\n// Outputs come so many positions late, and are zeros until then.\n#define $_LATENCY %d\n"
              "// An output can depend on so many positions before the last one fed, or with -1 on all.\n"
              "#define $_MEMORY %s\n",
              library->latency,
              library->memory < 0 ? "(-1)" : arena_format(library->arena, "%" PRId64, library->memory));
  fputs("\n// Starts a stream. Call it before the others.\n", out);
  declare_call(out, library, CALL_RESET);
  if (library->settles) declare_settling(out, library);
  if (has_call(library, CALL_STEP)) {
    fputs("\n// Takes one position.\n", out);
    describe_feeding(out, library, CALL_STEP);
    declare_call(out, library, CALL_STEP);
    fprintf(out,
            "\n// The same for `count` positions, which lie one after another. %s may be an input of its "
            "width.\n",
            has_several_outputs(library) ? "An output" : "`out`");
  } else {
    fputs("\n// Takes `count` positions, which lie one after another.\n", out);
    describe_feeding(out, library, CALL_FEED);
  }
  declare_call(out, library, feeding_call(library));
  if (!has_call(library, CALL_ANSWER)) return;
  fputs("\n// Answers as if the sequence ended here. The stream can go on, as if it had not been asked.\n",
        out);
  describe_destinations(out, library, CALL_ANSWER);
  declare_call(out, library, CALL_ANSWER);
}

static const char *describe_processors(const Library *library) {
  const Target *target = library->target;
  int instructions = needed_instructions(target);
  if (target->dispatches) return "on any processor";
  if (architecture_of(target) == ARCH_ARMV7)
    return arena_format(library->arena, "(%s) with NEON", target->cpu);
  return instructions ? arena_format(library->arena, "(%s) with the %s instructions", target->cpu,
                                     seq_instructions_name(instructions))
                      : arena_format(library->arena, "(%s)", target->cpu);
}

void print_header(FILE *out, const Library *library) {
  const Target *target = library->target;
  bool is_loadable = library->options->is_loadable;
  print_named(
      out, library,
      SEQ_WRITTEN_BY_SEQC
      " " SEQ_VERSION ": the model %s, in %s, %s.\n"
      "//\n"
      "// It is for %s %s, and needs only %s.\n"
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
      library->signature->name, precision_names[target->precision],
      is_loadable ? "which loads its weights" : "with its weights built in", system_name(target->system),
      describe_processors(library),
      library->predicts || library->signature->foreigns.count ? "libc and libm"
      : architecture_of(target) == ARCH_ARMV7 || architecture_of(target) == ARCH_CORTEX_M
          ? "memcpy, memset and at most the compiler's own __aeabi_ helpers"
          : "memcpy and memset",
      library->streams ? ", each on a state of its own" : "");
  if (architecture_of(target) == ARCH_X86_64)
    print_named(
        out, library,
        "\n// The vectors that its kernels use on this processor: \"SSE2\", \"AVX2\" or \"AVX-512\".\n"
        "const char *@_instructions(void);\n");
  EACH(port, library->signature->ports) print_port(out, library, port_index);
  if (is_loadable) declare_loading(out, library);
  if (library->streams) print_streaming(out, library);
  if (library->predicts) declare_whole_calls(out, library);
  fputs("\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n", out);
}

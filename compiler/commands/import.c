// The command line of `seqc import`.
#include "import/import.h"
#include "commands/compilation.h"
#include "import/captures/capture.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define NEEDS_TORCH "`seqc import` needs --torch STATE and -o WEIGHTS"

// From PyTorch

static bool is_for_torch(const ImportOptions *options) {
  return options->torch || options->maps.count || options->vocabularies.count || options->epsilons.count ||
         options->definitions.count || options->from || options->is_partial || options->unknown_token ||
         options->end_token || options->start_token;
}

static const char *find_conflict(Arena *arena, const ImportOptions *options) {
  if (!options->torch || !options->output)
    return NEEDS_TORCH " to fill a program, and a capture takes only -o, --submodel and --sample-rate";
  if (options->submodel || options->sample_rate)
    return "--submodel and --sample-rate are for a capture, which needs no --torch";
  EACH(pair, options->maps)
    if (!strchr(pair, '=')) return arena_format(arena, "--map takes PATH=MODULE, found `%s`", pair);
  return NULL;
}

static void import_state(Invocation *invocation, ImportOptions *options) {
  Compilation c;
  if (!open_program(&c, invocation, options->definitions)) return;
  options->file = c.file;
  PUSH(c.arena, c.inputs, options->torch);
  if (options->from) PUSH(c.arena, c.inputs, options->from);
  EACH(given, options->vocabularies)
    if (strchr(given, '=')) PUSH(c.arena, c.inputs, strchr(given, '=') + 1);
  if (may_write(&c, options->output, SEQ_FILE_WEIGHTS, false) && find_model(&c, "import into"))
    import_from_torch(c.arena, c.program, c.model, options, c.diagnostics);
}

// From a capture

// What the two files are called, less their suffixes. NULL if nothing gives them a name.
static const char *choose_stem(Arena *arena, const char *file, const char *output) {
  if (!output || !*base_name(output)) {
    const char *name = base_name(file), *dot = strrchr(name, '.');
    if (!strcmp(file, "-")) return NULL;
    return arena_format(arena, "%s%.*s", output ? output : "",
                        dot && dot > name ? (int)(dot - name) : INT_MAX, name);
  }
  const char *dot = strrchr(base_name(output), '.');
  if (dot && (!strcmp(dot, ".seq") || !strcmp(dot, ".safetensors")))
    return arena_format(arena, "%.*s", (int)(dot - output), output);
  return strcmp(output, "-") ? output : NULL;
}

// What a download may leave in a capture's place.
static const char *describe_other_file(Code text) {
  static const char *const kinds[][2] = {
      {"<", "it is a web page, so download the file that the page shows"},
      {"PK\3\4", "it is a zip archive, so unpack it and import a file from it"},
      {"version https://git-lfs", "it is a pointer of Git LFS, so fetch the file that it stands for"},
      {"\xff\xfe", "it is in UTF-16, so save it as UTF-8"},
      {"\xfe\xff", "it is in UTF-16, so save it as UTF-8"},
  };
  const char *start = text.bytes + strspn(text.bytes, " \t\r\n");
  for (int i = 0; i < COUNT_OF(kinds); i++)
    if (!strncmp(start, kinds[i][0], strlen(kinds[i][0]))) return kinds[i][1];
  return start == text.bytes + text.length ? "it is empty" : "it is not JSON with an object in it";
}

static void import_file(Invocation *invocation, const ImportOptions *options) {
  Arena *arena = invocation->arena;
  const char *file = invocation->files.items[0], *stem = choose_stem(arena, file, options->output);
  if (!check_conflict(invocation, stem ? NULL : "a capture becomes two files, which need a name: -o NAME"))
    return;
  Code text = strcmp(file, "-") ? read_bytes(arena, file) : read_to_end(arena, stdin);
  if (!text.bytes) {
    error_at(invocation->diagnostics, NOWHERE, "cannot read %s: %s", file, strerror(errno));
    return;
  }
  if (!may_be_capture(text)) {
    const char *dot = strrchr(file, '.');
    if (dot && !strcmp(dot, ".seq"))
      check_conflict(invocation, arena_format(arena, "%s is a program, for which " NEEDS_TORCH, file));
    else
      error_at(invocation->diagnostics, NOWHERE, "%s is no capture: %s", file, describe_other_file(text));
    return;
  }
  CaptureOptions capture = {file, arena_format(arena, "%s.seq", stem),
                            arena_format(arena, "%s.safetensors", stem), options->submodel,
                            options->sample_rate};
  Compilation c = {invocation, arena, invocation->diagnostics, file, .program = NEW(arena, Program, 0)};
  PUSH(arena, c.inputs, file);
  if (check_no_obstacle(&c, capture.program, false) &&
      may_write(&c, capture.weights, SEQ_FILE_WEIGHTS, false))
    import_capture(arena, text, &capture, c.diagnostics);
}

// The command line

static void run_import(Invocation *invocation) {
  ImportOptions options = {0};
  if (!read_command_line(invocation, &options)) return;
  if (!is_for_torch(&options))
    import_file(invocation, &options);
  else if (check_conflict(invocation, find_conflict(invocation->arena, &options)))
    import_state(invocation, &options);
}

static bool store_submodel(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag;
  char *end = NULL;
  long number = strtol(text, &end, 10);
  if (*end || number < 1 || number > INT_MAX) {
    error_at(((Invocation *)context)->diagnostics, NOWHERE,
             "--submodel takes a whole number from 1, found `%s`", text);
    return false;
  }
  *(int *)field = (int)number;
  return true;
}

// The least keeps out a rate in kHz.
static bool store_hertz(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag;
  enum { LEAST_HERTZ = 1000 };
  int64_t hertz = 0;
  if (!seq_parse_whole(text, &hertz) || hertz < LEAST_HERTZ || hertz > MOST_HERTZ) {
    error_at(((Invocation *)context)->diagnostics, NOWHERE,
             "--sample-rate takes a whole number of Hz from %d to %d, such as 44100, found `%s`", LEAST_HERTZ,
             MOST_HERTZ, text);
    return false;
  }
  *(int *)field = (int)hertz;
  return true;
}

static bool store_eps(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag;
  const Invocation *invocation = context;
  const char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text;
  char *end = NULL;
  Epsilon eps = {arena_format(invocation->arena, "%.*s", equals ? (int)(equals - text) : 0, text),
                 strtod(number, &end)};
  if (end == number || *end || !isfinite(eps.value) || eps.value < 0) {
    error_at(invocation->diagnostics, NOWHERE,
             "--eps takes a number of 0 or more, or MODULE=NUMBER, found `%s`", text);
    return false;
  }
  PUSH(invocation->arena, *(Epsilons *)field, eps);
  return true;
}

static const SeqFlag flags[] = {
    OPTION("-o", "OUT", store_text, ImportOptions, output,
           "the weights to write; for a capture, NAME gives NAME.seq and NAME.safetensors"),
    OPTION("submodel", "N", store_submodel, ImportOptions, submodel,
           "of a capture with several sizes, where 1 is the smallest (default: the largest)"),
    OPTION("sample-rate", "HZ", store_hertz, ImportOptions, sample_rate,
           "at which a capture was made, if its file does not say"),
    DEFINE_OPTION(ImportOptions),
    OPTION("torch", "STATE", store_text, ImportOptions, torch, "the state_dict"),
    OPTION("map", "PATH=MODULE", store_item, ImportOptions, maps,
           "fill the weights under PATH from a module, or from LAYER+BATCHNORM; may be repeated"),
    OPTION("eps", "[MODULE=]X", store_eps, ImportOptions, epsilons,
           "of each BatchNorm1d, or of those in MODULE (default: 1e-5); may be repeated"),
    OPTION("partial", NULL, store_true, ImportOptions, is_partial,
           "leave other modules unused, and start other weights as `train` would"),
    OPTION("from", "WEIGHTS", store_text, ImportOptions, from,
           "take the vocabularies, and the weights that no module fills, from this file"),
    OPTION("vocabulary", "PORT=FILE", store_item, ImportOptions, vocabularies,
           "a port's tokens in PyTorch's order, a line each or as JSON; may be repeated"),
    OPTION("unknown", "TOKEN", store_text, ImportOptions, unknown_token, "how the vocabularies spell <unk>"),
    OPTION("end", "TOKEN", store_text, ImportOptions, end_token, "how they spell </s>, which ends an output"),
    OPTION("start", "TOKEN", store_text, ImportOptions, start_token,
           "the token that a decoder is fed first, if that is not the end token"),
    JSON_OPTION,
    {0},
};

const Subcommand import_command = {
    .name = "import",
    .summary = "bring in a capture of an amplifier, or weights from PyTorch",
    .usage = "CAPTURE [-o NAME] [--submodel N] [--sample-rate HZ]\n"
             "       seqc import FILE --torch STATE --map PATH=MODULE... -o WEIGHTS [OPTION...]",
    .about =
        "Turns a capture into a program and its weights: `seqc import amp.nam` writes amp.seq and\n"
        "amp.safetensors. It takes Neural Amp Modeler's WaveNets and LSTMs, and GuitarML's JSON files.\n\n"
        "With --torch, turns a PyTorch state_dict, saved as safetensors, into the weights of the program\n"
        "in FILE. It takes nn.LSTM, GRU, RNN and their cells, Linear, Embedding, Conv1d,\n"
        "MultiheadAttention, LayerNorm, RMSNorm, BatchNorm1d and seqc.torch.Layer. Without --partial,\n"
        "every tensor on both sides must be used.",
    .example = "model.seq --torch state.safetensors --map rnn=lstm --map head=fc -o model.safetensors",
    .flags = flags,
    .operands = TAKES_FILE,
    .operand = "a capture or a .seq file",
    .run = run_import,
};

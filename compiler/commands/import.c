// The command line of `seqc import`.
#include "import/import.h"
#include "commands/compilation.h"

#include <math.h>
#include <stdlib.h>

static const char *find_conflict(Arena *arena, const ImportOptions *options) {
  if (!options->torch || !options->output) return "`seqc import` needs --torch STATE and -o WEIGHTS";
  EACH(pair, options->maps)
    if (!strchr(pair, '=')) return arena_format(arena, "--map takes PATH=MODULE, found `%s`", pair);
  return NULL;
}

static void import_weights(Invocation *invocation) {
  ImportOptions options = {0};
  Compilation c;
  if (!read_command_line(invocation, &options) ||
      !check_conflict(invocation, find_conflict(invocation->arena, &options)) ||
      !open_program(&c, invocation, options.definitions))
    return;
  options.file = c.file;
  PUSH(c.arena, c.inputs, options.torch);
  if (options.from) PUSH(c.arena, c.inputs, options.from);
  EACH(given, options.vocabularies)
    if (strchr(given, '=')) PUSH(c.arena, c.inputs, strchr(given, '=') + 1);
  if (may_write(&c, options.output, SEQ_FILE_WEIGHTS, false) && find_model(&c, "import into"))
    import_from_torch(c.arena, c.program, c.model, &options, c.diagnostics);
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
    OPTION("-o", "WEIGHTS", store_text, ImportOptions, output, "where to write"),
    JSON_OPTION,
    {0},
};

const Subcommand import_command = {
    .name = "import",
    .summary = "turn a PyTorch state_dict into the program's weights",
    .usage = "FILE --torch STATE --map PATH=MODULE... -o WEIGHTS [OPTION...]",
    .about =
        "Turns a PyTorch state_dict, saved as safetensors, into the program's weights. It takes nn.LSTM,\n"
        "GRU, RNN and their cells, Linear, Embedding, Conv1d, MultiheadAttention, LayerNorm, RMSNorm,\n"
        "BatchNorm1d and seqc.torch.Layer. Without --partial, every tensor on both sides must be used.",
    .example = "model.seq --torch state.safetensors --map rnn=lstm --map head=fc -o model.safetensors",
    .flags = flags,
    .operands = TAKES_FILE,
    .run = import_weights,
};

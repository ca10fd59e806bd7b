// The words that the language itself gives, each with what an editor says of it.
#include "lsp/symbols.h"
#include "seq/settings.h"

#define LISTED(array) ((VisibleNames){array, COUNT_OF(array), COUNT_OF(array)})

// clang-format off
#define FUNCTION(name, rest, text) {name, SYMBOL_FUNCTION, .usage = name rest, .about = (text)}
#define CONSTANT(name, text) {name, SYMBOL_CONSTANT, .usage = (name), .about = (text)}
#define TYPE(name, rest, text) {name, SYMBOL_TYPE, .usage = name rest, .about = (text)}
#define KEYWORD(name, rest, text) {name, SYMBOL_KEYWORD, .usage = name rest, .about = (text)}

VisibleNames builtin_symbols(Arena *arena) {
  static VisibleName symbols[] = {
      FUNCTION("dense", "[N](a, b, ..., bias: 0, init: INITIALISER, along: AXIS)", "W @ concat(a, b, ...) + b, with weights of its own."),
      FUNCTION("embed", "[N](token, init: INITIALISER)", "The token's row of a table of weights."),
      FUNCTION("relu", "(x)", "max(x, 0), for each entry."),
      FUNCTION("detach", "(x)", "The same value, through which no gradient passes."),
      FUNCTION("min", "(x, over: s)", "The least of a vector, or along an axis. min(a, b) compares entry by entry."),
      FUNCTION("max", "(x, over: s)", "The largest of a vector, or along an axis. max(a, b) compares entry by entry."),
      FUNCTION("sum", "(x, over: s)", "Of a vector's entries, or along the axis of s."),
      FUNCTION("mean", "(x, over: s)", "Of a vector's entries, or along the axis of s."),
      FUNCTION("logsumexp", "(x, over: s)", "log(sum(exp(x))) without its overflow, within a vector or along the axis of s."),
      FUNCTION("logmatmulexp", "(v, M)", "log(exp(v) @ exp(M)) without its overflow or underflow."),
      FUNCTION("argmax", "(x, over: s)", "Where the largest first stands, within a vector or along the axis of s."),
      FUNCTION("softmax", "(x, over: s)", "exp(x) as shares that sum to 1, within a vector or along the axis of s."),
      FUNCTION("log_softmax", "(x, over: s)", "The logarithm of softmax, without its overflow."),
      FUNCTION("cumsum", "(x, over: s)", "The running total, within a vector or along the axis of s."),
      FUNCTION("dot", "(a, b)", "sum(a * b), of two vectors."),
      FUNCTION("outer", "(a, b)", "The matrix of each entry of a times each entry of b."),
      FUNCTION("diag", "(v)", "The diagonal matrix of v: diag(v) @ S scales the rows of S, and S @ diag(v) its columns."),
      FUNCTION("range", "(N)", "The vector [0, 1, ..., N - 1]."),
      FUNCTION("ones", "(N)", "A vector of N ones."),
      FUNCTION("concat", "(a, b, ...)", "Vectors, numbers and whole families, end to end."),
      FUNCTION("transpose", "(matrix)", "Its rows as columns."),
      FUNCTION("reshape", "[M, N](x)", "The same numbers in another shape, row by row."),
      FUNCTION("split", "(x, axis)", "A vector's equal runs, or a matrix's rows, along a fixed axis."),
      FUNCTION("join", "(x, axis)", "The vector of all its values along a fixed axis, end to end."),
      FUNCTION("one_hot", "(token)", "A vector with 1 for the token, and 0 for the rest of its vocabulary."),
      FUNCTION("size", "(x)", "The length of a vector, or of a token's vocabulary."),
      FUNCTION("first", "(x, over: s)", "The value at the first position."),
      FUNCTION("last", "(x, over: s)", "The value at the last position."),
      FUNCTION("reverse", "(x, over: s)", "The positions in the opposite order."),
      FUNCTION("shift", "(x, k, over: s)", "The value k positions earlier, or zeros where there is none."),
      FUNCTION("past", "(x, W)", "A memory of the positions of x up to the query's own: all, or the last W."),
      FUNCTION("near", "(x, D, over: s)", "A memory of the positions of x within D of the query's own."),
      FUNCTION("frames", "[size, hop](x)", "A shorter sequence: at every hop, the last `size` vectors of x, joined."),
      FUNCTION("overlap", "[size, hop](y, along: x)", "The reverse of `frames`: each frame's parts, added where they were taken."),
      FUNCTION("length", "(s)", "The number of positions along its axis."),
      FUNCTION("position", "(s)", "This position's number along its axis, from 0."),
      FUNCTION("previous", "(port)", "The output one position back: the data's in training, and else the model's own."),
      FUNCTION("known", "(port)", "1 for each number that the data gave, and 0 for a missing one."),
      FUNCTION("dropout", "(x, p, locked: false)", "In training, zeroes entries with chance p and scales up the rest."),
      FUNCTION("noise", "(x)", "Standard normal draws, with the shape and the axes of x."),
      FUNCTION("cross_entropy", "(logits, token)", "Minus the log-probability of the token."),
      FUNCTION("crf", "(scores, moves)", "For `return`: labels that are scored and chosen as a whole path."),
      FUNCTION("ctc", "(logits)", "For `return`: text from logits along an input or its frames. </s> is the blank."),
      FUNCTION("quantiles", "(levels, values)", "For `return`: a row of numbers for each level, trained on the pinball loss."),
      FUNCTION("uniform", "(low, high)", "In an initialiser, a draw for each entry. uniform(a) lies between -a and a."),
      FUNCTION("normal", "(sd)", "In an initialiser, a draw around 0 for each entry."),
      CONSTANT("glorot", "An initialiser: uniform, scaled by both of a matrix's sizes."),
      CONSTANT("orthogonal", "An initialiser: a random orthogonal matrix."),
      CONSTANT("identity", "An initialiser: ones on the diagonal."),
      CONSTANT("true", "1."),
      CONSTANT("false", "0."),
      CONSTANT("none", "As in `bias: none`."),
      CONSTANT("training", "1 in training, and otherwise 0."),
      CONSTANT("progress", "The share of training that is done, from 0 to 1. Outside training it is 1."),
  };
  VisibleNames all = {0};
  for (int i = 0; i < COUNT_OF(symbols); i++) PUSH(arena, all, symbols[i]);
  for (Op op = 0; op < OP_COUNT; op++) {
    const OpInfo *info = op_info(op);
    const char *usage = arena_format(arena, "%s(%.*s)", info->name, (3 * info->input_count) - 2, "x, y, z");
    if (info->about) PUSH(arena, all, (VisibleName){info->name, SYMBOL_FUNCTION, .usage = usage, .about = info->about});
  }
  return all;
}

VisibleNames type_symbols(bool of_port) {
  static VisibleName inputs[] = {
      TYPE("seq", " [N]", "The whole sequence, and not one position of it. The shape may be left out."),
      TYPE("token", "", "An entry of a vocabulary."),
  };
  static VisibleName ports[] = {
      TYPE("chars", "", "Text, as Unicode characters. With `within text`, those of each word."),
      TYPE("words", "(min_count: 1, max_size: N, lowercase: false)", "Text, cut at spaces."),
      TYPE("pieces", "[N]", "Text, as N subwords that are learnt from the data."),
      TYPE("label", "", "One class."),
      TYPE("labels", "", "A class for each position."),
      TYPE("series", "[N](standardize: false, missing: -9999)", "A vector for each position."),
  };
  return of_port ? LISTED(ports) : LISTED(inputs);
}

VisibleNames keyword_symbols(bool in_block) {
  static VisibleName equations[] = {
      KEYWORD("let", " a = EXPR", "A named value."),
      KEYWORD("gate", " f[H](x, h)", "sigmoid(dense[H](x, h)), marked as a gate."),
      KEYWORD("param", " W: [M, N]", "A weight."),
      KEYWORD("state", " h: [H]", "Memory, whose next value is h'."),
      KEYWORD("axis", " head: N", "An axis of N positions, which every example has."),
      KEYWORD("shared", " read = Reader[H]", "One set of weights for every call of a name."),
      KEYWORD("return", " EXPR", "The result. With several outputs, `return NAME = EXPR` for each."),
      KEYWORD("loss", " EXPR", "Replaces a model's usual loss. `loss NAME = EXPR` is one of several terms."),
  };
  static VisibleName declarations[] = {
      KEYWORD("import", " \"file.seq\"", "The definitions and constants of another file."),
      KEYWORD("const", " NAME = EXPR", "A constant, which -D can replace."),
      KEYWORD("fn", " name(x)", "A function, without weights or state."),
      KEYWORD("layer", " Name[H](x)", "A function with weights."),
      KEYWORD("cell", " Name[H](x)", "Steps along an axis, with state."),
      KEYWORD("scorer", " Name(query, key)", "Gives one number for a query and a key."),
      KEYWORD("attention", " Name(query, memory: seq)", "Gathers from a memory."),
      KEYWORD("encoder", " Name(x: seq)", "Reads a whole sequence."),
      KEYWORD("decoder", " Name(before, memory: seq)", "Steps along the output."),
      KEYWORD("extern", " fn name(x) -> [N] from \"file.c\"", "A definition in C."),
      KEYWORD("model", " Name(text: words) -> topic: label", "The ports, and the equations between them."),
      KEYWORD("train", " { rate: 0.001 }", "Defaults for training."),
  };
  return in_block ? LISTED(equations) : LISTED(declarations);
}

VisibleNames train_setting_symbols(void) {
#define AS_SYMBOL(name, type, fallback, help) {#name, SYMBOL_TRAIN_SETTING, .usage = #name, .about = (help)},
  static VisibleName symbols[] = {SEQ_SETTINGS(AS_SYMBOL)};
  return LISTED(symbols);
}

VisibleNames factor_symbols(void) {
  static VisibleName symbols[] = {
      {"rate", SYMBOL_TRAIN_SETTING, .usage = "rate: 0.1", .about = "A factor on this weight's learning rate."},
      {"weight_decay", SYMBOL_TRAIN_SETTING, .usage = "weight_decay: 0", .about = "A factor on this weight's decay."},
  };
  return LISTED(symbols);
}

const VisibleName *wrapper_loss_symbol(void) {
  static const VisibleName loss = {"loss", SYMBOL_VALUE, .usage = "loss", .about = "The default loss of the output that this is returned as."};
  return &loss;
}

VisibleNames builtin_members(const char *owner) {
  static VisibleName dense[] = {{"W", SYMBOL_VALUE, .usage = "W", .about = "The matrix of `dense`."},
                           {"b", SYMBOL_VALUE, .usage = "b", .about = "The bias of `dense`."}};
  static VisibleName embed[] = {{"table", SYMBOL_VALUE, .usage = "table", .about = "A row for each token."}};
  return strcmp(owner, "embed") ? LISTED(dense) : LISTED(embed);
}
// clang-format on

#include "syntax/tokens.h"

#include "base/bounds.h"
#include "syntax/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const char *text_of(Tokens *tokens, Span span) {
  return arena_format(tokens->builder->arena, "%.*s", span.end - span.start, span.source->text + span.start);
}

int lex_error(Tokens *tokens, Token *token, const char *message, const char *help) {
  error_at(tokens->builder->diagnostics, AT(token->span), "%s", message)->help = help;
  return TOKEN_SEQ_YYerror;
}

int lex_stray(Tokens *tokens, Token *token) {
  Span *span = &token->span;
  const char *text = span->source->text + span->start;
  utf8proc_int32_t point = 0;
  int bytes =
      (int)utf8proc_iterate((const utf8proc_uint8_t *)text, span->source->length - span->start, &point);
  span->end = span->start + (bytes > 0 ? bytes : 1);
  if (bytes <= 0 || point == 0) {
    // The rest of such a file would only say the same again.
    tokens->offset = -1;
    return lex_error(tokens, token, "this file is not UTF-8 text", "save it as UTF-8");
  }
  static const struct {
    int point;
    const char *help;
  } lookalikes[] = {
      {0x2019, "a state's next value is written with an apostrophe: `h'`"},
      {0x2032, "a state's next value is written with an apostrophe: `h'`"},
      {0x00D7, "multiply with `*`, or with `@` for a matrix"},
      {0x2212, "subtract with `-`"},
      {0x00A0, "this is a no-break space; use an ordinary one"},
      {';', "a line end closes a statement"},
      {'&', "write `and`"},
      {'|', "write `or`"},
      {'!', "write `not`"},
  };
  const char *help = NULL;
  for (int i = 0; i < COUNT_OF(lookalikes); i++)
    if (lookalikes[i].point == point) help = lookalikes[i].help;
  Arena *arena = tokens->builder->arena;
  const char *shown = point > ' ' && point < 0x7F ? arena_format(arena, "`%c`", point)
                                                  : arena_format(arena, "U+%04X", (unsigned)point);
  return lex_error(tokens, token, arena_format(arena, "the character %s has no meaning here", shown), help);
}

static bool fits_in_name(utf8proc_int32_t point, bool first) {
  utf8proc_category_t category = utf8proc_category(point);
  bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
  if (is_letter || category == UTF8PROC_CATEGORY_NL || category == UTF8PROC_CATEGORY_PC) return true;
  bool is_subscript = point >= 0x2080 && point <= 0x2089;
  return !first && (category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
                    category == UTF8PROC_CATEGORY_ND || is_subscript);
}

// The lexer's pattern takes any bytes past ASCII, so the characters are checked here.
int lex_name(Tokens *tokens, Token *token) {
  const char *text = text_of(tokens, token->span);
  for (int at = 0; text[at];) {
    utf8proc_int32_t point = 0;
    int bytes = (int)utf8proc_iterate((const utf8proc_uint8_t *)text + at, -1, &point);
    if (bytes <= 0 || !fits_in_name(point, at == 0)) {
      token->span.start += at;
      return lex_stray(tokens, token);
    }
    at += bytes;
  }
  if (token->span.end - token->span.start > MAX_NAME_BYTES)
    return lex_error(tokens, token,
                     arena_format(tokens->builder->arena, "a name may have at most %d bytes", MAX_NAME_BYTES),
                     NULL);
  char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
  token->value.name = (Name){arena_format(tokens->builder->arena, "%s", composed), token->span};
  free(composed);
  return TOKEN_NAME;
}

int lex_number(Tokens *tokens, Token *token) {
  token->value.number = strtod(text_of(tokens, token->span), NULL);
  if (isfinite(token->value.number)) return TOKEN_NUMBER;
  return lex_error(tokens, token, "this number is too large", "infinity is written `inf`");
}

int lex_inside(Tokens *tokens, Token *token, int kind, int skip_first, int skip_last) {
  Span inside = {token->span.source, token->span.start + skip_first, token->span.end - skip_last};
  token->value.name = (Name){text_of(tokens, inside), token->span};
  return kind;
}

// A string names a file, a column or a path, which messages and listings show. So it holds nothing that a
// terminal would act on.
int lex_string(Tokens *tokens, Token *token) {
  const unsigned char *text = (const unsigned char *)token->span.source->text;
  for (int at = token->span.start; at < token->span.end; at++) {
    bool is_control = (text[at] < ' ' && text[at] != '\t') || text[at] == 0x7F ||
                      (text[at] == 0xC2 && text[at + 1] >= 0x80 && text[at + 1] < 0xA0);
    if (!is_control) continue;
    token->span.start = at;
    return lex_stray(tokens, token);
  }
  return lex_inside(tokens, token, TOKEN_STRING, 1, 1);
}

static Token take_raw(Tokens *tokens) {
  if (tokens->has_ahead) {
    tokens->has_ahead = false;
    return tokens->ahead;
  }
  Token token = {0};
  if (tokens->offset >= 0 && !tokens->builder->diagnostics->is_closed)
    token.kind = scanner_next(&token, tokens->scanner);
  if (token.kind == TOKEN_END)
    token.span = (Span){tokens->last.span.source, tokens->last.span.end, tokens->last.span.end};
  return token;
}

static int peek_raw(Tokens *tokens) {
  tokens->ahead = take_raw(tokens);
  tokens->has_ahead = true;
  return tokens->ahead.kind;
}

static bool wants_operand(int kind) {
  switch (kind) {
  case TOKEN_OR:
  case TOKEN_AND:
  case TOKEN_LESS_EQUAL:
  case TOKEN_GREATER_EQUAL:
  case TOKEN_EQUAL:
  case TOKEN_NOT_EQUAL:
  case TOKEN_ARROW:
  case TOKEN_THEN:
  case TOKEN_ELSE: return true;
  default: return kind > 0 && kind < 128 && strchr("+-*/%@^<>=", kind);
  }
}

static bool starts_statement(int last) { return last == TOKEN_LINE_END || last == '{'; }

static bool closes_statement(Tokens *tokens) {
  if (tokens->open_brackets.count || wants_operand(tokens->last.kind) || starts_statement(tokens->last.kind))
    return false;
  while (peek_raw(tokens) == TOKEN_LINE_END) take_raw(tokens);
  int next = tokens->ahead.kind;
  return next != TOKEN_THEN && next != TOKEN_ELSE && next != '{';
}

typedef struct {
  const char *word;
  int kind;
} Keyword;

static const Keyword leading_keywords[] = {
    {"import", TOKEN_IMPORT}, {"const", TOKEN_CONST},   {"train", TOKEN_TRAIN},   {"extern", TOKEN_EXTERN},
    {"model", TOKEN_MODEL},   {"let", TOKEN_LET},       {"gate", TOKEN_GATE},     {"param", TOKEN_PARAM},
    {"state", TOKEN_STATE},   {"shared", TOKEN_SHARED}, {"return", TOKEN_RETURN}, {"loss", TOKEN_LOSS},
    {"axis", TOKEN_AXIS},
};
static const Keyword joining_keywords[] = {
    {"along", TOKEN_ALONG}, {"within", TOKEN_WITHIN}, {"in", TOKEN_IN}, {"from", TOKEN_FROM}};

static int find_keyword(const Keyword *keywords, int count, const char *word) {
  for (int i = 0; i < count; i++)
    if (!strcmp(keywords[i].word, word)) return keywords[i].kind;
  return TOKEN_NAME;
}

// A word is a keyword only where no name could stand, so `state` and `gate` are good names elsewhere.
static int classify_word(Tokens *tokens, Token *token) {
  const char *word = token->value.name.text;
  int last = tokens->last.kind;
  if (last == TOKEN_NAME || last == ']' || last == ')')
    return find_keyword(joining_keywords, COUNT_OF(joining_keywords), word);
  if (!starts_statement(last) && last != TOKEN_EXTERN) return TOKEN_NAME;
  if (peek_raw(tokens) == '\'' || tokens->ahead.kind == ':') return TOKEN_NAME;
  for (DefinitionKind kind = 0; kind < DEFINITION_MODEL; kind++)
    if (!strcmp(word, definition_keyword(kind))) {
      token->value.kind = kind;
      return TOKEN_KIND;
    }
  return find_keyword(leading_keywords, COUNT_OF(leading_keywords), word);
}

int seq_yylex(SEQ_YYSTYPE *value, Span *span, Builder *builder, Tokens *tokens) {
  // Counted a token late, so that an error at a closing bracket still sees what was open.
  int last = tokens->last.kind;
  if (last == '(' || last == '[') PUSH(builder->arena, tokens->open_brackets, tokens->last);
  if (tokens->open_brackets.count > MAX_NESTING) refuse_depth(builder, tokens->last.span);
  if ((last == ')' || last == ']') && tokens->open_brackets.count) tokens->open_brackets.count--;
  if (last == '{' || last == '}') tokens->open_brackets.count = 0;

  Token token = take_raw(tokens);
  while (token.kind == TOKEN_LINE_END && !closes_statement(tokens)) token = take_raw(tokens);
  if (token.kind == TOKEN_NAME) token.kind = classify_word(tokens, &token);
  if (tokens->taken) PUSH(builder->arena, *tokens->taken, token);
  tokens->before_last = last;
  tokens->last = token;
  *value = token.value;
  *span = token.span;
  return token.kind;
}

void seq_yyerror(const Span *span, Builder *builder, Tokens *tokens, const char *message) {
  (void)tokens, (void)message; // Bison calls this only when its stack is full
  refuse_depth(builder, *span);
}

static bool holds(const char *const *names, int count, const char *name) {
  for (int i = 0; i < count; i++)
    if (!strcmp(names[i], name)) return true;
  return false;
}

static const char *describe_expected(Arena *arena, const char *const *expected, int count) {
  if (holds(expected, count, "`import`")) return "a definition, `const`, `import` or `train`";
  if (holds(expected, count, "`let`")) return "an equation";
  if (holds(expected, count, "a number")) return "an expression";
  // After an operand any operator may follow, which would hide what is missing.
  bool after_operand = holds(expected, count, "'+'");
  Strings names = {0};
  for (int i = 0; i < count; i++) {
    const char *name = expected[i];
    bool symbol = name[0] == '\'';
    if (after_operand &&
        (symbol ? !strchr(")],", name[1]) : !strstr("the line's end `then` `else` `..`", name)))
      continue;
    if (!strcmp(name, "the file's end")) continue;
    PUSH(arena, names, symbol ? arena_format(arena, "`%c`", name[name[1] == '\\' ? 2 : 1]) : name);
  }
  const char *text = names.count ? "" : "an operator";
  EACH(name, names)
    text = arena_format(arena, "%s%s%s", text,
                        !name_index                    ? ""
                        : name_index + 1 < names.count ? ", "
                                                       : " or ",
                        name);
  return text;
}

static const char *guess_intent(Tokens *tokens, const char *const *expected, int count) {
  static const char only_let[] = "only `let` makes a family; put this in a definition, and call that in one";
  Token found = tokens->last;
  bool after_operand = holds(expected, count, "'+'");
  if (found.kind == TOKEN_MEMBER_NUMBER) return "a decimal point has digits on both sides, as in `0.5`";
  if (after_operand && found.kind < 128 && found.kind > 0 && strchr("<>", found.kind))
    return "comparisons do not chain; join them with `and`";
  const Token *open =
      tokens->open_brackets.count ? &tokens->open_brackets.items[tokens->open_brackets.count - 1] : NULL;
  if (found.kind == '=' && tokens->before_last == TOKEN_NAME &&
      (open ? open->kind == '(' : holds(expected, count, "':'")))
    return "write `:` here, and not `=`";
  if (found.kind == '=' && (tokens->before_last == TOKEN_LOSS || tokens->before_last == TOKEN_RETURN))
    return "leave out the `=`";
  if (found.kind == '[' && tokens->before_last == TOKEN_NAME &&
      (holds(expected, count, "':'") || holds(expected, count, "'='")))
    return only_let;
  if (found.kind == TOKEN_IN && open && open->kind == '[') return only_let;
  if (found.kind == '\'' && holds(expected, count, "'='"))
    return "a state's next value has no `let`: `h' = ...`";
  if (found.kind == ':' && open && open->kind == '[')
    return "a setting is named with `=`, as in `[H, eps = 1e-3]`";
  if (count == 1 && holds(expected, count, "'\\''"))
    return "an equation starts with `let`, `gate`, `param`, `state`, `axis`, `shared`, `return` or `loss`, "
           "or is `h' = ...` for a state";
  if (holds(expected, count, "`let`") && wants_operand(found.kind))
    return "to go on over a line end, put the operator before it";
  if (found.kind == TOKEN_AXIS && holds(expected, count, "`import`"))
    return "an `axis` is declared within the model or a definition";
  if (found.kind != TOKEN_NAME || !holds(expected, count, "`import`")) return NULL;
  Suggestion nearest = {.wanted = found.value.name.text};
  for (DefinitionKind kind = 0; kind < DEFINITION_KIND_COUNT; kind++)
    suggestion_offer(&nearest, definition_keyword(kind));
  for (int i = 0; leading_keywords[i].kind != TOKEN_MODEL; i++)
    suggestion_offer(&nearest, leading_keywords[i].word);
  return nearest.best ? arena_format(tokens->builder->arena, "did you mean `%s`?", nearest.best) : NULL;
}

// Cut at a whole character.
static const char *quote_start(Tokens *tokens, Span span) {
  enum { MOST_BYTES = 40 };
  if (span.end > span.start + MOST_BYTES)
    for (span.end = span.start + MOST_BYTES;
         span.end > span.start && (span.source->text[span.end] & 0xC0) == 0x80;)
      span.end--;
  return arena_format(tokens->builder->arena, "`%s`", text_of(tokens, span));
}

void report_syntax_error(Tokens *tokens, const char *const *expected, int expected_count) {
  if (tokens->offset < 0) return;
  Arena *arena = tokens->builder->arena;
  Token found = tokens->last;
  const char *shown = found.kind == TOKEN_END        ? "the file's end"
                      : found.kind == TOKEN_LINE_END ? "the line's end"
                                                     : quote_start(tokens, found.span);
  Diagnostic *error = error_at(tokens->builder->diagnostics, AT(found.span), "expected %s, found %s",
                               describe_expected(arena, expected, expected_count), shown);
  error->help = guess_intent(tokens, expected, expected_count);
  if (!tokens->open_brackets.count) return;
  Token open = tokens->open_brackets.items[tokens->open_brackets.count - 1];
  if (locate(open.span).line != locate(found.span).line)
    add_note(error, open.span, "this `%c` is still open", open.kind);
}

static Builder run_parser(Arena *arena, const Source *source, TokenList *taken, Diagnostics *diagnostics) {
  Builder builder = {arena, diagnostics, .file = NEW(arena, File, .source = source)};
  Tokens tokens = {
      .builder = &builder, .last = {.kind = TOKEN_LINE_END, .span = {source, 0, 0}}, .taken = taken};
  scanner_open(&tokens, source);
  seq_yyparse(&builder, &tokens);
  scanner_close(&tokens);
  return builder;
}

File *parse_with_tokens(Arena *arena, const Source *source, TokenList *taken, Diagnostics *diagnostics) {
  int earlier_errors = diagnostics->error_count;
  File *file = run_parser(arena, source, taken, diagnostics).file;
  return diagnostics->error_count == earlier_errors ? file : NULL;
}

File *parse(Arena *arena, const Source *source, Diagnostics *diagnostics) {
  return parse_with_tokens(arena, source, NULL, diagnostics);
}

File *parse_partly(Arena *arena, const Source *source, Diagnostics *diagnostics) {
  Builder builder = run_parser(arena, source, NULL, diagnostics);
  return builder.is_past_limit || diagnostics->is_closed ? NULL : builder.file;
}

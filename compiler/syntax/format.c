// Works on the tokens as the parser took them, so keywords and line ends mean here what they meant there. All
// that lies between two tokens is spaces, line ends and comments.
//
// Where a statement goes on over a line end, its author chose that place, and it stays.
#include "syntax/format.h"

#include "base/code.h"
#include "syntax/parse.h"
#include "syntax/tokens.h"

#include <string.h>

enum { INDENT = 2, BEFORE_COMMENT = 3 };

typedef struct {
  Span span;
  bool follows_space;
} Word;

// One with neither words nor a comment is blank.
typedef struct {
  int indent;
  LIST(Word) words;
  Span comment;
} Line;

typedef struct {
  int kind, indent; // of the line that it stands on
} Bracket;

typedef struct {
  Arena *arena;
  const Source *source;
  LIST(Line) lines;
  LIST(Bracket) brackets;
  Token last, before_last;
  int depth;           // in braces
  bool is_train;       // the declaration is a `train` block
  bool is_head;        // the statement is what comes before a block
  bool ends_statement; // the last token does
  bool is_prefix;      // the last token is a `-` that negates
  bool last_is_brace;  // of a block of several lines
} Formatter;

static Line *last_line(const Formatter *f) { return &f->lines.items[f->lines.count - 1]; }
static bool is_blank(const Line *line) { return !line->words.count && !line->comment.source; }

static void add_blank_line(Formatter *f) {
  if (f->lines.count && !is_blank(last_line(f))) PUSH(f->arena, f->lines, (Line){0});
}

// Between tokens

static Span comment_at(const Source *source, int start) {
  const char *text = source->text, *line_end = memchr(text + start, '\n', (size_t)(source->length - start));
  int end = line_end ? (int)(line_end - text) : source->length;
  while (text[end - 1] == ' ' || text[end - 1] == '\t' || text[end - 1] == '\r') end--;
  return (Span){source, start, end};
}

typedef struct {
  int line_ends; // since the last token or comment
  bool has_line_end, has_blank_line;
} Gap;

// Adds the comments before byte `end`. Those on lines of their own get that indent.
static Gap take_comments(Formatter *f, int end, int indent, bool keeps_blank_lines) {
  Gap gap = {0};
  for (int at = f->last.span.end; at < end; at++) {
    if (f->source->text[at] == '\n') {
      gap.has_line_end = true;
      gap.line_ends++;
    }
    if (f->source->text[at] != '#') continue;
    Span comment = comment_at(f->source, at);
    bool follows_brace = f->last_is_brace && last_line(f)->words.count;
    if (keeps_blank_lines && (follows_brace ? gap.has_line_end && f->last.kind == '}' : gap.line_ends > 1))
      add_blank_line(f);
    if (gap.has_line_end || !f->lines.count) PUSH(f->arena, f->lines, (Line){.indent = indent});
    last_line(f)->comment = comment;
    gap.has_blank_line |= gap.line_ends > 1;
    gap.line_ends = 0;
    at = comment.end - 1;
  }
  gap.has_blank_line |= gap.line_ends > 1;
  return gap;
}

// Spaces

static bool ends_operand(int kind) {
  return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING || kind == TOKEN_MEMBER_NUMBER ||
         kind == ')' || kind == ']' || kind == '\'';
}

static bool is_closer(int kind) { return kind == ')' || kind == ']'; }

static bool needs_space(const Formatter *f, int kind) {
  int last = f->last.kind;
  bool is_in_square = f->brackets.count && f->brackets.items[f->brackets.count - 1].kind == '[';
  if (kind == '.' || kind == TOKEN_MEMBER_NUMBER)
    return last == TOKEN_NUMBER; // or `1 .2` would become a number
  if (kind == '}') return last != '{';
  if (is_closer(kind) || kind == ',' || kind == ':' || kind == '\'' || kind == TOKEN_RANGE) return false;
  if (last == '(' || last == '[' || last == '.' || last == TOKEN_RANGE || f->is_prefix) return false;
  if (last == ':') return !is_in_square;
  if (kind == '[' && last == TOKEN_NAME && f->before_last.kind == ':' && !f->depth && f->brackets.count == 1)
    return !strcmp(f->last.value.name.text, "seq");
  return (kind != '(' && kind != '[') || !ends_operand(last);
}

// Lines

static int continuation_indent(const Formatter *f, int kind) {
  int step = f->is_head ? 2 * INDENT : INDENT; // a head's lines must not look like its block's
  if (!f->brackets.count) return kind == '{' ? 0 : f->depth * INDENT + step;
  int outer = f->brackets.items[f->brackets.count - 1].indent;
  return is_closer(kind) ? outer : outer + step;
}

static bool is_on_one_line(const Token *first, const Token *last) {
  return !memchr(first->span.source->text + first->span.end, '\n',
                 (size_t)(last->span.start - first->span.end));
}

// A block that is written on one line stays so, as a part of its statement.
static bool opens_block(const Token *token) {
  const Token *end = token;
  while (token->kind == '{' && end->kind != '}') end++;
  return token->kind == '{' && !is_on_one_line(token, end);
}

static bool leads_to_block(const Token *token) {
  while (token->kind != '{' && token->kind != TOKEN_LINE_END && token->kind != TOKEN_END) token++;
  return opens_block(token);
}

// Above any comments that lead up to here.
static void insert_blank_line(Formatter *f) {
  int at = f->lines.count;
  while (at > 0 && !f->lines.items[at - 1].words.count) at--;
  if (at == 0) return;
  PUSH(f->arena, f->lines, (Line){0});
  memmove(f->lines.items + at + 1, f->lines.items + at, (size_t)(f->lines.count - 1 - at) * sizeof(Line));
  f->lines.items[at] = (Line){0};
}

// A blank line parts each block at the top level from its neighbours, and none lies just inside its braces.
static void start_statement(Formatter *f, const Token *token) {
  Gap gap = take_comments(f, token->span.start, f->depth * INDENT, true);
  bool follows_brace = f->last_is_brace && last_line(f)->words.count;
  f->is_head = !f->depth && leads_to_block(token);
  if (!f->depth) f->is_train = token->kind == TOKEN_TRAIN;
  if (token->kind == '}')
    f->depth--;
  else if (follows_brace ? f->last.kind == '}' : gap.line_ends > 1)
    add_blank_line(f);
  else if (f->is_head && !gap.has_blank_line && !f->last_is_brace)
    insert_blank_line(f);
  PUSH(f->arena, f->lines, (Line){.indent = f->depth * INDENT});
}

static void continue_statement(Formatter *f, const Token *token) {
  Gap gap = take_comments(f, token->span.start, continuation_indent(f, TOKEN_NAME), false);
  if (token->kind == '{' ? last_line(f)->comment.source != NULL : gap.has_line_end)
    PUSH(f->arena, f->lines, (Line){.indent = continuation_indent(f, token->kind)});
}

static void add_token(Formatter *f, const Token *token) {
  int kind = token->kind;
  bool opens = opens_block(token), closes = kind == '}' && f->depth;
  (f->ends_statement || closes ? start_statement : continue_statement)(f, token);
  Line *line = last_line(f);
  PUSH(f->arena, line->words, (Word){token->span, line->words.count && needs_space(f, kind)});
  if (kind == '(' || kind == '[') PUSH(f->arena, f->brackets, (Bracket){kind, line->indent});
  f->brackets.count -= is_closer(kind);
  f->depth += opens;
  f->is_prefix = kind == '-' && !ends_operand(f->last.kind);
  f->ends_statement = opens;
  f->last_is_brace = opens || closes;
  f->before_last = f->last;
  f->last = *token;
}

// A last comma is kept only at the end of a line.
static bool is_idle_comma(const Token *token) {
  return token->kind == ',' && (is_closer(token[1].kind) || token[1].kind == '}') &&
         is_on_one_line(token, token + 1);
}

// The parser takes a line end after the comma between two outputs, but the head goes on.
static void join_outputs(TokenList *tokens) {
  int count = 0;
  bool is_in_block = false;
  EACH(token, *tokens) {
    if (token.kind == '{' || token.kind == '}') is_in_block = token.kind == '{';
    if (token.kind != TOKEN_LINE_END || is_in_block || !count || tokens->items[count - 1].kind != ',')
      tokens->items[count++] = token;
  }
  tokens->count = count;
}

// Text

static int count_columns(const Line *line) {
  int columns = line->indent;
  EACH(word, line->words) {
    columns += word.follows_space;
    for (int at = word.span.start; at < word.span.end; at++)
      columns += (word.span.source->text[at] & 0xC0) != 0x80;
  }
  return columns;
}

static bool has_trailing_comment(const Formatter *f, int line) {
  return line < f->lines.count && f->lines.items[line].words.count && f->lines.items[line].comment.source;
}

static void print_span(FILE *out, Span span) {
  fwrite(span.source->text + span.start, 1, (size_t)(span.end - span.start), out);
}

// The comments that end neighbouring lines start in one column.
static void print_lines(FILE *out, const void *context) {
  const Formatter *f = context;
  int column = 0;
  EACH(line, f->lines) {
    if (!has_trailing_comment(f, line_index)) column = 0;
    for (int next = column ? f->lines.count : line_index; has_trailing_comment(f, next); next++)
      if (count_columns(&f->lines.items[next]) > column) column = count_columns(&f->lines.items[next]);
    fprintf(out, "%*s", line.indent, "");
    EACH(word, line.words) {
      if (word.follows_space) fputc(' ', out);
      print_span(out, word.span);
    }
    if (column) fprintf(out, "%*s", column - count_columns(&line) + BEFORE_COMMENT, "");
    if (line.comment.source) print_span(out, line.comment);
    fputc('\n', out);
  }
}

static void print_tree(FILE *out, const void *file) { print_file(out, file); }

static bool means_the_same(Arena *arena, const File *file, const Source *formatted) {
  const File *again = parse(arena, formatted, &(Diagnostics){.arena = arena});
  return again && !strcmp(print_to_memory(arena, print_tree, file).bytes,
                          print_to_memory(arena, print_tree, again).bytes);
}

const Source *format_source(Arena *arena, const Source *source, Diagnostics *diagnostics) {
  TokenList tokens = {0};
  const File *file = parse_with_tokens(arena, source, &tokens, diagnostics);
  if (!file) return NULL;
  join_outputs(&tokens);
  Formatter f = {arena, source, .ends_statement = true};
  for (const Token *token = tokens.items; token->kind != TOKEN_END; token++) {
    if (token->kind == TOKEN_LINE_END || (token->kind == ',' && f.is_train && f.depth && !f.brackets.count))
      f.ends_statement = true;
    else if (!is_idle_comma(token))
      add_token(&f, token);
  }
  take_comments(&f, source->length, 0, true);
  Code text = print_to_memory(arena, print_lines, &f);
  const Source *formatted = source_new(arena, source->name, text.bytes, (int)text.length);
  if (means_the_same(arena, file, formatted)) return formatted;
  add_help(
      error_at(diagnostics, NOWHERE, "internal error: formatting would change what %s means", source->name),
      "this is a fault in seqc; please report it");
  return NULL;
}

// Completion. The text is first mended into what it is about to become, with a name at the cursor and its
// brackets closed, so that the parser and the elaborator can say what belongs there.
#include "elaborate/watch.h"
#include "lsp/cursor.h"
#include "lsp/symbols.h"
#include "lsp/workspace.h"
#include "seq/settings.h"

#include <ctype.h>

// What can be told of a place from brackets and line ends alone.
typedef struct {
  int word_start, word_end;
  bool is_prose; // within a comment or a string
  char before;   // the last byte of code before the word, or a line end
  int before_at;
  int statement_start;
  int brace; // the `{` that is open, or -1
  int bracket_count;
} Surroundings;

static bool is_word_byte(char byte) { return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80); }

// Where a comment or a string that starts here ends: at a line end, or at the closing quote.
static int skip_prose(const Source *source, int at) {
  const char *text = source->text;
  if (text[at] == '#') return at + (int)strcspn(text + at, "\n");
  return text[at] == '"' ? at + 1 + (int)strcspn(text + at + 1, "\"\n") : at;
}

static Surroundings look_around(const Source *source, int offset) {
  const char *text = source->text;
  Surroundings around = {offset, offset, .before = '\n', .brace = -1};
  while (around.word_start > 0 && is_word_byte(text[around.word_start - 1])) around.word_start--;
  while (is_word_byte(text[around.word_end])) around.word_end++;
  for (int at = 0; at < around.word_start; at++) {
    at = skip_prose(source, at);
    if (at >= around.word_start) return (Surroundings){.is_prose = true};
    char byte = text[at];
    if (byte == '{' || byte == '}')
      around = (Surroundings){around.word_start, around.word_end, .brace = byte == '{' ? at : -1};
    around.bracket_count +=
        (byte == '(' || byte == '[') - ((byte == ')' || byte == ']') && around.bracket_count);
    bool parts_outputs = around.before == ',' && around.brace < 0;
    bool goes_on =
        byte == '\n' && (around.bracket_count || parts_outputs || strchr("+-*/%@^<>=", around.before));
    if (strchr(" \t\r", byte) || goes_on) continue;
    if (around.before == '\n') around.statement_start = at;
    around.before = byte;
    around.before_at = at;
  }
  return around;
}

// What closes the brackets that the cursor's line opens, and its block, where the rest of the file does not.
static const char *missing_closers(Arena *arena, const Source *source, int line_start, int line_end) {
  LIST(char) open = {0};
  int brackets = 0, braces = 0;
  for (int at = 0; at < source->length; at++) {
    at = skip_prose(source, at);
    char byte = source->text[at];
    int change = (byte == '(' || byte == '[') - (byte == ')' || byte == ']');
    brackets += change;
    braces += (byte == '{') - (byte == '}');
    if (at < line_start || at >= line_end) continue;
    if (change > 0) PUSH(arena, open, byte == '(' ? ')' : ']');
    if (change < 0 && open.count) open.count--;
  }
  char *closers = arena_alloc(arena, (size_t)open.count + sizeof "\n}");
  int count = 0;
  for (; count < open.count && count < brackets; count++) closers[count] = open.items[open.count - 1 - count];
  if (braces > 0) memcpy(closers + count, "\n}", sizeof "\n}");
  return closers;
}

static const Source *mend(Arena *arena, const Source *source, Surroundings around) {
  const char *text = source->text, *rest = text + around.word_end;
  int rest_length = (int)strcspn(rest, "#\r\n"),
      line_start = locate((Span){source, around.word_start, 0}).line_start;
  const char *mended = arena_format(arena, "%.*s_%.*s%s%s", around.word_start, text, rest_length, rest,
                                    missing_closers(arena, source, line_start, around.word_end + rest_length),
                                    rest + rest_length);
  return source_new(arena, source->name, mended, (int)strlen(mended));
}

// Past any spaces.
static const char *word_before(Arena *arena, const char *text, int end) {
  while (end > 0 && isspace((unsigned char)text[end - 1])) end--;
  int start = end;
  while (start > 0 && is_word_byte(text[start - 1])) start--;
  return arena_format(arena, "%.*s", end - start, text + start);
}

static VisibleNames list_choices(Arena *arena, const char *setting_name) {
#define AS_TYPE(name, type, ...) SEQ_SETTING_##type,
  static const SeqSettingType types[] = {SEQ_SETTINGS(AS_TYPE)};
  VisibleNames settings = train_setting_symbols(), choices = {0};
  const VisibleName *setting = find_symbol(settings, setting_name, false);
  for (const char *const *name = setting ? seq_setting_choices(types[setting - settings.items]) : NULL;
       name && *name; name++)
    PUSH(arena, choices, (VisibleName){*name, SYMBOL_CONSTANT, .usage = *name});
  return choices;
}

// Of `crf` and the like, the other members are those of the one call within it.
static VisibleNames list_owned(Arena *arena, Program *program, Cursor cursor) {
  Findings findings = examine(arena, program, (Watched){.expr = cursor.expr});
  VisibleNames members = {0}, owned = findings.owner           ? list_members(arena, findings.owner)
                                      : findings.builtin_owner ? builtin_members(findings.builtin_owner)
                                                               : (VisibleNames){0};
  if (is_member_of_wrapper(cursor)) PUSH(arena, members, *wrapper_loss_symbol());
  EACH(member, owned) PUSH(arena, members, member);
  return members;
}

static VisibleNames list_outputs(Arena *arena, const Definition *model) {
  VisibleNames outputs = {0};
  EACH(output, model->outputs)
    PUSH(arena, outputs, (VisibleName){output.name.text, SYMBOL_VALUE, .span = output.name.span});
  return outputs;
}

// An equation starts with a keyword, or with the next value of a state.
static VisibleNames list_starts(Arena *arena, const Definition *definition) {
  VisibleNames starts = {0}, keywords = keyword_symbols(true);
  EACH(keyword, keywords) PUSH(arena, starts, keyword);
  for (int i = 0; definition && i < definition->equations.count; i++) {
    const Equation *equation = definition->equations.items[i];
    if (equation->kind == EQUATION_STATE)
      PUSH(arena, starts,
           (VisibleName){arena_format(arena, "%s'", equation->name.text), SYMBOL_STATE,
                         .span = equation->name.span});
  }
  return starts;
}

// For an equation that is still too unfinished to parse.
static const Definition *definition_before(const File *file, int offset) {
  const Definition *found = NULL;
  EACH(definition, file->definitions)
    if (definition->name.span.start < offset) found = definition;
  return found;
}

static VisibleNames list_candidates(Request request, Surroundings around) {
  Arena *arena = request.arena;
  bool is_in_block = around.brace >= 0, starts_statement = around.before == '\n' || around.before == '{';
  bool is_train = is_in_block && !strcmp(word_before(arena, request.source->text, around.brace), "train");
  if (is_train && !around.bracket_count && (starts_statement || around.before == ','))
    return train_setting_symbols();
  if (is_train && around.before == ':') {
    VisibleNames choices = list_choices(arena, word_before(arena, request.source->text, around.before_at));
    if (choices.count) return choices;
  }
  if (starts_statement && !is_in_block) return keyword_symbols(false);

  request.source = mend(arena, request.source, around);
  Program *program = load_request(&request, &(Diagnostics){.arena = arena});
  if (!program) return (VisibleNames){0};
  const File *file = program->main->file;
  Cursor cursor = find_cursor(file, around.word_start);
  const Definition *definition = cursor.definition || !is_in_block || is_train
                                     ? cursor.definition
                                     : definition_before(file, around.brace);
  if (starts_statement) return list_starts(arena, definition);
  const Expr *factors = cursor.equation ? cursor.equation->factors : NULL;
  if (factors && around.bracket_count == 1 && around.before_at >= factors->span.start &&
      around.word_start < factors->span.end && strchr("(,", around.before))
    return factor_symbols();
  if (cursor.expr && cursor.expr->kind == EXPR_MEMBER) return list_owned(arena, program, cursor);
  if (definition && definition->outputs.count > 1 &&
      !strcmp(word_before(arena, request.source->text, around.word_start), "return"))
    return list_outputs(arena, definition);
  if (cursor.is_declaration || (around.before == '.' && !cursor.expr)) return (VisibleNames){0};
  if (around.before == ':' && !is_in_block && around.bracket_count < 2) {
    const char *statement = request.source->text + around.statement_start;
    if (cursor.is_type || !cursor.expr)
      return type_symbols(definition ? definition->kind == DEFINITION_MODEL
                                     : !strncmp(statement, "model", strlen("model")));
  }
  return list_scope(arena, program, definition, cursor.equation);
}

json_t *answer_completion(const Request *request) {
  Arena *arena = request->arena;
  Surroundings around = look_around(request->source, request->offset);
  bool has_nul = strlen(request->source->text) < (size_t)request->source->length;
  VisibleNames symbols = around.is_prose || has_nul ? (VisibleNames){0} : list_candidates(*request, around);
  json_t *items = json_array();
  Map offered = {0};
  EACH(symbol, symbols) {
    if (map_find_name(&offered, symbol.name)) continue;
    map_put_name(arena, &offered, symbol.name, items);
    json_array_append_new(items, json_pack("{ss si ss ss* ss}", "label", symbol.name, "kind",
                                           (int)symbol.kind, "detail", usage_of(arena, &symbol),
                                           "documentation", comment_of(arena, &symbol), "sortText",
                                           arena_format(arena, "%07d", symbol_index)));
  }
  return items;
}

#include "lsp/symbols.h"

#include <string.h>

enum { LONGEST_USAGE = 400, MOST_COMMENT_LINES = 20 };

static VisibleName declared(Name name, SymbolKind kind, bool may_be_called) {
  return (VisibleName){name.text, kind, .span = name.span, .may_be_called = may_be_called};
}

VisibleNames list_members(Arena *arena, const Definition *definition) {
  VisibleNames symbols = {0};
  EACH(equation, definition->equations) {
    EquationKind kind = equation->kind;
    if (kind != EQUATION_NEXT && kind != EQUATION_RETURN && kind != EQUATION_LOSS)
      PUSH(arena, symbols,
           declared(equation->name, kind == EQUATION_STATE ? SYMBOL_STATE : SYMBOL_VALUE,
                    kind == EQUATION_SHARED));
  }
  EACH(equation, definition->equations)
    if (equation->kind == EQUATION_NEXT)
      PUSH(arena, symbols,
           declared((Name){arena_format(arena, "%s'", equation->name.text), equation->name.span},
                    SYMBOL_STATE, false));
  EACH(input, definition->inputs) PUSH(arena, symbols, declared(input.name, SYMBOL_VALUE, false));
  EACH(output, definition->outputs)
    if (output.name.text) PUSH(arena, symbols, declared(output.name, SYMBOL_VALUE, false));
  EACH(setting, definition->settings) PUSH(arena, symbols, declared(setting.name, SYMBOL_CONSTANT, true));
  return symbols;
}

static void add_file(Arena *arena, const File *file, VisibleNames *symbols) {
  EACH(constant, file->constants) {
    VisibleName symbol = declared(constant.name, SYMBOL_CONSTANT, constant.value->kind != EXPR_NUMBER);
    symbol.value = constant.value;
    PUSH(arena, *symbols, symbol);
  }
  EACH(definition, file->definitions) {
    VisibleName symbol = declared(
        definition->name, definition->kind == DEFINITION_FN ? SYMBOL_FUNCTION : SYMBOL_DEFINITION, true);
    symbol.definition = definition;
    if (definition->kind != DEFINITION_MODEL) PUSH(arena, *symbols, symbol);
  }
}

VisibleNames list_scope(Arena *arena, const Program *program, const Definition *definition,
                        const Equation *equation) {
  VisibleNames symbols = {0}, builtins = builtin_symbols(arena);
  VisibleNames members = definition ? list_members(arena, definition) : (VisibleNames){0};
  if (equation && equation->index.text)
    PUSH(arena, symbols, declared(equation->index, SYMBOL_CONSTANT, false));
  EACH(member, members) PUSH(arena, symbols, member);
  add_file(arena, program->main->file, &symbols);
  Map added = {0};
  EACH(import, program->main->imports) {
    void **mark = map_place(arena, &added, &import, sizeof import);
    if (!*mark) add_file(arena, import->file, &symbols);
    *mark = import;
  }
  add_file(arena, program->prelude->file, &symbols);
  EACH(builtin, builtins) PUSH(arena, symbols, builtin);
  return symbols;
}

const VisibleName *find_symbol(VisibleNames symbols, const char *name, bool is_called) {
  for (int i = 0; i < symbols.count; i++) {
    const VisibleName *symbol = &symbols.items[i];
    if (!strcmp(symbol->name, name) && (!is_called || symbol->may_be_called || symbol->usage)) return symbol;
  }
  return NULL;
}

// With spaces for line ends, and cut at a whole character.
static const char *one_line(Arena *arena, const char *start, size_t length) {
  if (length > LONGEST_USAGE)
    for (length = LONGEST_USAGE; (start[length] & 0xC0) == 0x80 && length > 0;) length--;
  while (length && strchr(" \t\r\n", start[length - 1])) length--;
  char *text = arena_format(arena, "%.*s", (int)length, start);
  for (char *end = text; (end = strpbrk(end, "\r\n"));) *end = ' ';
  return text;
}

const char *usage_of(Arena *arena, const VisibleName *symbol) {
  if (!symbol->span.source) return symbol->usage;
  const char *line = symbol->span.source->text + locate(symbol->span).line_start;
  line += strspn(line, " \t");
  size_t length = 0;
  while (length <= LONGEST_USAGE && line[length] && !strchr("{#\n", line[length])) length++;
  return one_line(arena, line, length);
}

// That above a definition is not about the inputs and settings on its line.
const char *comment_of(Arena *arena, const VisibleName *symbol) {
  const Source *source = symbol->span.source;
  if (!source) return symbol->about ? arena_format(arena, "# %s", symbol->about) : NULL;
  int start = locate(symbol->span).line_start;
  if (strcspn(source->text + start, "([") < (size_t)(symbol->span.start - start)) return NULL;
  const char *comment = NULL;
  for (int count = 0; count < MOST_COMMENT_LINES && start > 0 && source->text[start - 1] == '\n'; count++) {
    start = locate((Span){source, start - 1, start}).line_start;
    const char *line = source->text + start + strspn(source->text + start, " \t");
    if (*line != '#') break;
    line = one_line(arena, line, strcspn(line, "\n"));
    comment = comment ? arena_format(arena, "%s\n%s", line, comment) : line;
  }
  return comment;
}

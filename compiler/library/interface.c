#include "library/interface.h"

#include <ctype.h>
#include <string.h>

static const char *in_case(Arena *arena, const char *name, int (*convert)(int)) {
  char *converted = arena_format(arena, "%s", name);
  for (char *at = converted; *at; at++) *at = (char)convert((unsigned char)*at);
  return converted;
}

static bool is_c_name(const char *name) {
  const char *end = name;
  while (isalnum((unsigned char)*end) || *end == '_') end++;
  return isalpha((unsigned char)*name) && !*end;
}

static bool choose_names(Library *library) {
  Arena *arena = library->arena;
  const char *given = library->options->name;
  library->prefix = given ? given : in_case(arena, library->signature->name, tolower);
  library->macro_prefix = in_case(arena, library->prefix, toupper);
  Map uses = {0};
  EACH(port, library->signature->ports) {
    const char *name = is_c_name(port.name) ? port.name : arena_format(arena, "port%d", port_index + 1);
    while (map_find_name(&uses, in_case(arena, name, toupper)))
      name = arena_format(arena, "%s%d", name, port_index + 1);
    map_put_name(arena, &uses, in_case(arena, name, toupper), name);
    PUSH(arena, library->port_names, name);
  }
  if (is_c_name(library->prefix) && strncasecmp(library->prefix, "seq_", 4) != 0) return true;
  add_help(error_at(library->diagnostics, NOWHERE, "`%s` cannot start the names of a C library",
                    given ? given : library->signature->name),
           "give --name an ASCII letter, and then letters, digits and underscores; `seq_` is taken");
  return false;
}

// Why the ports cannot be taken a position at a time, or NULL.
static const char *find_unstreamed_port(const Library *library) {
  const SeqPort *output = output_port(library->signature);
  if (output->axis == NO_AXIS) return arena_format(library->arena, "`%s` is no sequence", output->name);
  EACH(port, library->signature->ports)
    if (port.axis != NO_AXIS && port.axis != output->axis)
      return arena_format(library->arena, "`%s` does not lie along `%s`", output->name, port.name);
  return NULL;
}

static bool is_signal_to_signal(const Library *library) {
  EACH(port, library->signature->ports)
    if (port.axis != NO_AXIS && port.kind != SEQ_PORT_SERIES) return false;
  return !find_unstreamed_port(library) && output_port(library->signature)->axis != output_index(library);
}

bool choose_interface(Library *library) {
  const Signature *signature = library->signature;
  const char *reason = find_unstreamed_port(library);
  bool may_stream = !reason && !signature->look_ahead_words && !signature->unbounded_past.span.source;
  Calls calls = library->options->calls;
  if (calls == CALLS_BY_MODEL)
    calls = is_signal_to_signal(library) ? CALLS_STREAM : may_stream ? CALLS_BOTH : CALLS_WHOLE;
  library->streams = calls != CALLS_WHOLE;
  library->predicts = calls != CALLS_STREAM;
  if (may_stream || !library->streams) return choose_names(library);
  if (!reason && !signature->look_ahead_words) {
    add_help(error_at(library->diagnostics, signature->unbounded_past,
                      "this `past` keeps every position, so the model cannot stream in fixed memory"),
             "`past(x, W)` keeps only the last W; --calls whole makes a library that takes a whole sequence");
    return false;
  }
  add_help(reason
               ? error_at(library->diagnostics, NOWHERE, "%s cannot stream, as %s", signature->name, reason)
               : error_at(library->diagnostics, signature->look_ahead,
                          "%s here looks ahead along `%s`, so the model cannot stream",
                          signature->look_ahead_words,
                          signature->ports.items[output_port(signature)->axis].name),
           "%s--calls whole makes a library that takes a whole sequence at once",
           reason ? ""
                  : "a stream may have states, and use `first`, `position`, `cumsum`, `past(x, W)` and "
                    "`shift` by 0 or more; ");
  return false;
}

void print_named(FILE *out, const Library *library, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_format_list(library->arena, format, arguments);
  va_end(arguments);
  for (; *text; text++)
    if (*text == '@' || *text == '$')
      fputs(*text == '@' ? library->prefix : library->macro_prefix, out);
    else
      fputc(*text, out);
}

const char *macro_name(const Library *library, int port) {
  return in_case(library->arena, library->port_names.items[port], toupper);
}

bool predicts_from_tokens(const Library *library) {
  for (int port = 0; port < output_index(library); port++)
    if (is_split_at_spaces(&library->signature->ports.items[port])) return library->predicts;
  return false;
}

static bool is_whole(EntryPoint call) { return call == CALL_PREDICT || call == CALL_PREDICT_TOKENS; }

static bool takes_text(EntryPoint call, const SeqPort *port) {
  return is_whole(call) && is_given_as_text(port) &&
         !(call == CALL_PREDICT_TOKENS && is_split_at_spaces(port));
}

bool takes_length(EntryPoint call, const SeqPort *port) {
  return is_whole(call) && !takes_text(call, port) && port->axis != NO_AXIS;
}

bool takes_port(const Library *library, EntryPoint call, int port) {
  const SeqPort *about = &library->signature->ports.items[port];
  if (port < output_index(library)) return is_whole(call) || (call == CALL_RESET) == (about->axis == NO_AXIS);
  return (call == CALL_STEP || call == CALL_PROCESS) && about->vocabulary >= 0 && library->reads_previous;
}

// The endings keep a port's name from being a keyword or a macro.
const char *parameter_name(const Library *library, EntryPoint call, int port) {
  const SeqPort *about = &library->signature->ports.items[port];
  if (port == output_index(library)) return "previous";
  const char *ending = about->vocabulary < 0                    ? "values"
                       : takes_text(call, about)                ? "text"
                       : is_whole(call) || call == CALL_PROCESS ? "tokens"
                                                                : "token";
  return arena_format(library->arena, "%s_%s", library->port_names.items[port], ending);
}

static void add_parameters(const Library *library, EntryPoint call, int port, Strings *parameters) {
  Arena *arena = library->arena;
  const SeqPort *about = &library->signature->ports.items[port];
  const char *type = about->vocabulary < 0                         ? "const float *"
                     : takes_text(call, about)                     ? "const char *"
                     : is_whole(call) && is_split_at_spaces(about) ? "const char *const *"
                     : is_whole(call) || call == CALL_PROCESS      ? "const int32_t *"
                                                                   : "int32_t ";
  PUSH(arena, *parameters, arena_format(arena, "%s%s", type, parameter_name(library, call, port)));
  if (takes_length(call, about))
    PUSH(arena, *parameters, arena_format(arena, "size_t %s_length", library->port_names.items[port]));
}

void print_prototype(FILE *out, const Library *library, EntryPoint call) {
  static const char *const names[] = {"void @_reset", "void @_step", "void @_process", "int @_predict",
                                      "int @_predict_tokens"};
  static const char *const ends[] = {NULL, "float *out", "float *out, size_t count",
                                     "const @_options *options, @_result *result",
                                     "const @_options *options, @_result *result"};
  Strings parameters = {0};
  if (!is_whole(call)) PUSH(library->arena, parameters, "void *state");
  for (int port = 0; port <= output_index(library); port++)
    if (takes_port(library, call, port)) add_parameters(library, call, port, &parameters);
  if (ends[call]) PUSH(library->arena, parameters, ends[call]);
  print_named(out, library, "%s(%s)", names[call], arena_join(library->arena, parameters, ", "));
}

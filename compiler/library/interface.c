#include "library/interface.h"

#include "passes/streamable.h"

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

static bool is_signal_to_signal(const Library *library, int axis) {
  EACH(port, library->signature->ports)
    if ((port.axis != NO_AXIS || is_output(library, port_index)) && port.kind != SEQ_PORT_SERIES)
      return false;
  return axis != NO_AXIS && !is_output(library, axis);
}

bool choose_interface(Library *library, const Graph *model) {
  Calls calls = library->options->calls;
  Streamability stream = calls == CALLS_WHOLE ? (Streamability){0} : examine_for_streaming(model);
  if (calls == CALLS_BY_MODEL)
    calls = is_signal_to_signal(library, stream.axis) ? CALLS_STREAM
            : stream.obstacle                         ? CALLS_WHOLE
                                                      : CALLS_BOTH;
  library->streams = calls != CALLS_WHOLE;
  library->predicts = calls != CALLS_STREAM;
  library->latency = stream.latency;
  if (!stream.obstacle || !library->streams) return choose_names(library);
  add_help(error_at(library->diagnostics, stream.origin, "%s", stream.obstacle),
           "%s%s--calls whole makes a library that takes a whole sequence at once",
           stream.help ? stream.help : "", stream.help ? "; " : "");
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

static bool is_whole(EntryPoint call) { return call >= CALL_PREDICT; }
static bool takes_split(EntryPoint call, const SeqPort *port) {
  return (call == CALL_PREDICT_TOKENS || call == CALL_PREDICT_TOKENS_BATCH) && is_split_at_spaces(port);
}
static bool takes_many(EntryPoint call) {
  return is_whole(call) || call == CALL_PROCESS || call == CALL_FEED;
}

EntryPoint feeding_call(const Library *library) {
  EACH(port, library->signature->ports)
    if (is_output(library, port_index) && !is_answered(&port)) return CALL_PROCESS;
  return CALL_FEED;
}

bool has_call(const Library *library, EntryPoint call) {
  if (!(is_whole(call) ? library->predicts : library->streams)) return false;
  if (call == CALL_RESET || call == CALL_PREDICT || call == CALL_PREDICT_BATCH) return true;
  EACH(port, library->signature->ports)
    if (is_output(library, port_index) ? call == CALL_ANSWER && is_answered(&port) : takes_split(call, &port))
      return true;
  return feeding_call(library) == (call == CALL_STEP ? CALL_PROCESS : call);
}

static bool takes_text(EntryPoint call, const SeqPort *port) {
  return is_whole(call) && is_given_as_text(port) && !takes_split(call, port);
}

bool takes_length(EntryPoint call, const SeqPort *port) {
  return is_whole(call) && !takes_text(call, port) && port->axis != NO_AXIS;
}

bool takes_port(const Library *library, EntryPoint call, int port) {
  const SeqPort *about = port_of(library, port);
  if (call == CALL_ANSWER || about->is_nested) return false;
  if (!is_output(library, port)) return is_whole(call) || (call == CALL_RESET) == (about->axis == NO_AXIS);
  return (call == CALL_STEP || call == CALL_PROCESS) && port == library->signature->lead &&
         about->vocabulary >= 0 && library->reads_previous;
}

bool gives_port(const Library *library, EntryPoint call, int port) {
  if (!is_output(library, port) || call == CALL_RESET) return false;
  const SeqPort *about = port_of(library, port);
  return is_whole(call) || (call == CALL_ANSWER ? is_answered(about) : about->axis != NO_AXIS);
}

// The endings keep a port's name from being a keyword or a macro.
const char *parameter_name(const Library *library, EntryPoint call, int port) {
  const SeqPort *about = port_of(library, port);
  if (is_output(library, port)) return "previous";
  const char *ending = about->vocabulary < 0     ? "values"
                       : takes_text(call, about) ? (is_batch(call) ? "texts" : "text")
                       : takes_many(call)        ? "tokens"
                                                 : "token";
  return arena_format(library->arena, "%s_%s", library->port_names.items[port], ending);
}

const char *length_name(const Library *library, EntryPoint call, int port) {
  return arena_format(library->arena, "%s_length%s", library->port_names.items[port],
                      is_batch(call) ? "s" : "");
}

const char *destination_name(const Library *library, EntryPoint call, int port) {
  if (!has_several_outputs(library)) return is_batch(call) ? "results" : is_whole(call) ? "result" : "out";
  return arena_format(library->arena, "%s_out", library->port_names.items[port]);
}

static void add_parameters(const Library *library, EntryPoint call, int port, Strings *parameters) {
  Arena *arena = library->arena;
  const SeqPort *about = &library->signature->ports.items[port];
  const char *type = about->vocabulary < 0                         ? "const float *"
                     : takes_text(call, about)                     ? "const char *"
                     : is_whole(call) && is_split_at_spaces(about) ? "const char *const *"
                     : takes_many(call)                            ? "const int32_t *"
                                                                   : "int32_t ";
  PUSH(arena, *parameters,
       arena_format(arena, "%s%s%s", type, is_batch(call) ? "const *" : "",
                    parameter_name(library, call, port)));
  if (takes_length(call, about))
    PUSH(arena, *parameters,
         arena_format(arena, "%s%s", is_batch(call) ? "const size_t *" : "size_t ",
                      length_name(library, call, port)));
}

static const char *declare_destination(const Library *library, EntryPoint call, int port) {
  const char *name = destination_name(library, call, port);
  if (is_whole(call)) return arena_format(library->arena, "@_result *%s", name);
  return port_of(library, port)->form == SEQ_FORM_CTC
             ? arena_format(library->arena, "int32_t *%s, size_t *%s_length", name, name)
             : arena_format(library->arena, "float *%s", name);
}

void print_prototype(FILE *out, const Library *library, EntryPoint call) {
  static const char *const names[] = {
      "void @_reset",         "void @_step",         "void @_process",
      "void @_feed",          "void @_answer",       "int @_predict",
      "int @_predict_tokens", "int @_predict_batch", "int @_predict_tokens_batch"};
  Arena *arena = library->arena;
  Strings parameters = {0};
  if (!is_whole(call)) PUSH(arena, parameters, "void *state");
  if (library->options->is_loadable && (is_whole(call) || call == CALL_RESET))
    PUSH(arena, parameters, "const void *weights");
  EACH(port, library->signature->ports)
    if (takes_port(library, call, port_index)) add_parameters(library, call, port_index, &parameters);
  if (is_batch(call)) PUSH(arena, parameters, "size_t count");
  if (is_whole(call))
    PUSH(arena, parameters, is_batch(call) ? "const @_request *request" : "const @_options *options");
  EACH(port, library->signature->ports)
    if (gives_port(library, call, port_index))
      PUSH(arena, parameters, declare_destination(library, call, port_index));
  if (call == CALL_PROCESS || call == CALL_FEED) PUSH(arena, parameters, "size_t count");
  print_named(out, library, "%s(%s)", names[call], arena_join(arena, parameters, ", "));
}

void declare_call(FILE *out, const Library *library, EntryPoint call) {
  print_prototype(out, library, call);
  fputs(";\n", out);
}

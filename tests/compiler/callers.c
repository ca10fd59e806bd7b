#include "compiler/callers.h"

#include "ir/flow.h"
#include "lower/stream.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *test_character(Arena *arena, int token) {
  return arena_format(arena, "%c%c", 0xC4 + (token / 64), 0x80 + (token % 64));
}

Ints characters_of_word(Arena *arena, int token) {
  Ints characters = {0};
  for (int at = 0; at <= token % 4; at++) PUSH(arena, characters, at ? 2 + ((token + at) % 5) : token);
  return characters;
}

const char *test_spelling(const Trial *trial, int port, int token) {
  bool is_spelt = false;
  EACH(other, trial->model->signature->ports) is_spelt |= other.is_nested && other.parent == port;
  Ints characters = characters_of_word(trial->arena, token);
  Strings spelling = {0};
  EACH(character, characters)
    if (is_spelt || !character_index) PUSH(trial->arena, spelling, test_character(trial->arena, character));
  return arena_join(trial->arena, spelling, "");
}

static int count_numbers(const SeqPort *port) {
  return port->width * (port->level_count ? port->level_count : 1);
}

int count_given(const Trial *trial, int port) {
  const SeqPort *about = &trial->model->signature->ports.items[port];
  return about->form == SEQ_FORM_CTC ? 2
         : about->vocabulary < 0     ? count_numbers(about)
                                     : trial->vocabulary_sizes[port];
}

typedef struct {
  FILE *out;
  const Trial *trial;
  const Signature *signature;
  bool in_javascript, loads;
  SeqExample example;
} Caller;

static bool reads_previous_token(const Caller *caller) {
  return lead_port(caller->signature)->vocabulary >= 0 && reads_previous(caller->trial->model);
}

// As p0, p1 and so on. The lead's is moved one position on, to serve as `previous`.
static void declare_arrays(const Caller *caller) {
  EACH(port, caller->signature->ports) {
    SeqField field = caller->example.fields[port_index];
    fprintf(caller->out, "%s p%d%s%s",
            caller->in_javascript ? "const"
            : port.vocabulary < 0 ? "static const float"
                                  : "static const int32_t",
            port_index, caller->in_javascript ? " = [" : "[] = {",
            port_index == caller->signature->lead ? "-7, " : "");
    for (int i = 0; i < field.length * port.width; i++)
      fprintf(caller->out, "%.9g, ", port.vocabulary < 0 ? field.numbers[i] : (float)field.tokens[i]);
    fputs(caller->in_javascript ? "];\n" : "0};\n", caller->out);
  }
}

static void print_text(const Caller *caller, int port) {
  SeqField field = caller->example.fields[port];
  fputc('"', caller->out);
  for (int at = 0; at < field.length; at++)
    fprintf(caller->out, "%s%s", at && caller->signature->ports.items[port].kind != SEQ_PORT_CHARS ? " " : "",
            test_spelling(caller->trial, port, field.tokens[at]));
  fputs("\", ", caller->out);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_OUTPUT(p, caller)                                                                               \
  for (int p = (caller)->signature->input_count; p < (caller)->signature->ports.count; p++)
// NOLINTEND(bugprone-macro-parentheses)

static const SeqPort *port_at(const Caller *caller, int port) {
  return &caller->signature->ports.items[port];
}

// Of what a method has returned as `got`.
static const char *javascript_field(const Caller *caller, int port) {
  return count_outputs(caller->signature) == 1
             ? "got"
             : arena_format(caller->trial->arena, "got.%s", port_at(caller, port)->name);
}

static void show_result(const Caller *caller, int p) {
  const SeqPort *port = port_at(caller, p);
  if (caller->in_javascript)
    fprintf(caller->out,
            "{ const result = %s, values = result.tokens ?? result.numbers;\n"
            "console.log([values.length / %d, ...values, result.score ?? ''].join(' ')); }\n",
            javascript_field(caller, p), count_numbers(port));
  else
    fprintf(caller->out,
            "result = got[%d];\nshow(result.length);\n"
            "for (size_t i = 0; i < result.length * %d; i++) show(result.%s[i]);\n%sm_release(&result);\n",
            p, count_numbers(port), port->vocabulary < 0 ? "numbers" : "tokens",
            port->vocabulary < 0 ? "" : "show(result.score);\n");
}

static void call_prediction(const Caller *caller) {
  FILE *out = caller->out;
  if (caller->in_javascript)
    fputs("const got = m.predict(", out);
  else
    fprintf(out, "m_result got[%d], result;\nif (m_predict(%s", caller->signature->ports.count,
            caller->loads ? "weights, " : "");
  for (int i = 0; i < caller->signature->input_count; i++) {
    const SeqPort *port = port_at(caller, i);
    if (port->is_nested) continue;
    if (port->vocabulary >= 0)
      print_text(caller, i);
    else if (caller->in_javascript || port->axis == NO_AXIS)
      fprintf(out, "p%d, ", i);
    else
      fprintf(out, "p%d, %d, ", i, caller->example.fields[i].length);
  }
  SeqOutputForm form = lead_port(caller->signature)->form;
  fprintf(out, caller->in_javascript ? "{maxLength: %d}" : "&(m_options){.max_length = %d}",
          form == SEQ_FORM_CRF || form == SEQ_FORM_CTC ? 0 : CALLER_MAX_LENGTH);
  EACH_OUTPUT(p, caller) if (!caller->in_javascript) fprintf(out, ", &got[%d]", p);
  fputs(caller->in_javascript ? ");\n" : ")) return 1;\n", out);
  EACH_OUTPUT(p, caller) show_result(caller, p);
}

typedef enum { TO_RESET, TO_STEP, TO_PROCESS } Purpose;

// For the `count` positions from `at`. Returns how many there are, each with a comma after it.
static int print_arguments(const Caller *caller, Purpose purpose) {
  int count = 0;
  EACH(port, caller->signature->ports) {
    if (port_index >= caller->signature->input_count &&
        (port_index != caller->signature->lead || !reads_previous_token(caller)))
      continue;
    if ((purpose == TO_RESET) != (port.axis == NO_AXIS)) continue;
    count++;
    if (port.vocabulary >= 0 && purpose != TO_PROCESS)
      fprintf(caller->out, "p%d[at], ", port_index);
    else if (caller->in_javascript)
      fprintf(caller->out, "p%d.slice(at * %d, (at + count) * %d), ", port_index, port.width, port.width);
    else
      fprintf(caller->out, "p%d + at * %d, ", port_index, port.width);
  }
  return count;
}

static int count_positions(const Caller *caller) {
  EACH(port, caller->signature->ports)
    if (!is_answered(&port)) return caller->example.fields[port_index].length;
  abort();
}

static bool has_output(const Caller *caller, bool answered) {
  EACH_OUTPUT(p, caller) if (is_answered(port_at(caller, p)) == answered) return true;
  return false;
}

// Each way to split the signal fills in o1, o2 and so on, and for `ctc` t1, t2. The first takes single steps,
// and asks for every answer. The second makes one call and asks only then. The third has calls of 0, 5, 10...
#define NEXT_COUNT "way == 0 ? 1 : way == 1 ? 999 : 5 * call++"

static void stream_in_javascript(const Caller *caller) {
  FILE *out = caller->out;
  int length = count_positions(caller);
  EACH_OUTPUT(p, caller) fprintf(out, "const o%d = [];\n", p);
  fputs("const runs = [0, 1, 2].map((way) => { let at = 0, count = 1, got;\nconst stream = m.stream(", out);
  print_arguments(caller, TO_RESET);
  fputs(");\n", out);
  EACH_OUTPUT(p, caller) fprintf(out, "const t%d = [];\n", p);
  fprintf(out,
          "for (let call = 0;; at += count) {\nif (%d && (way != 1 || at == %d)) { got = stream.answer();\n",
          has_output(caller, true), length);
  EACH_OUTPUT(p, caller)
  if (port_at(caller, p)->form == SEQ_FORM_CTC)
    fprintf(out, "o%d[at] = [t%d.length, %s[0] ?? -1];\n", p, p, javascript_field(caller, p));
  else if (port_at(caller, p)->axis == NO_AXIS)
    fprintf(out, "o%d[at] = [...%s];\n", p, javascript_field(caller, p));
  fprintf(out, "}\nif (at == %d) break;\ncount = Math.min(%d - at, " NEXT_COUNT ");\ngot = stream.%s(",
          length, length, has_output(caller, false) ? "process" : "feed");
  fputs(print_arguments(caller, TO_PROCESS) ? ");\n" : "count);\n", out);
  EACH_OUTPUT(p, caller)
  if (port_at(caller, p)->axis != NO_AXIS) fprintf(out, "t%d.push(...%s);\n", p, javascript_field(caller, p));
  fputs("}\nstream.free();\nreturn [", out);
  EACH_OUTPUT(p, caller) fprintf(out, "o%d, t%d, ", p, p);
  fputs("].flat(2).join(' '); });\n"
        "if (new Set(runs).size > 1) throw new Error('splits differ');\nconsole.log(runs[0]);\n",
        out);
}

static void print_destinations(const Caller *caller, bool answers) {
  Strings places = {0};
  Arena *arena = caller->trial->arena;
  EACH_OUTPUT(p, caller)
  if (port_at(caller, p)->form == SEQ_FORM_CTC)
    PUSH(arena, places,
         answers ? arena_format(arena, "&next%d, &k%d", p, p)
                 : arena_format(arena, "t%d[way] + n%d, &k%d", p, p, p));
  else if (is_answered(port_at(caller, p)) == answers)
    PUSH(arena, places, arena_format(arena, "o%d[way][at]", p));
  fputs(arena_join(arena, places, ", "), caller->out);
  if (!answers && places.count && !has_output(caller, false)) fputs(", ", caller->out);
}

static void answer_in_c(const Caller *caller) {
  FILE *out = caller->out;
  fprintf(out, "if (way != 1 || at == %d) { m_answer(state, ", count_positions(caller));
  print_destinations(caller, true);
  fputs(");\n", out);
  EACH_OUTPUT(p, caller)
  if (port_at(caller, p)->form == SEQ_FORM_CTC)
    fprintf(out, "o%d[way][at][0] = n%d;\no%d[way][at][1] = k%d ? next%d : -1;\n", p, p, p, p, p);
  fputs("}\n", out);
}

static void feed_in_c(const Caller *caller) {
  FILE *out = caller->out;
  bool has_step = has_output(caller, false);
  if (has_step) {
    fputs("if (way == 0) m_step(state, ", out);
    print_arguments(caller, TO_STEP);
    print_destinations(caller, false);
    fputs(");\nelse ", out);
  }
  fputs(has_step ? "m_process(state, " : "m_feed(state, ", out);
  print_arguments(caller, TO_PROCESS);
  print_destinations(caller, false);
  fputs(has_step ? ", count);\n" : "count);\n", out);
  EACH_OUTPUT(p, caller)
  if (port_at(caller, p)->form == SEQ_FORM_CTC) fprintf(out, "n%d += k%d;\n", p, p);
}

static void stream_in_c(const Caller *caller) {
  FILE *out = caller->out;
  int length = count_positions(caller);
  EACH_OUTPUT(p, caller)
  fprintf(out, "static float o%d[3][%d][%d];\nstatic int32_t t%d[3][%d], next%d;\nsize_t n%d, k%d;\n", p,
          length + 1, count_given(caller->trial, p), p, length + 1, p, p, p);
  fputs("for (int way = 0; way < 3; way++) { int at = 0, count = 0;\n", out);
  EACH_OUTPUT(p, caller) {
    fprintf(out, "n%d = 0;\n", p);
    if (is_answered(port_at(caller, p))) fprintf(out, "memmove(o%d[way], o%d[0], sizeof *o%d);\n", p, p, p);
  }
  fputs("memset(state, 0xff, sizeof state);\nRESET(", out);
  print_arguments(caller, TO_RESET);
  fputs("0);\nfor (int call = 0;; at += count) {\n", out);
  if (has_output(caller, true)) answer_in_c(caller);
  fprintf(out, "if (at == %d) break;\ncount = " NEXT_COUNT ";\nif (count > %d - at) count = %d - at;\n",
          length, length, length);
  feed_in_c(caller);
  fputs("}\n", out);
  EACH_OUTPUT(p, caller)
  fprintf(out, "if (DIFFERS(o%d) || DIFFERS(t%d)) return puts(\"splits differ\"), 1;\n", p, p);
  fputs("}\n", out);
  EACH_OUTPUT(p, caller)
  fprintf(out,
          "for (int at = 0; at < %d; at++) for (int i = 0; i < %d; i++) show(o%d[0][at][i]);\n"
          "for (size_t i = 0; i < n%d; i++) show(t%d[0][i]);\n",
          length + is_answered(port_at(caller, p)), count_given(caller->trial, p), p, p, p);
}

static void define_reset(const Caller *caller) {
  const char *names = "";
  EACH(port, caller->signature->ports)
    if (port.axis == NO_AXIS && port_index < caller->signature->input_count)
      names = arena_format(caller->trial->arena, "%s, a%d", names, port_index);
  fprintf(caller->out,
          "#define DIFFERS(runs) memcmp(runs[0], runs[way], sizeof *runs)\n"
          "#define RESET(%s%s end) m_reset(state%s%s)\nstatic _Alignas(64) char state[M_STATE_SIZE];\n",
          *names ? names + 1 : "", *names ? "," : "", caller->loads ? ", weights" : "", names);
}

// In the byte order of their paths, as `load` takes them.
static void define_numbers(const Caller *caller) {
  fputs("static _Alignas(64) char weights[M_WEIGHTS_SIZE];\nstatic const float numbers[] = {", caller->out);
  for (int rank = 0; rank < caller->signature->weights.count; rank++)
    EACH(weight, caller->signature->weights) {
      int earlier = 0;
      EACH(other, caller->signature->weights) earlier += strcmp(other.path, weight.path) < 0;
      for (int i = 0; earlier == rank && i < trial_weight_length(caller->trial, weight_index); i++)
        fprintf(caller->out, "%a, ", caller->trial->weights[weight_index][i]);
    }
  fputs("};\n", caller->out);
}

void write_caller(const Trial *trial, bool in_javascript, bool streams, bool loads) {
  Caller caller = {fopen(in_javascript ? "caller.mjs" : "caller.c", "w"), trial, trial->model->signature,
                   .in_javascript = in_javascript, .loads = loads};
  if (!caller.out) abort();
  if (in_javascript) {
    fputs("import load from './m.mjs';\nconst m = await load();\n", caller.out);
  } else {
    fputs("#include \"caller.h\"\n#include \"libm_.h\"\n", caller.out);
    if (loads) define_numbers(&caller);
    if (streams) define_reset(&caller);
    fputs("int main(void) {\n", caller.out);
    if (loads)
      fputs("if (m_load(weights, numbers, sizeof numbers / sizeof *numbers)) return 1;\n", caller.out);
  }
  EACH(example, trial->examples) {
    caller.example = example;
    fputs("{\n", caller.out);
    declare_arrays(&caller);
    (!streams ? call_prediction : in_javascript ? stream_in_javascript : stream_in_c)(&caller);
    fputs("}\n", caller.out);
  }
  fputs(in_javascript ? "" : "return 0;\n}\n", caller.out);
  cr_assert_eq(fclose(caller.out), 0);
}

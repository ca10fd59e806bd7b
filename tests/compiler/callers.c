#include "compiler/callers.h"

#include "ir/flow.h"

#include <criterion/criterion.h>

const char *test_spelling(Arena *arena, int token) {
  return arena_format(arena, "%c%c", 0xC4 + (token / 64), 0x80 + (token % 64));
}

typedef struct {
  FILE *out;
  const Trial *trial;
  const Signature *signature;
  bool in_javascript;
  SeqExample example;
} Caller;

static bool reads_previous_token(const Caller *caller) {
  return output_port(caller->signature)->vocabulary >= 0 && reads_previous(caller->trial->model);
}

// As p0, p1 and so on. The output's is moved one position on, to serve as `previous`.
static void declare_arrays(const Caller *caller) {
  EACH(port, caller->signature->ports) {
    SeqField field = caller->example.fields[port_index];
    fprintf(caller->out, "const %s p%d%s%s",
            caller->in_javascript ? ""
            : port.vocabulary < 0 ? "float"
                                  : "int32_t",
            port_index, caller->in_javascript ? " = [" : "[] = {",
            port_index == caller->signature->ports.count - 1 ? "-7, " : "");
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
            test_spelling(caller->trial->arena, field.tokens[at]));
  fputs("\", ", caller->out);
}

static void call_prediction(const Caller *caller) {
  FILE *out = caller->out;
  const SeqPort *output = output_port(caller->signature);
  fputs(caller->in_javascript ? "const result = m.predict(" : "m_result result;\nif (m_predict(", out);
  for (int i = 0; i < caller->signature->ports.count - 1; i++) {
    const SeqPort *port = &caller->signature->ports.items[i];
    if (port->vocabulary >= 0)
      print_text(caller, i);
    else if (caller->in_javascript || port->axis == NO_AXIS)
      fprintf(out, "p%d, ", i);
    else
      fprintf(out, "p%d, %d, ", i, caller->example.fields[i].length);
  }
  if (caller->in_javascript)
    fprintf(out,
            "{maxLength: %d});\nconst values = result.tokens ?? result.numbers;\n"
            "console.log([values.length / %d, ...values, result.score ?? ''].join(' '));\n",
            CALLER_MAX_LENGTH, output->width);
  else
    fprintf(out,
            "&(m_options){.max_length = %d}, &result)) return 1;\nshow(result.length);\n"
            "for (size_t i = 0; i < result.length * %d; i++) show(result.%s[i]);\n%sm_release(&result);\n",
            CALLER_MAX_LENGTH, output->width, output->vocabulary < 0 ? "numbers" : "tokens",
            output->vocabulary < 0 ? "" : "show(result.score);\n");
}

typedef enum { TO_RESET, TO_STEP, TO_PROCESS } Purpose;

// For the `count` positions from `at`. Returns how many there are, each with a comma after it.
static int print_arguments(const Caller *caller, Purpose purpose) {
  int count = 0;
  EACH(port, caller->signature->ports) {
    if (port_index == caller->signature->ports.count - 1 && !reads_previous_token(caller)) continue;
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

// In one call, in single steps, and in calls of 0, 5, 10 and so on.
static void call_stream(const Caller *caller) {
  FILE *out = caller->out;
  int port = caller->signature->ports.count - 1, length = caller->example.fields[port].length;
  int width = caller->trial->vocabulary_sizes[port] ? caller->trial->vocabulary_sizes[port]
                                                    : output_port(caller->signature)->width;
  if (caller->in_javascript) {
    fputs("const runs = [0, 1, 2].map((way) => { let at = 0, count = 1; const all = [], stream = m.stream(",
          out);
    print_arguments(caller, TO_RESET);
    fprintf(out,
            ");\nfor (let call = 0; at < %d; at += count) { count = Math.min(%d - at, [999, 1, 5 * "
            "call++][way]);\n"
            "all.push(...stream.process(",
            length, length);
    fprintf(out, "%s)); }\nstream.free(); return all.join(' '); });\n",
            print_arguments(caller, TO_PROCESS) ? "" : "count");
    fputs("if (new Set(runs).size > 1) throw new Error('splits differ');\nconsole.log(runs[0]);\n", out);
    return;
  }
  fprintf(out,
          "static float out[3][%d + 1];\nfor (int way = 0; way < 3; way++) { int at = 0, count = 0;\n"
          "memset(state, 0xff, sizeof state);\nRESET(",
          length * width);
  print_arguments(caller, TO_RESET);
  fprintf(out,
          "0);\nfor (int call = 0; at < %d; at += count) { count = (int[]){999, 1, 5 * call++}[way];\n"
          "if (count > %d - at) count = %d - at;\nif (way == 1) m_step(state, ",
          length, length, length);
  print_arguments(caller, TO_STEP);
  fprintf(out, "out[way] + at * %d);\nelse m_process(state, ", width);
  print_arguments(caller, TO_PROCESS);
  fprintf(out,
          "out[way] + at * %d, count); }\nif (memcmp(out[0], out[way], sizeof *out)) return puts(\"splits "
          "differ\"); }\n"
          "for (int i = 0; i < %d; i++) show(out[0][i]);\n",
          width, length * width);
}

static void define_reset(const Caller *caller) {
  const char *names = "";
  EACH(port, caller->signature->ports)
    if (port.axis == NO_AXIS) names = arena_format(caller->trial->arena, "%s, a%d", names, port_index);
  fprintf(caller->out,
          "#define RESET(%s%s end) m_reset(state%s)\nstatic _Alignas(64) char state[M_STATE_SIZE];\n",
          *names ? names + 1 : "", *names ? "," : "", names);
}

void write_caller(const Trial *trial, bool in_javascript, bool streams) {
  Caller caller = {fopen(in_javascript ? "caller.mjs" : "caller.c", "w"), trial, trial->model->signature,
                   .in_javascript = in_javascript};
  if (!caller.out) abort();
  if (in_javascript) {
    fputs("import load from './m.mjs';\nconst m = await load();\n", caller.out);
  } else {
    fputs("#include \"libm_.h\"\n#include <stdio.h>\n#include <string.h>\nstatic void show(double x) { "
          "printf(\"%.9g\\n\", x); }\n",
          caller.out);
    if (streams) define_reset(&caller);
    fputs("int main(void) {\n", caller.out);
  }
  EACH(example, trial->examples) {
    caller.example = example;
    fputs("{\n", caller.out);
    declare_arrays(&caller);
    (streams ? call_stream : call_prediction)(&caller);
    fputs("}\n", caller.out);
  }
  fputs(in_javascript ? "" : "}\n", caller.out);
  cr_assert_eq(fclose(caller.out), 0);
}

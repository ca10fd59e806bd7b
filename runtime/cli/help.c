// Writes help from the tables of commands and flags, with this model's own ports and defaults.
#include "cli/help.h"

enum { FLAG_COLUMNS = 24 };

static void print_port(FILE *stream, const SeqModel *model, int32_t index) {
  const SeqPort *port = &model->ports[index];
  fprintf(stream, "%s: ", port->name);
  if (port->kind != SEQ_PORT_VECTOR) fputs(seq_port_kind_name(port->kind), stream);
  if (port->vocabulary < 0) fprintf(stream, "[%d]", port->width);
  if (port->kind == SEQ_PORT_PIECES) fprintf(stream, "[%d]", port->max_size);
  if (port->axis >= 0 && port->axis != index) fprintf(stream, " along %s", model->ports[port->axis].name);
}

static void print_signature(FILE *stream, const SeqModel *model) {
  fprintf(stream, "model %s(", model->name);
  for (int32_t port = 0; port < seq_output_port(model); port++) {
    if (port > 0) fputs(", ", stream);
    print_port(stream, model, port);
  }
  fputs(") -> ", stream);
  print_port(stream, model, seq_output_port(model));
}

void print_overview(FILE *stream, const Options *options, const Command *const *commands) {
  const char *program = options->program;
  print_signature(stream, options->model);
  fprintf(stream, "\n\nUsage: %s COMMAND [FLAG ...]\n\nCommands:\n", program);
  for (const Command *const *command = commands; *command; command++)
    fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
  fprintf(stream, "\nExample:\n  %s train %s\n  %s predict %s\n", program, train_command.example, program,
          predict_command.example);
  fprintf(stream,
          "\n`%s COMMAND --help` lists a command's flags. --version gives the version, and --licences\nthe "
          "notices of the works that this program holds.\n",
          program);
}

static const char *placeholder(ValueType type) {
  switch (type) {
  case VALUE_COUNT:
  case VALUE_WHOLE: return "N";
  case VALUE_SHARE:
  case VALUE_AMOUNT: return "X";
  case VALUE_OPTIMIZER:
  case VALUE_SCHEDULE:
  case VALUE_METRIC:
  case VALUE_INITIALISER:
  case VALUE_ENCODING:
  case VALUE_SEPARATOR:
  case VALUE_DECIMAL:
  case VALUE_DATES:
  case VALUE_ROWS:
  case VALUE_QUOTES:
  case VALUE_FORMAT: return "NAME";
  case VALUE_LINES: return "N[-M]";
  case VALUE_FILES:
  case VALUE_DATA:
  case VALUE_FILE: return "FILE";
  case VALUE_PATHS:
  case VALUE_PATH: return "PATH";
  case VALUE_TEXT: return "TEXT";
  case VALUE_SWITCH: break;
  }
  return "";
}

void print_command_help(const Options *options, const Command *command) {
  printf("Usage: %s %s %s%s[FLAG ...]\n\n%s\n\nFlags:\n", options->program, command->name, command->usage,
         *command->usage ? " " : "", command->details);
  for (const Flag *flag = command->flags; flag->name; flag++) {
    int width = printf("  --%s %s", flag_name(flag->name).text, placeholder(flag->type));
    printf("%*s%s", FLAG_COLUMNS - width, "", flag->help);
    const Value *value = options_value(options, flag);
    if (value->origin)
      printf(value->origin == BY_PROGRAM ? " (this program: %s)" : " (default: %s)", value->text);
    putchar('\n');
  }
  printf("\nExample:\n  %s %s %s\n", options->program, command->name, command->example);
}

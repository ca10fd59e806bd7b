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

void print_command_help(const Options *options, const Command *command) {
  printf("Usage: %s %s %s%s[FLAG ...]\n\n%s\n\nFlags:\n", options->program, command->name, command->usage,
         *command->usage ? " " : "", command->details);
  for (const SeqFlag *flag = command->flags; flag->name; flag++) {
    seq_print_flag(stdout, flag, FLAG_COLUMNS);
    const OptionValue *value = options_value(options, flag);
    if (value->origin)
      printf(value->origin == BY_PROGRAM ? " (this program: %s)" : " (default: %s)", value->text);
    putchar('\n');
  }
  printf("\nExample:\n  %s %s %s\n", options->program, command->name, command->example);
}

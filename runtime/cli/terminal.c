#include "cli/terminal.h"

#include "cli/leftover.h"
#include "cli/print.h"
#include "cli/train.h"

#include <sys/ioctl.h>
#include <unistd.h>

static void say(Host *host, SeqText line) {
  (void)host;
  fprintf(stderr, "%.*s\n", (int)line.length, line.start);
}

static void warn(Host *host, const SeqError *doubt) {
  (void)host;
  print_to_terminal(doubt, "warning", YELLOW);
}

static int count_bar_columns(Host *host) {
  (void)host;
  struct winsize size;
  if (!is_terminal(stderr)) return 0;
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void draw_bar(Host *host, const Bar *bar) {
  (void)host;
  fprintf(stderr, "\r%s\033[K", bar ? bar->line : "");
}

Host terminal_host(void) {
  return (Host){.results = stdout,
                .say = say,
                .warn = warn,
                .count_bar_columns = count_bar_columns,
                .draw_bar = draw_bar,
                .remove_when_stopped = remove_when_stopped,
                .run_trainer = run_until_signalled};
}

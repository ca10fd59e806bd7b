// Writes the page as one file: each tag that names another file gives way to that file's text.
#include "report/report.h"
#include "seq/embedded.h"

#include <stdlib.h>

EMBED_FILE(report_html, PAGE_FOLDER "/report.html");
EMBED_FILE(report_css, PAGE_FOLDER "/report.css");
EMBED_FILE(drawing_js, PAGE_FOLDER "/drawing.js");
EMBED_FILE(figure_js, PAGE_FOLDER "/figure.js");
EMBED_FILE(charts_js, PAGE_FOLDER "/charts.js");
EMBED_FILE(lines_js, PAGE_FOLDER "/lines.js");
EMBED_FILE(maps_js, PAGE_FOLDER "/maps.js");
EMBED_FILE(layout_js, PAGE_FOLDER "/layout.js");
EMBED_FILE(choice_js, PAGE_FOLDER "/choice.js");
EMBED_FILE(fields_js, PAGE_FOLDER "/fields.js");
EMBED_FILE(prediction_js, PAGE_FOLDER "/prediction.js");
EMBED_FILE(inside_js, PAGE_FOLDER "/inside.js");
EMBED_FILE(classes_js, PAGE_FOLDER "/classes.js");
EMBED_FILE(model_js, PAGE_FOLDER "/model.js");
EMBED_FILE(main_js, PAGE_FOLDER "/main.js");

#define SCRIPT(file, text) {"<script src=\"" file "\"></script>", "<script>\n", text, "</script>"}

// In the page's order. The one without a text takes the data.
static const struct {
  const char *tag, *before, *text, *after;
} inclusions[] = {
    {"<link rel=\"stylesheet\" href=\"report.css\">", "<style>\n", report_css, "</style>"},
    {"<script id=\"data\" type=\"application/json\"></script>",
     "<script id=\"data\" type=\"application/json\">", NULL, "</script>"},
    SCRIPT("drawing.js", drawing_js),
    SCRIPT("figure.js", figure_js),
    SCRIPT("charts.js", charts_js),
    SCRIPT("lines.js", lines_js),
    SCRIPT("maps.js", maps_js),
    SCRIPT("layout.js", layout_js),
    SCRIPT("choice.js", choice_js),
    SCRIPT("fields.js", fields_js),
    SCRIPT("prediction.js", prediction_js),
    SCRIPT("inside.js", inside_js),
    SCRIPT("classes.js", classes_js),
    SCRIPT("model.js", model_js),
    SCRIPT("main.js", main_js),
};

// In JSON a `<` can only be within a string. Without one, no text can end the script or open a comment in it.
static bool print_data(FILE *stream, const json_t *report, int digits) {
  char *text = json_dumps(report, JSON_COMPACT | (size_t)JSON_REAL_PRECISION(digits));
  for (const char *at = text; at && *at; at++) {
    if (*at == '<')
      fputs("\\u003c", stream);
    else
      putc_unlocked(*at, stream);
  }
  bool ok = text;
  free(text);
  return ok;
}

bool seq_print_report_data(FILE *stream, const json_t *report) {
  bool ok = print_data(stream, report, 9);
  fputc('\n', stream);
  return ok;
}

bool seq_print_report_page(FILE *stream, const json_t *report) {
  const char *rest = report_html;
  for (size_t i = 0; i < sizeof inclusions / sizeof *inclusions; i++) {
    const char *tag = strstr(rest, inclusions[i].tag);
    fprintf(stream, "%.*s%s%s", (int)(tag - rest), rest, inclusions[i].before,
            inclusions[i].text ? inclusions[i].text : "");
    if (!inclusions[i].text && !print_data(stream, report, 7)) return false;
    fputs(inclusions[i].after, stream);
    rest = tag + strlen(inclusions[i].tag);
  }
  fputs(rest, stream);
  return true;
}

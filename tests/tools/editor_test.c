// `seqc lsp` with Neovim for a client, and on its own; and the TextMate grammar.
#include "tools/common.h"

TOOL_SUITE(editor);

Test(editor, neovim_edits_a_program_with_the_manuals_set_up) {
  require_tools("nvim --clean --headless -c \"if has('nvim-0.11') | quit | else | cquit | endif\"");
  shell_ok("sed -n '/^```lua/,/^```$/{/```/d; s|/path/to/seq|" SOURCE_DIR "|p; /lsp/p}' '" SOURCE_DIR
           "/docs/editors.md' >init.lua");
  Outcome outcome = shell(
      "HOME=$PWD XDG_CONFIG_HOME= XDG_DATA_HOME= XDG_STATE_HOME= nvim --headless -n -u init.lua -l " TOOLS
      "/editing.lua '" SOURCE_DIR "'");
  cr_expect_eq(outcome.status, 0, "%s", outcome.err);
  EXPECT_PART(outcome.err, "done");
}

// What the server answers to the messages, a line each.
static Outcome converse(const char *messages) {
  write_file("messages", messages);
  return shell("LC_ALL=C awk '{ printf \"Content-Length: %%d\\r\\n\\r\\n%%s\", length, $0 }' messages | seqc "
               "lsp >answers;"
               "status=$?; tr -d '\\r' <answers | sed 's/Content-Length.*//; /^$/d'; exit $status");
}

#define INITIALISE "{\"id\":1,\"method\":\"initialize\",\"params\":{}}\n"

Test(editor, the_server_keeps_to_the_protocol_whatever_it_is_sent) {
  Outcome outcome = converse("{\"id\":0,\"method\":\"shutdown\"}\n" INITIALISE "{not json\n"
                             "{\"id\":\"a\",\"method\":\"textDocument/rename\"}\n"
                             "{\"method\":\"textDocument/didOpen\",\"params\":7}\n"
                             "{\"id\":3,\"method\":\"textDocument/hover\"}\n"
                             "{\"id\":4,\"method\":\"shutdown\"}\n{\"method\":\"exit\"}\n");
  cr_expect_eq(outcome.status, 0);
  static const char *const parts[] = {"-32002",
                                      "\"hoverProvider\":true",
                                      "-32700",
                                      "no such method\"},\"id\":\"a\"",
                                      "{\"result\":null,\"id\":3",
                                      "{\"result\":null,\"id\":4"};
  for (int i = 0; i < COUNT_OF(parts); i++) EXPECT_PART(outcome.out, parts[i]);
  cr_expect_eq(converse(INITIALISE "{\"method\":\"exit\"}\n").status, 1);
  cr_expect_eq(converse(INITIALISE).status, 1);
}

Test(editor, the_server_takes_every_spelling_of_a_file_and_of_a_line_end) {
  shell_ok("mkdir 'a b' && echo 'fn twice(x) = 2 * x' >'a b/twice.seq'");
  static const char *const starts[] = {"file:", "file://", "file://localhost", "FILE://"};
  for (int i = 0; i < COUNT_OF(starts); i++) {
    const char *document =
        shell_ok("printf '\"textDocument\":{\"uri\":\"%s%%s/a%%%%20b/m.seq\"' \"$PWD\"", starts[i]);
    char messages[2048];
    snprintf(messages, sizeof messages,
             INITIALISE "{\"method\":\"textDocument/didOpen\",\"params\":{%s,\"text\":"
                        "\"# A note\\rimport \\\"twice.seq\\\"\\r\\nfn four(x) = twice(twice(x))\\rfn "
                        "eight(x) = twice(four(x))\\r\"}}}\n"
                        "{\"id\":2,\"method\":\"textDocument/"
                        "definition\",\"params\":{%s},\"position\":{\"line\":3,\"character\":15}}}\n"
                        "{\"id\":3,\"method\":\"textDocument/"
                        "definition\",\"params\":{%s},\"position\":{\"line\":3,\"character\":21}}}\n",
             document, document, document);
    const char *answers = converse(messages).out;
    EXPECT_PART(answers, "/a%20b/twice.seq\",\"range\":{\"start\":{\"line\":0,\"character\":3}");
    EXPECT_PART(answers, "/a%20b/m.seq\",\"range\":{\"start\":{\"line\":2,\"character\":3}");
  }
}

// Each question is asked at the end of every prefix of a program, and there again with the rest in place.
Test(editor, the_server_answers_at_every_keystroke) {
  write_file(
      "type.awk",
      "function say(method, params, id) { print \"{\" (id ? \"\\\"id\\\":\" id \",\" : \"\") "
      "\"\\\"method\\\":\\\"textDocument/\" method "
      "\"\\\",\\\"params\\\":{\\\"textDocument\\\":{\\\"uri\\\":\\\"untitled:1\\\"\" params \"}}\" }\n"
      "function ask(text, row, column) { say(\"didOpen\", \",\\\"text\\\":\\\"\" text \"\\\"}\")\n"
      "  place = \"},\\\"position\\\":{\\\"line\\\":\" row \",\\\"character\\\":\" column \"}\"\n"
      "  say(\"hover\", place, 2); say(\"definition\", place, 2); say(\"completion\", place, 2); "
      "say(\"formatting\", place, 2) }\n"
      "!/^#/ { lines[count++] = $0; whole = whole $0 \"\\\\n\" }\n"
      "END { for (row = 0; row < count; typed = typed lines[row++] \"\\\\n\")\n"
      "  for (column = 0; column <= length(lines[row]); column++) {\n"
      "    ask(typed substr(lines[row], 1, column), row + 0, column); ask(whole, row + 0, column) } }\n");
  const char *questions = shell_ok("printf '%%s' '" INITIALISE "'; awk -f type.awk '" SOURCE_DIR
                                   "/tests/runtime/programs/reverse.seq';"
                                   "echo '{\"id\":3,\"method\":\"shutdown\"}'");
  Outcome outcome = converse(questions);
  cr_expect_eq(outcome.status, 0, "%s", outcome.err);
  cr_expect_gt(NUMBER("grep -c '\"id\":2' messages"), 3000);
  cr_expect_eq(NUMBER("grep -c '^{\"result\".*\"id\":2' answers"), NUMBER("grep -c '\"id\":2' messages"));
}

Test(editor, the_grammar_colours_a_keyword_only_where_it_is_one) {
  require_tools("node -e \"require('vscode-textmate'); require('vscode-oniguruma')\"");
  write_file("a.seq", "extern scorer Tuned[A](query, key) from \"a#.c\" { # note\n"
                      "model M(in: words) -> state: labels along in {\n"
                      "  let gate[k in 1..2] = Stack[GRU[8], 2](state) * -1e-3\n"
                      "  loss' = if σ2 or inf then loss else cell\n"
                      "  return(x)\n"
                      "model N(s: chars within t) -> a: label,\n"
                      "  loss b = a.loss\n");
  EXPECT_TEXT(shell_ok("node " TOOLS "/colour.cjs <a.seq"),
              "extern:storage scorer:storage Tuned:entity A:variable query:variable key:variable "
              "from:keyword \"a#.c\":string # note:comment\n"
              "model:storage M:entity in:variable words:support ->:keyword state:variable labels:support "
              "along:keyword in:variable\n"
              "let:storage gate:variable k:variable in:keyword 1:constant ..:keyword 2:constant =:keyword "
              "Stack:entity GRU:variable "
              "8:constant 2:constant state:variable *:keyword -:keyword 1e-3:constant\n"
              "loss':variable =:keyword if:keyword σ2:variable or:keyword inf:constant then:keyword "
              "loss:variable else:keyword cell:variable\n"
              "return:keyword x:variable\n"
              "model:storage N:entity s:variable chars:support within:keyword t:variable ->:keyword "
              "a:variable label:support\n"
              "loss:keyword b:variable =:keyword a:variable loss:variable\n");
}

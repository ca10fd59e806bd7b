// `--licences`, held against what the linker takes in.
#include "libraries/common.h"

LIBRARY_SUITE(licences);

// Has the compiler write the linker's map as `map`.
static void keep_map_of(const char *compiler) {
  shell_ok("mkdir -p bin && printf '#!/bin/sh\\nexec %%s \"$@\" -Wl,-Map=%%s/map\\n' \"$(command -v %s)\" "
           "\"$PWD\" "
           ">bin/%s && chmod +x bin/%s",
           compiler, compiler, compiler);
  setenv("PATH", shell_ok("printf %%s \"$PWD/bin:$PATH\""), 1);
}

// Those that gave a member, but for the sanitisers', the toolchain's and Seq's own.
static const char *linked_archives(void) {
  return shell_ok(
      "grep -oE '[-+._a-z0-9]+\\.a\\(' map | grep -vE 'san|_nonshared|libgcc|clang_rt|^runtime' | "
      "tr -d '(' | sort -u | xargs");
}

static bool has_text(const char *notices, const char *name) {
  return strstr(notices, shell_ok("cat '" SOURCE_DIR "/%s'", name));
}

#define EXPECT_NOTICE(notices, name) cr_expect(has_text(notices, name), "lacks " name)
#define EXPECT_NO_NOTICE(notices, name) cr_expect_not(has_text(notices, name), "has " name)

Test(licences, an_executable_has_those_of_what_it_is_linked_with) {
  keep_map_of("cc");
  const char *notices = shell_ok("seqc build line.seq -O0 && ./line --licences");
  EXPECT_TEXT(linked_archives(), "libjansson.a libutf8proc.a libz.a\n");
  EXPECT_NOTICE(notices, "LICENSE");
  EXPECT_NOTICE(notices, "licences/jansson.txt");
  EXPECT_NOTICE(notices, "licences/utf8proc.txt");
  EXPECT_NOTICE(notices, "licences/zlib.txt");
  EXPECT_NO_NOTICE(notices, "licences/sentencepiece.txt");
  EXPECT_TEXT(shell_ok("./line --licenses"), notices);
  EXPECT_TEXT(shell_ok("rm line && seqc build line.seq --licenses && ! test -e line"), notices);
}

Test(licences, pieces_add_sentencepiece) {
  require_tools("pkg-config --exists sentencepiece");
  keep_map_of("cc");
  const char *notices = shell_ok("seqc run subwords.seq -O0 --licences");
  EXPECT_TEXT(linked_archives(), "libjansson.a libutf8proc.a libz.a\n");
  EXPECT_NOTICE(notices, "licences/sentencepiece.txt");
  EXPECT_NOTICE(notices, "licences/apache-2.0.txt");
  EXPECT_TEXT(shell_ok("seqc build subwords.seq --mpi --licences"), notices);
}

Test(licences, a_wasm_has_wasi_libc_and_the_file_beside_it_says_so) {
  require_tools(HAS_WASM);
  keep_map_of("clang-19");
  const char *notices = shell_ok("seqc build tag.seq --emit wasm --licences && ! test -e tag.wasm");
  shell_ok("seqc build tag.seq --emit wasm --weights tag.safetensors");
  EXPECT_TEXT(linked_archives(), "libc.a\n");
  EXPECT_PART(read_file("tag.wasm.licences.txt"), notices);
  EXPECT_NOTICE(notices, "LICENSE");
  EXPECT_NOTICE(notices, "licences/wasi-libc-mit.txt");
  EXPECT_NOTICE(notices, "licences/musl.txt");
  EXPECT_NOTICE(notices, "licences/cloudlibc.txt");
  EXPECT_NO_NOTICE(notices, "licences/jansson.txt");
}

Test(licences, a_library_has_those_of_unicode_only_if_it_reads_text) {
  write_file("plain.seq", "model M(x: [2]) -> y: [1] = dense[1](x)\n");
  write_file("text.seq", "model M(text: words) -> y: [1] = dense[1](last(embed[2](text)))\n");
  const char *notices = shell_ok("seqc build plain.seq --emit static --licences");
  EXPECT_NOTICE(notices, "LICENSE");
  EXPECT_NO_NOTICE(notices, "licences/utf8proc.txt");
  EXPECT_NO_NOTICE(notices, "licences/musl.txt");
  EXPECT_NOTICE(shell_ok("seqc build text.seq --emit shared --licences"), "licences/utf8proc.txt");
  expect_refusal(2, "seqc build plain.seq --emit asm --licences", "is for an executable or a library");
}

Test(licences, seqc_has_those_of_the_works_whose_symbols_it_defines) {
  static const struct {
    const char *symbol, *text;
  } works[] = {{"main$", "LICENSE"},
               {"seq_yyparse$", "licences/bison.txt"},
               {"seq_scan_lex_init$", "licences/flex.txt"},
               {"LLVMContextCreate$", "licences/llvm.txt"},
               {"llvm_regcomp$", "licences/llvm-regex.txt"},
               {"llvm_strlcpy$", "licences/llvm-strlcpy.txt"},
               {"llvm_blake3", "licences/llvm-blake3.txt"},
               {".*ConvertUTF8", "licences/llvm-unicode.txt"},
               {".*xxh3_64bits", "licences/llvm-xxhash.txt"},
               {"jansson_archive$", "licences/jansson.txt"},
               {"utf8proc_archive$", "licences/utf8proc.txt"},
               {"zlib_archive$", "licences/zlib.txt"}};
  const char *notices =
      shell_ok("nm --defined-only '" SEQC "' | cut -d ' ' -f 3 >symbols && seqc --licences");
  for (int i = 0; i < COUNT_OF(works); i++)
    cr_expect_eq(has_text(notices, works[i].text),
                 shell("grep -q '^%s' symbols", works[i].symbol).status == 0, "%s", works[i].text);
  EXPECT_TEXT(shell_ok("seqc --licenses"), notices);
}

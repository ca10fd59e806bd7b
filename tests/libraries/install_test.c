// An installed Seq, moved from where it was installed, and the package for Debian.
#include "libraries/common.h"

LIBRARY_SUITE(install);

// Into "a prefix", whose seqc then comes first.
static void install(void) {
  shell_ok("cmake --install '" BUILD_DIR "' --prefix first && mv first 'a prefix'");
  setenv("PATH", shell_ok("printf %%s \"$PWD/a prefix/bin:$PATH\""), 1);
}

static void expect_to_train(const char *seqc) {
  write_words("train.tsv", 0, 600);
  shell_ok("%s build reverse.seq && ./reverse train --data train.tsv --weights w", seqc);
  EXPECT_TEXT(shell_ok("echo abc | ./reverse predict --weights w"), "C B A\n");
}

Test(install, seqc_works_without_its_sources_or_its_build) {
  require_tools("strace -o /dev/null true");
  install();
  // LeakSanitizer cannot run under a tracer.
  const char *traced =
      "PATH=/usr/bin:/bin SEQC_OBJECT_CACHE= ASAN_OPTIONS=detect_leaks=0 strace -f -e trace=file -A -o trace "
      "'a prefix/bin/seqc'";
  expect_to_train(traced);
  shell_ok("%s build reverse.seq --emit shared --weights w", traced);
  shell_ok("grep -q 'reverse.seq' trace && ! grep -F -e '\"" SOURCE_DIR "/' -e '\"" BUILD_DIR "/' trace");
}

#ifndef SEQ_SANITIZED // nobody packages that build, and it is slow to compress
Test(install, the_debian_package_depends_on_what_a_model_is_linked_with) {
  require_tools("command -v dpkg-shlibdeps && command -v file");
  shell_ok(
      "cpack --config '" BUILD_DIR
      "/CPackConfig.cmake' -D CPACK_DEBIAN_COMPRESSION_TYPE=gzip -B . && dpkg-deb --extract seq_*.deb root");
  shell_ok("dpkg-deb --field seq_*.deb Depends | tr , '\\n' | awk '{ print $1 }' >depends");
  EXPECT_TEXT(shell_ok("for file in libcsv.so.3 libm.so $(objdump -p "
                       "root/usr/bin/seqc | awk '$1 == \"NEEDED\" { print $2 }'); do"
                       "  dpkg -S \"*/$file\" | cut -d : -f 1 | grep -qFxf - depends || echo $file; done; "
                       "grep -x gcc depends"),
              "gcc\n");
  expect_to_train("root/usr/bin/seqc");
  shell_ok("cd root/usr/share && ls man/man1/seqc.1 bash-completion/completions/seqc "
           "cmake/seq/seq-config.cmake doc/seq/notices/executable.txt doc/seq/notices/wasm.txt");
  shell_ok("cmp root/usr/share/doc/seq/CHANGELOG.md '" SOURCE_DIR "/CHANGELOG.md'");
  shell_ok("root/usr/bin/seqc --licences | cmp - root/usr/share/doc/seq/copyright");
}
#endif

// Root may write anywhere, so the prefix is also compared with itself.
Test(install, the_examples_scripts_run_from_a_prefix_and_write_nothing_there) {
  require_tools("/usr/bin/python3 -c 'import matplotlib, sklearn'");
  shell_ok("cmake --install '" BUILD_DIR "' --prefix first && mv first 'a prefix' && mkdir data decoy");
  shell_ok("seq 40 >data/input.txt && seq 2000 | tr 0-9 a-j | sed 's/$/ A B/' >dictionary && "
           "ln -s /bin/false decoy/seqc");
  write_file("use.sh", "examples='a prefix/share/doc/seq/examples'\n"
                       "export PATH=$PWD/decoy:/usr/bin:/bin DICTIONARY=dictionary\n"
                       "\"$examples/reproduce\" shakespeare data\n"
                       "\"$examples/reproduce\" shakespeare data --baselines\n"
                       "\"$examples/claims/run\" bottleneck --quick\n"
                       "\"$examples/generate\" attention letters\n"
                       "'a prefix/bin/seqc' build \"$examples/scorer/scorer.seq\" -D Score=DistanceInC -O0\n"
                       "\"$examples/pronounce/split-dictionary\" dictionary words\n"
                       "cut -f 2 words/test.tsv | \"$examples/pronounce/word-errors\" words/test.tsv -\n");
  const char *list = "find 'a prefix' -printf '%p %T@\\n' | sort";
  const char *before = shell_ok("chmod -R a-w 'a prefix' && %s", list);
  Outcome used = shell("sh -e use.sh");
  EXPECT_TEXT(shell_ok("chmod -R u+w 'a prefix' && %s", list), before);
  cr_assert_eq(used.status, 0, "%s", used.err);
  EXPECT_PART(used.out, "\nperplexity ");
  EXPECT_PART(used.out, "-grams: loss ");
  EXPECT_PART(used.out, "| one vector of 64 |");
  EXPECT_PART(used.out, "\n0.00% word errors");
  cr_expect_eq(NUMBER("wc -l <letters/test.tsv"), 500);
}

Test(install, the_manual_page_has_every_command_and_flag) {
  install();
  shell_ok("tr -d '\\\\' <'a prefix/share/man/man1/seqc.1' >page && seqc --help | sed -En 's/^  ([a-z]+)  "
           ".*/\\1/p' >commands");
  cr_assert_geq(NUMBER("wc -l <commands"), 6);
  EXPECT_TEXT(shell_ok("for command in $(cat commands); do grep -qx \".B $command\" page || echo $command;"
                       "  for flag in $(seqc $command --help | sed -En 's/^  (-[-A-Za-z0-9]+).*/\\1/p'); do "
                       "grep -qF -- $flag page || echo $flag; done; done"),
              "");
}

Test(install, completion_offers_commands_flags_and_values) {
  install();
  write_file("complete.bash", "source 'a prefix/share/bash-completion/completions/seqc'\n"
                              "offer() { COMP_WORDS=(seqc \"$@\") COMP_CWORD=$#; _seqc seqc \"${!#}\" "
                              "\"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[*]}\"; }\n"
                              "offer ex; offer import m.seq --t; offer build m.seq --emit s; offer run m.seq "
                              "pr; offer build m.seq -o ''\n");
  EXPECT_TEXT(shell_ok("bash complete.bash"), "explain extern\n--torch\nstatic shared\npredict\n\n");
}

Test(install, a_cmake_library_takes_options_and_follows_what_its_program_imports) {
  install();
  shell_ok("mkdir 'my project' && cd 'my project' && echo 'const Gain = 2' >gain.seq && cp ../tag.* .");
  write_file("my project/louder.seq", "import \"gain.seq\"\nconst Offset = 0\nmodel Louder(x: series[1]) -> "
                                      "y: series[1] along x = Gain * x + Offset\n");
  write_file("my project/CMakeLists.txt",
             "cmake_minimum_required(VERSION 3.22)\nproject(mine C)\nfind_package(seq 0.1 REQUIRED)\n"
             "seq_add_library(louder louder.seq SHARED PREFIX up DEFINES Offset=100)\n"
             "seq_add_library(tagger tag.seq WEIGHTS tag.safetensors CALLS stream PRECISION int8)\n"
             "add_executable(main main.c)\ntarget_link_libraries(main louder tagger)\n");
  write_file("my project/main.c",
             "#include <louder.h>\n#include <stdio.h>\n#include <tagger.h>\nint main(void) {\n"
             "  static _Alignas(64) char state[UP_STATE_SIZE];\n  float x = 1;\n  up_reset(state), "
             "up_step(state, &x, &x);\n"
             "  printf(\"%g %s\", x, tag_text_spelling(1));\n}\n");
  shell_ok("cmake -S 'my project' -B built -DCMAKE_PREFIX_PATH=\"$PWD/a prefix\" && cmake --build built");
  EXPECT_TEXT(shell_ok("built/main"), "102 </s>");
  EXPECT_TEXT(
      shell_ok("echo 'const Gain = 3' >'my project/gain.seq' && cmake --build built >log && built/main"),
      "103 </s>");
}

// The project has no language, so it needs no compiler for the system.
Test(install, a_cmake_library_follows_the_system_of_a_cross_build) {
  require_tools("command -v clang-19");
  install();
  write_file("CMakeLists.txt",
             "cmake_minimum_required(VERSION 3.22)\nproject(mine NONE)\nfind_package(Seq REQUIRED)\n"
             "seq_add_library(amp amplifier.seq LOADABLE ${OPTIONS})\n");
  const char *configure =
      "rm -rf built && cmake -G 'Unix Makefiles' -B built -DCMAKE_PREFIX_PATH=\"$PWD/a prefix\"";
  static const struct {
    const char *system, *processor, *more, *target;
  } builds[] = {
      {"Linux", "aarch64", "", "aarch64-linux-gnu"},
      {"Linux", "armv7l", "", "armv7-linux-gnueabihf"},
      {"Darwin", "x86_64", "", "x86_64-apple-macos"},
      {"Darwin", "aarch64", "", "arm64-apple-macos"},
      {"Darwin", "x86_64", "-DCMAKE_OSX_ARCHITECTURES=arm64", "arm64-apple-macos"},
      {"Windows", "AMD64", "", "x86_64-windows-msvc"},
      {"Windows", "x86_64", "-DMINGW=ON", "x86_64-windows-gnu"},
      {"Generic", "arm", "'-DOPTIONS=TARGET;thumbv7em-none-eabihf'", "thumbv7em-none-eabihf"},
  };
  for (int i = 0; i < COUNT_OF(builds); i++)
    EXPECT_TEXT(
        shell_ok("%s -DCMAKE_SYSTEM_NAME=%s -DCMAKE_SYSTEM_PROCESSOR=%s %s >log && sed -n "
                 "'s/.*--target \\([^ ]*\\).*/\\1/p' built/CMakeFiles/amp_seqc.dir/build.make | tr -d '\\n'",
                 configure, builds[i].system, builds[i].processor, builds[i].more),
        builds[i].target);
  const char *header = shell_ok("cmake --build built >log && cat built/seq/amp/amp.h");
  EXPECT_PART(header, "thumbv7em-none-eabihf");
  EXPECT_PART(header, "_load(void *weights");

  EXPECT_PART(shell("%s -DCMAKE_SYSTEM_NAME=Generic", configure).err, "cannot tell the processor");
  EXPECT_PART(shell("%s -DCMAKE_SYSTEM_NAME=Darwin '-DCMAKE_OSX_ARCHITECTURES=arm64;x86_64'", configure).err,
              "one architecture at a time");
}

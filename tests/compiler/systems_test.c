// Libraries for the systems that have no SDK here. tests/systems/run says how each is linked and run.
#include "codegen/systems.h"
#include "compiler/files.h"
#include "compiler/shipped.h"
#include "support/expect.h"
#include "support/shell.h"
#include "support/tools.h"

TestSuite(systems, .init = scratch_enter, .fini = scratch_leave);

#define FIXTURES SOURCE_DIR "/tests/systems/"

// Each library takes a second or more, so a check is left out where another system has the same code.
typedef enum { PROMISES = 1, WHOLE = 2, KERNELS = 4, SANITISED = 8 } Checks;

typedef struct {
  Platform platform;
  const char *flags, *tools;
  int checks;
  const char *version; // as the object has it
} Case;

static const Case cases[] = {
    {"x86_64-windows-msvc", "", HAS_WINDOWS, PROMISES | WHOLE | KERNELS | SANITISED, NULL},
    {"x86_64-windows-gnu", "--cpu x86-64", HAS_WINDOWS, PROMISES | WHOLE, NULL},
    {"arm64-apple-macos", "", HAS_LLD " && " HAS_ARM, PROMISES | WHOLE | KERNELS, "macos 11.0"},
    {"x86_64-apple-macos", "", HAS_LLD, PROMISES | WHOLE, "LC_VERSION_MIN_MACOSX 10.13"},
    {"arm64-apple-ios:cortex-a53", "", HAS_LLD " && " HAS_ARM, PROMISES, "ios 12.0"},
    {"aarch64-linux-android:cortex-a53", "", HAS_LLD " && " HAS_ARM, PROMISES | WHOLE, NULL},
    {"armv7-linux-gnueabihf", "", HAS_ARMV7, PROMISES | WHOLE | KERNELS, NULL},
    {"thumbv7em-none-eabihf:cortex-m4", "", HAS_CORTEX_M, PROMISES | SANITISED, NULL},
    {"thumbv7em-none-eabihf:cortex-m7", "--cpu cortex-m7", HAS_CORTEX_M, WHOLE | KERNELS, NULL},
};

static void free_indices(struct criterion_test_params *parameters) { cr_free(parameters->params); }

// The sanitisers watch only the compiler, which does much the same for every system.
static struct criterion_test_params cases_with(int checks) {
#ifdef SEQ_SANITIZED
  checks |= SANITISED;
#endif
  int *indices = cr_calloc(COUNT_OF(cases), sizeof *indices);
  size_t count = 0;
  for (int i = 0; i < COUNT_OF(cases); i++)
    if ((cases[i].checks & checks) == checks) indices[count++] = i;
  return cr_make_param_array(int, indices, count, free_indices);
}

static const Case *enter_case(const int *index) {
  require_tools(cases[*index].tools);
  return &cases[*index];
}

static bool is_for(const Case *system, const char *part) { return strstr(system->platform, part); }

static Shipping with_flags(const Trial *trial, const Case *system, const char *flags, bool streams) {
  return (Shipping){system->platform, arena_format(trial->arena, "%s %s", system->flags, flags), streams};
}

// The names that llvm-nm lists with `flags`, less Mach-O's underscore, but for those that match `allowed`.
static void expect_only(const Case *system, const char *flags, const char *archive, const char *allowed) {
  const char *names = shell_ok("llvm-nm-19 -j %s %s | sed '/:$/d; /^$/d; %s' >names && test -s names && "
                               "{ grep -Evx '%s' names || true; }",
                               flags, archive, is_for(system, "apple") ? "s/^_//" : "", allowed);
  cr_expect_str_empty(names, "%s has these on %s:\n%s", archive, system->platform, names);
}

// Microsoft's linker merges constants, by names that spell their values.
static void expect_own_names(const Case *system, const char *archive, const char *prefix) {
  char allowed[64];
  snprintf(allowed, sizeof allowed, "%s_.*%s", prefix,
           is_for(system, "msvc") ? "|__(real|[xyz]mm)@[0-9a-f]+" : "");
  expect_only(system, "--extern-only --defined-only", archive, allowed);
}

// Apple's and Android's systems keep that register for themselves. x30 shows that the search finds any.
static void expect_no_x18(const Case *system) {
  if (is_for(system, "arm64") || is_for(system, "aarch64"))
    EXPECT_TEXT(shell_ok("llvm-objdump-19 -d *.a | grep -Eow '[wx](18|30)' | cut -c 2- | sort -u"), "30\n");
}

static void expect_to_link_as_a_plug_in(const Case *system) {
  if (system->version)
    EXPECT_TEXT(shell_ok("llvm-objdump-19 --macho --private-headers libm_.a | awk "
                         "'/LC_VERSION_MIN|platform|minos| version/ { print $2 }' | xargs | tr -d '\\n'"),
                system->version);
  if (is_for(system, "android") || is_for(system, "armv7"))
    shell_ok("ld.lld-19 --fatal-warnings -shared -z text -z max-page-size=16384 --whole-archive *.a -o "
             "plug_in.so");
}

ParameterizedTestParameters(systems, streams_keep_the_systems_rules) { return cases_with(PROMISES); }
ParameterizedTest(const int *index, systems, streams_keep_the_systems_rules) {
  const Case *system = enter_case(index);
  Trial *trial = open_for_shipping(FIXTURES "amplifier.seq");
  expect_agreement(trial, with_flags(trial, system, "", true));
  trial_close(trial);
  shell_ok("seqc build '" FIXTURES "deep.seq' --emit static --target %.*s %s -o libdeep.a",
           (int)strcspn(system->platform, ":"), system->platform, system->flags);

  expect_only(system, "--undefined-only", "libm_.a", "memcpy|memset|_fltused");
  expect_only(system, "--undefined-only", "libdeep.a",
              "memcpy|memset|_fltused|inspect_stack|__aeabi_u?[il]div(mod)?");
  expect_own_names(system, "libm_.a", "m");
  expect_own_names(system, "libdeep.a", "deep");
  expect_no_x18(system);
  expect_to_link_as_a_plug_in(system);
  if (is_for(system, "thumb")) // all of it stays in flash
    EXPECT_TEXT(shell_ok("llvm-size-19 libm_.a | awk 'NR == 2 { print $2 + $3 }'"), "0\n");
  if (is_for(system, "windows")) shell_ok("llvm-objdump-19 -d libdeep.a | grep 'call.*<seq_probe_stack>'");
  EXPECT_TEXT(shell_ok(RUN_ON " %s '" FIXTURES "promises.c' libm_.a libdeep.a", system->platform),
              "checked\n");
}

Test(systems, the_stack_probe_touches_each_page_in_turn) {
  const System *windows = systems;
  while (!windows->stack_probe) windows++;
  write_file("probe.s", windows->assembly);
  shell_ok("echo '.globl %s' >>probe.s && cc -D_GNU_SOURCE -z noexecstack '" FIXTURES
           "probe.c' probe.s && ./a.out",
           windows->stack_probe);
}

#ifndef SEQ_SANITIZED

Test(systems, the_manuals_commands_build_three_libraries) {
  require_tools(HAS_LLD);
  shell_ok("block() { sed -n \"/^...$1\\$/,/^...\\$/p\" '" SOURCE_DIR
           "/docs/targets.md' | sed '1d; $d'; } && "
           "block seq >amplifier.seq && block sh | sh -e && test -s amplifier.h");
  EXPECT_TEXT(shell_ok("llvm-readobj-19 libamplifier-mac.a amplifier.lib libamplifier.a | grep ^Format"),
              "Format: Mach-O arm64\nFormat: COFF-x86-64\nFormat: elf32-littlearm\n");
}

ParameterizedTestParameters(systems, loaded_weights_stream_and_predict) { return cases_with(WHOLE); }
ParameterizedTest(const int *index, systems, loaded_weights_stream_and_predict) {
  const Case *system = enter_case(index);
  Trial *trial = open_for_shipping(SOURCE_DIR "/tests/libraries/streams/understood.seq");
  Shipping shipping = with_flags(trial, system, "--loadable --calls both", false);
  expect_agreement(trial, shipping);
  shipping.streams = true;
  cr_expect_leq(measure_gap(trial, shipping, call_library(trial, shipping)), 1e-4, "on %s", system->platform);
  expect_own_names(system, "libm_.a", "m");
  expect_no_x18(system);
  expect_to_link_as_a_plug_in(system);
  trial_close(trial);
}

ParameterizedTestParameters(systems, products_of_every_width_and_c_code_agree) { return cases_with(KERNELS); }
ParameterizedTest(const int *index, systems, products_of_every_width_and_c_code_agree) {
  const Case *system = enter_case(index);
  Trial *trial = open_for_shipping(SOURCE_DIR "/tests/models/dilated_stream.seq");
  expect_agreement(trial, with_flags(trial, system, "", true));
  trial_close(trial);
}

ParameterizedTestParameters(systems, no_function_needs_libm) { return cases_with(KERNELS); }
ParameterizedTest(const int *index, systems, no_function_needs_libm) {
  const Case *system = enter_case(index);
  Trial *trial = open_for_shipping(FIXTURES "functions.seq");
  expect_agreement(trial, with_flags(trial, system, "", true));
  expect_only(system, "--undefined-only", "libm_.a",
              "memcpy|memset|_fltused|__aeabi_(d(add|sub|mul|2f)|f2d|l2f)");
  trial_close(trial);
}

// Where a tile is one float, loops over tiles may have one turn, and take other paths through the compiler.
ParameterizedTestParameters(systems, kernels_without_vectors_agree) {
  return find_test_files("tests/models/{markov,matrices,recent_past}.seq");
}
ParameterizedTest(const TestFile *file, systems, kernels_without_vectors_agree) {
  require_tools(HAS_CORTEX_M);
  Trial *trial = open_for_shipping(file->path);
  expect_agreement(trial,
                   (Shipping){"thumbv7em-none-eabihf:cortex-m7", "--cpu cortex-m7", can_stream(trial)});
  trial_close(trial);
}

ParameterizedTestParameters(systems, loaded_int8_is_exact) { return cases_with(KERNELS); }
ParameterizedTest(const int *index, systems, loaded_int8_is_exact) {
  const Case *system = enter_case(index);
  Trial *trial = open_exact_product();
  cr_expect_eq(ship_and_measure(trial, with_flags(trial, system, "--precision int8 --loadable", true)), 0,
               "on %s", system->platform);
  trial_close(trial);
}

#endif

// Which cells get the chunk form, and that it is right for the prelude's. random_test.c has many more.
#include "compiler/agreement.h"
#include "support/expect.h"
#include "support/shell.h"

#include <criterion/parameterized.h>

TestSuite(chunks, .init = scratch_enter, .fini = scratch_leave);

typedef struct {
  char call[48];
} PreludeCell;

ParameterizedTestParameters(chunks, the_preludes_linear_cells_agree) {
  static PreludeCell cells[] = {{"GLA[32, N = 2, M = 16, rank = 3]"},   {"DeltaNet[16, N = 1, negative = 1]"},
                                {"GatedDeltaNet[16, N = 1]"},           {"Mamba2[16, N = 2, M = 16]"},
                                {"RWKV7[16, rank = 3, gate_rank = 3]"}, {"MLSTM[16, N = 1]"}};
  return cr_make_param_array(PreludeCell, cells, COUNT_OF(cells));
}

ParameterizedTest(const PreludeCell *cell, chunks, the_preludes_linear_cells_agree) {
  shell_ok("echo 'model M(x: series[3]) -> y: series[2] along x = dense[2](%s(x))' > m.seq", cell->call);
  Trial *trial = trial_open("m.seq", "");
  trial->path = cell->call;
  trial->forms_chunks = true;
  trial_plan(trial, true);
  expect_only_chunks(trial);
  trial_fill_at_random(trial, 1);
  trial_lengthen(trial);
  Learning reference = reference_learning(trial);
  trial_compile(trial, IS_SANITIZED ? NULL : EMULATOR);
  const char *difference = find_difference(trial, reference, compiled_learning(trial, 1), 1e-4);
  cr_expect_null(difference, "%s: %s", cell->call, difference);
  trial_close(trial);
}

// One key again and again, with a step of 2. Each step is a reflection, which the least rounding would make
// grow.
Test(chunks, a_delta_rule_stays_stable_in_bf16) {
  write_file("m.seq", "cell C(x) {\n  state S: [16, 16]\n  let k = unit(dense[16](x))\n"
                      "  S' = S + outer(k, 2 * (dense[16](x) - k @ S))\n  return dense[16](x) @ S'\n}\n"
                      "model M(x: series[1]) -> y: series[2] along x = dense[2](C(x))\n");
  Trial *trial = trial_open("m.seq", "");
  trial_fill_at_random(trial, 1);
  trial->examples.count = 1;
  SeqField *fields = (SeqField *)trial->examples.items->fields;
  for (int port = 0; port < 2; port++) fields[port] = random_field(trial, port, 600);
  for (int i = 0; i < 600; i++) ((float *)fields->numbers)[i] = 1;
  trial->precision = SEQ_BF16;
  trial_compile(trial, EMULATOR);
  double wanted = reference_loss(trial);
  cr_expect_float_eq(compiled_learning(trial, 1).loss, wanted, 0.02 * wanted);
  trial_close(trial);
}

// What an `if` does not take may be NaN.
Test(chunks, a_state_may_be_reset_and_a_write_skipped) {
  write_file(
      "m.seq",
      "cell C(x) {\n  state S: [16, 16]\n  let k = dense[16](x) / 4\n  let v = log(x[1]) * dense[16](x)\n"
      "  let kept = if x[0] > 0.8 then 0 else S\n"
      "  S' = if x[1] > 0 then kept + outer(k, v - k @ kept) else kept\n  return dense[16](x) @ S'\n}\n"
      "model M(x: series[2]) -> y: series[2] along x = dense[2](C(x))\n");
  Trial *trial = trial_open("m.seq", "");
  trial->forms_chunks = true;
  trial_plan(trial, true);
  expect_only_chunks(trial);
  trial_fill_at_random(trial, 1);
  trial_lengthen(trial);
  expect_compiled_to_agree(trial, reference_learning(trial), "native");
  trial_close(trial);
}

static const char *explain_cell(const char *equations) {
  shell_ok(
      "cat > m.seq <<\"END\"\ncell C(x) {\n  state S: [16, 16]\n  let q = dense[16](x)\n  let k = "
      "dense[16](x)\n"
      "  let v = dense[16](x)\n  %s\n}\nmodel M(x: series[3]) -> y: series[2] along x {\n  let c = C(x)\n"
      "  return dense[2](c)\n}\nEND",
      equations);
  return shell_ok("seqc explain m.seq --device cuda | sed -n '/^Loops/,/^$/p'");
}

Test(chunks, explain_names_the_equation_that_is_in_the_way) {
  EXPECT_PART(explain_cell("S' = S - outer(k, k @ S - v)\n  return q @ S'"),
              "c.S     in chunks of 32 positions\n");
  static const char *const cases[][2] = {
      {"let bent = tanh(k @ S)\n  S' = S + outer(k, v - bent)\n  return q @ S'",
       "not in chunks, since `c.bent` (m.seq:6) is not linear in the state\n"},
      {"S' = S + outer(k, v - q * (k @ S))\n  return q @ S'",
       "`c.S` (m.seq:6) scales a read of the state by a vector"},
      {"S' = if outer(k, q) > 0 then S else outer(k, v)\n  return q @ S'",
       "`c.S` (m.seq:6) chooses by more than one number\n"},
      {"state T: [8, 16]\n  T' = T + outer(k[0:8], v)\n  S' = S\n  return T' @ q + (S @ q)[0:8]",
       "`c.T` (m.seq:6) is [8, 16], where each side must be a constant of 16 or more\n"},
      {"S' = S * S + outer(k, v)\n  return q @ S'", "`c.S` (m.seq:6) is not linear in the state\n"},
      {"let kept = diag(k) @ S @ diag(v)\n  S' = kept + outer(k, v)\n  return q @ S'",
       "`c.kept` (m.seq:6) multiplies the state from both sides\n"},
      {"S' = S + outer(k, v)\n  let near = q @ S'\n  let far = S' @ q\n  return near + far",
       "`c.far` (m.seq:8) multiplies the state from both sides\n"},
      {"S' = S + outer(k, v)\n  let most = max(S')\n  return most * (q @ S')",
       "`c.most` (m.seq:7) does more with the state than scale it, add to it and read it\n"},
      {"S' = S + tanh(outer(k, v))\n  return q @ S'",
       "`c.S` (m.seq:6) adds a matrix that is no outer product\n"},
      {"S' = S + outer(k, v - k @ S) - outer(q, v @ S)\n  return q @ S'",
       "`c.S` (m.seq:6) writes back more than one read of the state\n"},
      {"S' = S + outer(q, v) + outer(k, v) + outer(v, v) + outer(q, k) + outer(k, k)\n  return q @ S'",
       "`c.S` (m.seq:6) adds more than four outer products\n"},
      {"state h: [16]\n  S' = S + outer(k, v)\n  let read = (q + h) @ S'\n  h' = tanh(read)\n  return h'",
       "`c.read` (m.seq:8) reads the state in another loop\n"},
      {"state T: [16, 16]\n  S' = S + outer(k, v)\n  T' = T + outer(v, k)\n  let both = S' + T'\n  return q "
       "@ both",
       "`c.both` (m.seq:9) mixes two states\n"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) EXPECT_PART(explain_cell(cases[i][0]), cases[i][1]);
}

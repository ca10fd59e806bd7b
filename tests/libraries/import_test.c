// `seqc import`, on state_dicts and outputs that tests/recorded/imports.py took from PyTorch.
#include "libraries/common.h"

static void enter(void) {
  scratch_enter();
  shell_ok("cp '" SOURCE_DIR "'/tests/recorded/imports/* .");
}

TestSuite(import, .init = enter, .fini = scratch_leave, .timeout = 300);

#define IMPORT(name) "seqc import " name ".seq --torch " name ".safetensors -o w "
#define STACKS                                                                                               \
  IMPORT("stacks")                                                                                           \
  "--map lstm=lstm --map gru=gru --map rnn=rnn --map irnn=relu --map normed=norm --map hidden=head.0 "
#define CELLS                                                                                                \
  IMPORT("cells") "--map lstm=lstm --map gru=gru --map rnn=rnn --map gain=gain --map lower=pair.l0 "
#define TAGGER                                                                                               \
  IMPORT("tagger") "--map x=embedding --map both=gru --map result=out --vocabulary tags=tags.json "
#define TRANSLATOR                                                                                           \
  IMPORT("translator")                                                                                       \
  "--map x=source --map y=target --map reader=encoder --map writer=decoder --map result=out "                \
  "--vocabulary source=source.txt --vocabulary target=target.json "

#define TIED                                                                                                 \
  IMPORT("tied")                                                                                             \
  "--map x=embedding --map x=out --map rnn=gru --map normed=norm --vocabulary target=target.json --start "   \
  "'<eos>' "

Test(import, stacked_and_bidirectional_layers_match) {
  shell_ok(STACKS "--map result=head.2");
  expect_numbers(shell_ok("seqc run stacks.seq predict --weights w --data stacks.jsonl"),
                 read_file("stacks.out"), 1e-5);
}

Test(import, weights_that_were_trained_since_are_kept) {
  shell_ok(
      CELLS
      "--map upper=pair.l1 && seqc run cells.seq train --from w --weights w --updates 0 && cp w trained");
  EXPECT_TEXT(shell_ok(CELLS "--map upper=pair.l1 2>&1 && cmp trained w.old"),
              "Kept the earlier w as w.old\n");
  expect_refusal(1, "cp cells.jsonl w && " CELLS "--map upper=pair.l1", "it holds text, not weights");
}

Test(import, cells_single_layers_and_parameters_match) {
  shell_ok(CELLS "--map upper=pair.l1");
  expect_numbers(shell_ok("seqc run cells.seq predict --weights w --data cells.jsonl"),
                 read_file("cells.out"), 1e-5);
}

Test(import, an_embedding_follows_its_vocabulary) {
  shell_ok(TAGGER "--vocabulary text=source.txt");
  expect_numbers(shell_ok("seqc run tagger.seq score --weights w --data tagger.tsv"), read_file("tagger.out"),
                 1e-5);
}

Test(import, a_decoder_gets_its_start_and_end_tokens) {
  expect_refusal(1, TRANSLATOR,
                 "target.json has `<sos>`, which may or may not be what the decoder is fed first");
  expect_refusal(1, TRANSLATOR "--start '<go>'", "no vocabulary has the token `<go>`");
  shell_ok(TRANSLATOR "--start '<sos>'");
  expect_numbers(shell_ok("seqc run translator.seq score --weights w --data translator.tsv"),
                 read_file("translator.out"), 1e-5);
}

Test(import, a_vocabulary_may_be_saved_in_any_usual_way) {
  static const char *const files[] = {
      "\uFEFF<pad>\r\nthe \r\n<UNK>\r\ncat\r\n\r\nsat\r\ncafe\u0301",
      "<pad> 900\nthe 12\n<UNK> 7\ncat 7\nsat 2\ncafé 1\n\n",
      "café\t5\ncat\t3\n<pad>\t0\nsat\t4\nthe\t1\n<UNK>\t2\n",
      "0\t<pad>\n1\tthe\n2\t<UNK>\n3\tcat\n4\tsat\n5\tcafé\n",
      "5 café\n1 the\n2 <UNK>\n3 cat\n4 sat\n0 <pad>\n",
      "<pad>\t0\nthe\t-3.1\n<UNK>\t0\ncat\t-4.25\nsat\t-5\ncafé\t-1e1\n",
      "the\t1\t80\n<pad>\t0\t0\n<UNK>\t2\t0\ncat\t3\t9\nsat\t4\t9\ncafé\t5\t1\n",
      "token;id\n\"the\";1\n\"<pad>\";0\n<UNK>;2\ncat;3\nsat;4\ncafé;5\n",
      "the: 1\n<pad>: 0\n<UNK>: 2\ncat: 3\nsat: 4\ncafé: 5\n",
      "<pad>\rthe\r<UNK>\rcat\rsat\rcafé\r",
      "My words\n\ntoken,id,note\n\"the\",\"1\",\n<pad>,0,unused\n,,\n<UNK>,2,\ncat,3,\nsat,4,\ncafé,5,\n",
      "<pad>,900\nthe,12\n<UNK>,7\ncat,7\nsat,2\ncafé,1\n",
      "[\"<pad>\", \"the\", \"[UNK]\", \"cat\", \"sat\", \"caf\\u00e9\"]",
      "{\"0\": \"<pad>\", \"2\": \"<unk>\", \"1\": \"the\", \"3\": \"cat\", \"4\": \"sat\", \"5\": \"café\"}",
  };
  shell_ok(TAGGER "--vocabulary text=source.txt && mv w wanted");
  for (int i = 0; i < COUNT_OF(files); i++) {
    write_file("saved", files[i]);
    cr_expect_eq(shell(TAGGER "--vocabulary text=saved && cmp w wanted").status, 0, "%s", files[i]);
  }
  shell_ok("sed 's/<UNK>/NONE/' source.txt >odd && " TAGGER
           "--vocabulary text=odd --unknown 'NONE' && cmp w wanted");
}

Test(import, tokens_that_look_like_a_table_stay_tokens) {
  const char *spellings =
      "tail -c +9 w | head -1 | grep -ao '\"vocabulary.t[a-z]*\":\"[^]]*' | tr -d '\\\\' | cut -d '[' -f 2";
  write_file("words", "1,000\n\"\n<unk>\n12\n\u00a0\n,\n");
  write_file("tags.json", "[0, 1, 2]");
  EXPECT_TEXT(shell_ok(TAGGER "--vocabulary text=words && %s", spellings),
              "\"<unk>\",\"</s>\",\"1,000\",\"\"\",\"12\",\"\u00a0\",\",\"\n\"0\",\"1\",\"2\"\n");
  write_file("table", "1,000,0\n\"\"\"\",1\n<unk>,2\n12,3\n\u00a0,4\n\",\",5\n");
  shell_ok("mv w wanted && " TAGGER "--vocabulary text=table && cmp w wanted");
}

Test(import, tied_weights_match_however_they_are_saved) {
  shell_ok(TIED "&& mv w wanted");
  expect_numbers(shell_ok("seqc run tied.seq score --weights wanted --data tied.txt"), read_file("tied.out"),
                 1e-5);
  shell_ok(TIED "--torch tied_once.safetensors && cmp w wanted");
  shell_ok("mkdir far && mv tied-* *.index.json far && " TIED "--torch far/*.index.json && cmp w wanted");
  expect_refusal(1, TIED "--torch far/*.index.json -o far/tied-1*", "it is also an input");
  expect_refusal(1, TIED "--torch far/tied-1*", "one of several shards, give their .index.json");
  expect_refusal(1, "rm far/tied-2* && " TIED "--torch far/*.index.json",
                 "cannot read far/tied-2-of-2.safetensors");
}

Test(import, what_would_not_match_pytorch_is_refused) {
  expect_refusal(1, "cp tied.seq whole && sed -i 's/, eps = 2 ^ -23//' tied.seq && " TIED,
                 "add `eps = 2 ^ -23`");
  shell_ok("sed -i 's/RMSNorm.4/&, 1e-5/' tied.seq && " TIED);
  expect_refusal(1, "sed '/param bias/d; s/ + bias//' whole >tied.seq && " TIED,
                 "add a `param bias: [size(target)]`");
}

Test(import, a_doubt_about_a_special_token_is_an_error_that_a_flag_settles) {
  shell_ok(TAGGER "--vocabulary text=source.txt && mv w wanted && sed 's/<UNK>/UNK/' source.txt >bare");
  expect_refusal(1, TAGGER "--vocabulary text=bare", "add --unknown 'UNK'; if none does, add --unknown ''");
  shell_ok(TAGGER "--vocabulary text=bare --unknown UNK && cmp w wanted");
  shell_ok(TAGGER "--vocabulary text=bare --unknown '' && grep -q UNK w");

  shell_ok(TRANSLATOR "--start '<sos>' && mv w wanted && sed -i 's/<eos>/STOP/' target.json");
  expect_refusal(1, TRANSLATOR "--start '<sos>'",
                 "name it with --end TOKEN; if the model has none, add --end ''");
  shell_ok(TRANSLATOR "--start '<sos>' --end STOP && cmp w wanted");
  shell_ok(TRANSLATOR "--start '<sos>' --end '' && grep -q STOP w");
}

Test(import, a_file_of_another_kind_is_called_what_it_is) {
  static const char *const cases[][2] = {
      {"printf 'PK\\3\\4....model/data.pkl'", "but a pickle, as torch.save writes"},
      {"printf 'PK\\3\\4....weight.npy'", "but NumPy's .npz"},
      {"printf '\\211HDF\\r\\n\\32\\n'", "but HDF5"},
      {"gzip <cells.safetensors", "but compressed with gzip"},
      {"echo 'version https://git-lfs'", "git lfs pull"},
      {"cat target.json", "but JSON with no `weight_map`"},
      {"head -c 99 cells.safetensors",
       "is truncated: it ends before its header does\nhelp: save or download it again"},
      {"cat cells.safetensors source.txt", "bytes that belong to no tensor"},
      {"cat cells.seq", "does not start with a header's length\nhelp: save the weights with"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    shell_ok("%s >given", cases[i][0]);
    expect_refusal(1, CELLS "--torch given", cases[i][1]);
  }
}

Test(import, escape_codes_in_a_tensors_name_or_a_token_do_not_reach_the_terminal) {
  expect_refusal(1, "LC_ALL=C sed -i 's/head.2.bias/\\\\u001b[2J.b/' stacks.safetensors && " STACKS,
                 "`\uFFFD[2J.b`");
  expect_refusal(1, "printf 'a\\033[2J\\na\\033[2J\\n' >twice && " TAGGER "--vocabulary text=twice",
                 "has `a\uFFFD[2J` twice");
}

Test(import, a_token_with_many_combining_marks_is_soon_normalised) {
  shell_ok("{ sed 1d source.txt; printf a; yes '\u0301\u0316' | head -n 100000 | tr -d '\\n'; } >marks && "
           "ulimit -t 5 && " TAGGER "--vocabulary text=marks");
}

Test(import, a_table_of_any_name_gets_the_start_token_unless_it_is_tied) {
  shell_ok(
      "sed -i 's/let y = .*/param E: [size(target), 4]\\n  let y = E[previous(target)]/' translator.seq");
  const char *command =
      IMPORT("translator") "--map x=source --map E=target --map reader=encoder --map writer=decoder --map "
                           "result=out "
                           "--vocabulary source=source.txt --vocabulary target=target.json --start '<sos>'";
  shell_ok("%s", command);
  expect_numbers(shell_ok("seqc run translator.seq score --weights w --data translator.tsv"),
                 read_file("translator.out"), 1e-5);
  shell_ok("sed -i 's/return .*/& + E @ y/' translator.seq");
  expect_refusal(1, command, "`E` both embeds tokens and scores them");
}

Test(import, a_cell_may_take_its_state_before_its_input) {
  write_file("own.seq", "cell Own[H](x) {\n  state h: [H]\n  gate reset[H](h, x)\n  gate update[H](x, h)\n  "
                        "let fresh = dense[H](x)\n"
                        "  let recalled = dense[H](h)\n  h' = (1 - update) * tanh(fresh + reset * recalled) "
                        "+ update * h\n  return h'\n}\n");
  // The upper one's input is as wide as its state.
  shell_ok("sed -i 's/GRU/Own/' cells.seq && cat own.seq >>cells.seq && " CELLS "--map upper=pair.l1");
  expect_numbers(shell_ok("seqc run cells.seq predict --weights w --data cells.jsonl"),
                 read_file("cells.out"), 1e-5);
}

Test(import, a_tensor_that_is_left_over_on_either_side_is_an_error) {
  expect_refusal(1, STACKS, "left over in stacks.safetensors: `head.2.bias`, `head.2.weight`");
  expect_refusal(1, STACKS, "left over in Stacks: `result.W`, `result.b`");
  shell_ok("cp stacks.seq whole && sed -i 's/GRU.4., 3/GRU[4], 2/' stacks.seq");
  expect_refusal(1, STACKS "--map result=head.2", "left over in stacks.safetensors: `gru.bias_hh_l2`");
  shell_ok("sed 's/, bias: none//' whole >stacks.seq");
  expect_refusal(1, STACKS "--map result=head.2", "left over in Stacks: `hidden.b`\n");
  shell_ok("sed 's/.LSTM/[PeepholeLSTM/' whole >stacks.seq");
  expect_refusal(1, STACKS "--map result=head.2", "`lstm.layers.1.forward.p_forget`");
  shell_ok("! ls w");
}

Test(import, what_does_not_fit_is_named) {
  static const char *const cases[][2] = {
      {CELLS "-D Middle=ChoGRU", "`gru.weight_ih` is of PyTorch's GRU, whose reset gate acts after the "
                                 "product, but `gru` has the weights of ChoGRU"},
      {CELLS "-D Middle=LSTM", "`gru.weight_ih` is of a GRU, but `gru` has the weights of `LSTM`"},
      {CELLS "--map upper=pair.l0",
       "tensor `pair.weight_ih_l0` has shape [6, 3], but `upper.reset.W` needs it to be [6, 2]"},
      {CELLS "--map uper=pair.l1", "did you mean `upper`?"},
      {CELLS "--map upper=pair.l2", "cells.safetensors has no layer named `pair.l2`"},
      {STACKS "--map lstm=head.2", "`head.2` is a Linear, an Embedding or a norm, but `lstm` is no `dense`"},
      {TAGGER "--vocabulary text=source.txt --vocabulary text=other", "`text` is given twice"},
      {TAGGER "--vocabulary text=source.txt --start the", "--start is for an output of text"},
      {"printf 'b 2\\na 1\\nc 3\\n' >from1 && " TAGGER "--vocabulary text=from1", "none is number 0"},
      {"printf '<unk>\\nthe 10\\ncat 5\\n' >mixed && " TAGGER "--vocabulary text=mixed",
       "`the 10`, which is not one token"},
      {TAGGER, "`text` needs a vocabulary"},
      {TAGGER "--vocabulary txt=source.txt", "--vocabulary takes PORT=FILE"},
      {"sed 1d source.txt >short && " TAGGER "--vocabulary text=short",
       "the vocabulary of `text` lists 5 tokens"},
      {"sed s/sat/cat/ source.txt >twice && " TAGGER "--vocabulary text=twice", "twice has `cat` twice"},
      {"echo '{\"a\": 1}' >gap && " TAGGER "--vocabulary text=gap",
       "gap numbers its tokens, but none is number 0"},
      {"printf 'PK\\3\\4 a pickle' >model.pt && seqc import cells.seq --torch model.pt -o w",
       "safetensors.torch.save_file"},
      {"head -c -8 stacks.safetensors >cut && " STACKS "--map result=head.2 --torch cut", "is truncated"},
      {CELLS "--map upper=pair.l1 -o cells.safetensors", "it is also an input"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) expect_refusal(1, cases[i][0], cases[i][1]);
  expect_refusal(2, CELLS "--map upper", "--map takes PATH=MODULE, found `upper`");
  expect_refusal(2, "seqc import cells.seq -o w", "needs --torch STATE and -o WEIGHTS");
}

Test(import, a_tensor_with_a_leading_size_goes_into_a_weight_along_a_fixed_axis) {
  write_file("p.seq", "const N = 2\nmodel P(x: series[6]) -> y: series[6] along x {\n"
                      "  axis head: N\n  param W: [6 / N, 6 / N] along head\n"
                      "  return join(W @ split(x, head), head)\n}\n");
  write_file("d.jsonl", "{\"x\": [[1, 2, 3, 4, 5, 6]], \"y\": [[0, 0, 0, 0, 0, 0]]}\n");
  shell_ok("seqc run p.seq train --data d.jsonl --updates 0 --weights state && seqc import p.seq --torch "
           "state -o w --map W=W");
  EXPECT_TEXT(shell_ok("seqc run p.seq predict --data d.jsonl --weights w"),
              shell_ok("seqc run p.seq predict --data d.jsonl --weights state"));
  expect_refusal(1, "seqc import p.seq -D N=3 --torch state -o other --map W=W", "[3, 2, 2]");
}

// Convolutions, attention and batch norm

#define FILTERS                                                                                              \
  IMPORT("filters")                                                                                          \
  "--map first=first.0+first.1 --map dilated=dilated.1 --map depthwise=depthwise.1 --map "                   \
  "bias=depthwise.1.bias "                                                                                   \
  "--map backward=backward --map parted=parted.1 --map blocks=blocks.1 --map normed=norm --map "             \
  "framed=framed "                                                                                           \
  "--map strided=strided.0+strided.1 "
#define ATTENTIONS                                                                                           \
  IMPORT("attentions") "--map first=first --map encoded=encoded --map causal=causal --map cross=cross "

Test(import, convolutions_match_however_they_are_written_and_batch_norms_fold) {
  shell_ok(FILTERS "--eps norm=0.1 --eps strided=0.01");
  expect_numbers(shell_ok("seqc run filters.seq predict --weights w --data filters.jsonl"),
                 read_file("filters.out"), 1e-5);
  shell_ok("mv w wanted && " FILTERS "--eps first.1=1e-5 --eps 0.1 --eps strided.1=0.01 && cmp w wanted");
}

Test(import, attentions_and_a_whole_encoder_layer_match) {
  shell_ok(ATTENTIONS);
  expect_numbers(shell_ok("seqc run attentions.seq predict --weights w --data attentions.jsonl"),
                 read_file("attentions.out"), 1e-5);
}

Test(import, a_filter_whose_taps_cannot_be_read_is_refused) {
  static const char *const cases[][2] = {
      {"s/shift(first, -1), first/shift(first, -2), first/",
       "`backward.W` is not multiplied by so many evenly"},
      {"s/shift(first, -1), first/tanh(first), first/", "`backward.W` is not multiplied"},
      {"s/shift(first, -1), first/first, first/", "`backward.W` is not multiplied"},
      {"s/frames.2, 1.(split(first, group))/split(frames[2, 1](first), group)/",
       "`blocks.W` is not multiplied"},
      {"s/, groups = 2//",
       "[4, 8, 3], for outputs, inputs of a group and taps, which `strided.W` of [1, 4, 48]"},
      {"s/Affine/Norm/", "`norm` is a BatchNorm1d, but `normed` is no `Affine`"},
      {"s/dense.4.(x)/dense[4](x, bias: none)/", "`first` has no bias to take the shift of `first.1`"},
  };
  shell_ok("cp filters.seq whole");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    shell_ok("sed '%s' whole >filters.seq", cases[i][0]);
    expect_refusal(1, FILTERS, cases[i][1]);
  }
}

Test(import, modules_that_the_program_cannot_match_are_refused_by_name) {
  static const char *const cases[][2] = {
      {IMPORT("attentions") "--torch refused.safetensors --map cross=extended", "with `add_bias_kv`"},
      {IMPORT("filters") "--torch refused.safetensors --map first=spectral", "is what spectral norm"},
      {IMPORT("filters") "--torch refused.safetensors --map normed=untracked", "has no running statistics"},
      {IMPORT("attentions") "--map causal=encoded.self_attn",
       "adds a bias to its queries, and `causal.result` has none"},
      {ATTENTIONS "--map first=cross", "`first` is no `MultiHead` or `Attention`"},
      {ATTENTIONS "--map cross=encoded", "none of its members has a namesake under `cross`"},
      {FILTERS "--map first=first.0+norm", "`norm` has 16 channels, but `first.0.weight` gives 4"},
      {FILTERS "--map first=first.1+first.0", "must be a Linear or a Conv1d, and then a BatchNorm1d"},
      {FILTERS "--eps normed=0.1", "no BatchNorm1d is imported from `normed`"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) expect_refusal(1, cases[i][0], cases[i][1]);
  expect_refusal(2, FILTERS "--eps norm=-1", "--eps takes a number of 0 or more");
}

// Layers that were written in Seq, and parts of models

#define MIXED IMPORT("mixed")
#define LISTS "--vocabulary text=source.txt --vocabulary tags=tags.json "
#define ALL_MAPS "--map x=embedding --map rnn=rnn --map result=out "

static void expect_mixed_to_match(void) {
  expect_numbers(shell_ok("seqc run mixed.seq score --weights w --data mixed.tsv"), read_file("mixed.out"),
                 1e-5);
}

Test(import, a_seq_layer_goes_over_by_name_whole_or_in_parts) {
  shell_ok(MIXED ALL_MAPS LISTS);
  expect_mixed_to_match();

  // These vocabularies are in another order than PyTorch's.
  write_file("d.tsv", "sat sat café the cat\tVERB VERB NOUN DET NOUN\n");
  shell_ok("seqc run mixed.seq train --data d.tsv --updates 0 --weights first");
  expect_refusal(1, MIXED ALL_MAPS "--from first", "add --vocabulary text=FILE");
  shell_ok(MIXED ALL_MAPS LISTS "--from first");
  expect_mixed_to_match();

  expect_refusal(1, MIXED "--map rnn=rnn --from first", "or --partial to leave them unused");
  EXPECT_TEXT(shell_ok(MIXED "--map rnn=rnn --from first --partial -o part 2>&1"),
              "Filled 4 of the 7 weights of Mixed\n  from mixed.safetensors: rnn\n  from first: x, result\n"
              "  unused in mixed.safetensors: embedding, out\n"
              "Go on with `train --from part`, where `--freeze rnn` keeps what was filled\n");
  shell_ok(MIXED "--map x=embedding --map result=out --from part --partial " LISTS);
  expect_mixed_to_match();

  // What nothing fills starts as in training, with the `train` block's seed and the computed initialisers.
  write_file("words", "<unk>\n</s>\nsat\ncafé\ncat\nthe\n");
  write_file("tags", "NOUN\nVERB\nDET\n");
  shell_ok(MIXED "--partial --vocabulary text=words --vocabulary tags=tags");
  EXPECT_TEXT(shell_ok("seqc run mixed.seq score --weights w --data mixed.tsv"),
              shell_ok("seqc run mixed.seq score --weights first --data mixed.tsv"));

  // `dog` keeps its row, so its sentence scores as with the weights that it came from.
  write_file("dog.tsv", "dog\tNOUN\ndog\tDET\ndog\tVERB\n");
  shell_ok(
      "cat d.tsv dog.tsv >more.tsv && seqc run mixed.seq train --data more.tsv --updates 0 --weights more");
  shell_ok(MIXED "--map x=embedding --vocabulary text=source.txt --from more --partial 2>&1 | "
                 "grep 'found 5 of the 7 tokens of `text`'");
  EXPECT_TEXT(shell_ok("seqc run mixed.seq score --weights w --data dog.tsv"),
              shell_ok("seqc run mixed.seq score --weights more --data dog.tsv"));
}

Test(import, a_partial_import_still_uses_a_mapped_module_whole) {
  shell_ok("sed -i 's/bias: none/bias: 1/' stacks.seq && " STACKS "--map result=head.2 --partial");
  expect_numbers(shell_ok("seqc run stacks.seq predict --weights w --data stacks.jsonl"),
                 read_file("stacks.out"), 1e-5);
  expect_refusal(1, "sed -i 's/GRU.4., 3/GRU[4], 2/' stacks.seq && " STACKS "--partial",
                 "left over in stacks.safetensors: `gru.bias_hh_l2`");
  expect_refusal(1, MIXED LISTS "--map x=embedding", "--partial starts them as `train` would");
  expect_refusal(1, MIXED LISTS ALL_MAPS "&& " MIXED "--from w", "it is also an input");
}

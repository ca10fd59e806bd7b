-- Edits a program in Neovim, through `seqc lsp`. It lists whatever is not as expected.
--
-- usage: nvim --headless -u INIT -l editing.lua

local failures = {}

local function check(holds, complaint)
  if not holds then table.insert(failures, complaint) end
end

local function expect(found, wanted)
  check(vim.deep_equal(found, wanted), ("found %s, wanted %s"):format(vim.inspect(found), vim.inspect(wanted)))
end

local function expect_part(text, part)
  check(text:find(part, 1, true), ("%s lacks %s"):format(text, part))
end

local function wait_for(what, holds)
  assert(vim.wait(60000, holds, 5), "no " .. what)
end

local function set_text(text)
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(text, "\n"))
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), "\n")
end

local function open(path, content)
  vim.cmd.edit(vim.fn.fnameescape(path))
  wait_for("client", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
  if content then set_text(content) end
end

-- Puts the cursor where `|` stands in the first match.
local function go_to(marked)
  local before, after = marked:match("(.*)|(.*)")
  for row, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, false)) do
    local start = line:find(before .. after, 1, true)
    if start then return vim.api.nvim_win_set_cursor(0, { row, start - 1 + #before }) end
  end
  error("no line has " .. marked)
end

local function ask(method, marked)
  go_to(marked)
  local answers = vim.lsp.buf_request_sync(0, "textDocument/" .. method, vim.lsp.util.make_position_params(0, "utf-16"), 60000)
  return select(2, next(answers)).result
end

local function hover(marked)
  return (ask("hover", marked).contents.value:gsub("^```seq\n(.*)\n```$", "%1"))
end

-- The file's name, and the line from where the cursor lands.
local function definition(marked)
  local buffer = vim.api.nvim_get_current_buf()
  assert(vim.lsp.util.show_document(ask("definition", marked), "utf-16", { focus = true }))
  local found = vim.fn.expand("%:t") .. ": " .. vim.api.nvim_get_current_line():sub(vim.fn.col("."))
  vim.api.nvim_set_current_buf(buffer)
  return found
end

local function offers(marked)
  return " " .. table.concat(vim.tbl_map(function(item) return item.label end, ask("completion", marked)), " ") .. " "
end

local function wait_for_problems(wanted)
  local function problems()
    return vim.tbl_map(function(problem)
      return vim.api.nvim_buf_get_text(0, problem.lnum, problem.col, problem.end_lnum, problem.end_col, {})[1] .. ": " .. problem.message
    end, vim.diagnostic.get(0))
  end
  vim.wait(30000, function() return vim.deep_equal(problems(), wanted) end, 5)
  expect(problems(), wanted)
end

local library = [[
# Keeps a share of what it has seen. ``` [not a link](x)
cell Leaky[H](x) {
  state h: [H]
  gate keep[H](x, h)
  h' = keep * h + dense[H](x)
  return h'
}]]

local program = [=[
import "my cells.seq"

const H = 24

decoder Writer(letter, memory: seq) {
  let context = Global[Additive[H]](rnn.h, memory)
  let rnn = LSTM[H, forget_bias = 2](concat(embed[8](letter), context), h: last(memory))
  let 𝐲 = dense[size(letter)](rnn)
  let mean = mean(𝐲) * 0
  return if H > 0 then 𝐲 + mean else context
}

model Reverse(word: chars) -> letters: words {
  let memory = Leaky[H](embed[8](word))
  return Writer(previous(letters), memory)
}

train {
  optimizer: adam
}]=]

local function edit(old, new)
  set_text((program:gsub(vim.pesc(old), new, 1)))
end

vim.o.virtualedit = "onemore"
vim.fn.writefile(vim.split(library, "\n"), "my cells.seq")
open("model.seq", program)
expect(vim.bo.commentstring, "# %s")

-- Colours
for marked, group in pairs({ ["|decoder"] = "seqKeyword", ["|let rnn"] = "seqKeyword", ["|LSTM"] = "seqCall", ["= |24"] = "seqNumber", ["(|word"] = "" }) do
  go_to(marked)
  expect(vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), 1), "name"), group)
end

-- Diagnostics, as the text changes. `𝐲` is two units of UTF-16.
edit("𝐲 + mean", "𝐲 + maen")
wait_for_problems({ "maen: nothing is named `maen` here\nhelp: did you mean `mean`?" })
edit("const H = 24", "const H = = 24")
wait_for_problems({ "=: expected an expression, found `=`" })
edit("const H = 24", "const H = 24\nconst Spare = 1")
wait_for_problems({ "Spare: the constant `Spare` is never used\nhelp: remove it, or if it is meant to stay, name it `_Spare`" })
expect(vim.diagnostic.get(0)[1].severity, vim.diagnostic.severity.WARN)
set_text(program)
wait_for_problems({})

-- Hover
expect(hover("let |context"), "context: [24] along letters   # result.context")
expect(hover("(rnn.|h,"), "h: [24] along letters   # result.rnn.1.h\n\nstate h: [H]")
expect_part(hover("last(|memory"), "memory: [24] along word\n")
expect_part(hover("](|letter)"), "letter: token along letters\n")
expect_part(hover("then 𝐲 + |mean"), "mean: [] along letters")
expect(hover("mean(𝐲) |* 0"), "this is [] along letters")
expect_part(hover("Additive[|H"), "H = 24\n")
expect(hover("|dense"), "gives [size(letters)] along letters\n\n# W @ concat(a, b, ...) + b, with weights of its own.\ndense[N](a, b, ..., bias: 0, init: INITIALISER, along: AXIS)")
expect(hover("|Leaky"), "gives [24] along word\n\n# Keeps a share of what it has seen. ``` [not a link](x)\ncell Leaky[H](x)")
expect_part(hover("|optimizer"), "adam, adamw")
expect_part(hover(": |chars"), "Unicode")

-- Definitions
expect(definition("Global[Additive[H]](|rnn"), "model.seq: rnn = LSTM[H, forget_bias = 2](concat(embed[8](letter), context), h: last(memory))")
expect(definition("else |context"), "model.seq: context = Global[Additive[H]](rnn.h, memory)")
expect(definition("= |LSTM"), "classic_cells.seq: LSTM[H, forget_bias = 1](x) {")
expect(definition("|forget_bias"), "classic_cells.seq: forget_bias = 1](x) {")
expect(definition("(rnn.|h,"), "classic_cells.seq: h: [H]")
expect(definition("|Leaky"), "my cells.seq: Leaky[H](x) {")
expect_part(definition('"my |cells'), "my cells.seq: # Keeps")
expect(ask("definition", "mean = |mean"), nil)

-- Completion, on lines that are not finished
edit("  let mean = mean(𝐲) * 0", "  let mean = tanh(rnn.")
expect(offers("tanh(rnn.|"), " h c input forget output candidate c' h' x H forget_bias ")
edit("mean(𝐲) * 0", "𝐲.")
expect(offers("mean = 𝐲.|"), " W b ")
edit("mean(𝐲) * 0", "memory.ke")
expect_part(offers("memory.ke|"), " keep ")
edit("mean(𝐲) * 0", "con + )")
expect_part(offers("= con| +"), " context rnn 𝐲 letter memory H Writer Leaky RNN ")
expect_part(hover("let |context"), "context: [24]")
edit("  return Writer", "  le\n  return Writer")
expect(offers("  le|"), " let gate param state axis shared return loss ")
edit("word: chars", "word: ch")
expect(offers("word: ch|"), " chars words pieces label labels series ")
edit("optimizer: adam", "optimizer: a\n  ra")
expect(offers("optimizer: a|"), " adam adamw sgd adadelta rmsprop ")
expect_part(offers("  ra|"), " rate clip ")
set_text("# a comment\ncell Open[H](x) {\n  state h: [H]\n  h' = tanh(dense[H](x, ")
expect_part(offers("(x, |"), " h h' x H Open ")
expect(offers("# a com|ment"), "  ")
for name in table.concat(vim.fn.readfile(arg[1] .. "/compiler/elaborate/builtins.c"), "\n"):gmatch('\n    {"([%w_]+)",') do
  expect_part(offers("(x, |"), " " .. name .. " ")
end

-- A fixed axis
set_text([=[
model M(t: words) -> y: label {
  axis head: 2
  let parts = split(embed[6](t), head)
  return dense[size(y)](last(join(parts, head)))
}]=])
expect_part(hover("let |parts"), "parts: [3] along t, head")
expect_part(hover("(parts, |head"), "axis head: 2")
expect_part(definition("(parts, |head"), ": head: 2")
expect_part(offers("(parts, |"), " head ")

-- A weight's factors
set_text([=[
const Slow = 0.1
model M(x: [2]) -> y: [2] {
  param w: [2](rate: Slow, we) = range(2)
  return w * x
}]=])
expect(offers("Slow, we|"), " rate weight_decay ")
expect_part(offers("rate: Sl|"), " Slow ")
expect_part(definition("rate: |Slow"), ": Slow = 0.1")

-- Definitions that are not finished, a family, and a constant that names a cell
set_text([=[
const Cell = LSTM
cell Half[H](x) {
  state h: [H]
}
model M(t: words) -> y: label {
  let half = Half[3](f[0])
  let f[0] = embed[3](t)
  let f[k in 1..2] = Cell[k, forget_bias = 0](f[k - 1])
  let r = GRU[4](embed[8](t))
  let n = r.h'
  let z = r.
}]=])
expect(hover("state |h"), "h: [3] along t   # half.h")
expect(ask("hover", "let |half"), nil)
expect_part(offers("let z = r.|"), " reset update ")
expect_part(hover("r.|h'"), "h': [4] along t   # r.1.h'\n")
expect_part(hover("](|f[k - 1]"), "f: [3] along t   # f.0\nf: [1] along t   # f.1\n")
expect(definition("|forget_bias"), "classic_cells.seq: forget_bias = 1](x) {")

-- Several outputs, a nested port and terms of the loss
local several = [=[
model M(text: words, spelling: chars within text) -> intent: label,
    slots: labels along text {
  param moves: [size(slots), size(slots)] = 0
  let letters = GRU[3](embed[2](spelling))
  let h = concat(embed[4](text), last(letters))
  let path = crf(dense[size(slots)](h), moves)
  let logits = dense[size(intent)](max(h, over: text))
  return intent = logits
  return slots = path
  loss tagging = path.loss
  loss meaning = cross_entropy(logits, intent)
}]=]
local function edit_several(old, new)
  set_text((several:gsub(vim.pesc(old), new, 1)))
end
set_text(several)
wait_for_problems({})
go_to("chars |within")
expect(vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), 1), "name"), "seqKeyword")
expect_part(hover("let |letters"), "letters: [3] along spelling")
expect_part(hover("return |slots"), "slots: token along text\n")
expect_part(hover("let |path"), "path: crf of [size(slots)] along text")
expect(hover("loss |tagging"), "tagging: [] along text   # loss.tagging")
expect(hover("path.|loss"), "loss: [] along text\n\n# The default loss of the output that this is returned as.\nloss")
expect_part(definition("within |text"), ": text: words,")
expect_part(definition("return |slots"), ": slots: labels along text {")
expect_part(definition("(logits, |intent"), ": intent: label,")
expect_part(definition("= |path.loss"), ": path = crf(")
expect(offers("return |slots"), " intent slots ")
expect_part(offers("return slots = |path"), " path logits ")
expect_part(offers("within |text"), " text ")
edit_several("path.loss", "path.")
expect(offers("= path.|"), " loss W b ")
edit_several("slots: labels along text {", "slots: la {")
expect(offers("slots: la|"), " chars words pieces label labels series ")
edit_several("return slots = path", "return sl")
expect(offers("return sl|"), " intent slots ")
expect_part(hover("let |h"), "h: [7]")
edit_several("  return slots = path\n", "")
expect_part(hover("let |h"), "h: [7]")

-- Formatting
set_text((program:gsub(" = ", "="):gsub("\n  ", "\n\t")))
vim.lsp.buf.format({ timeout_ms = 60000 })
expect(text(), program)

-- An import that is changed and not saved, where a definition has no call
open("my cells.seq")
expect(hover("gate |keep"), "keep: [H]")
set_text((library:gsub("keep %* h", "keep * h[0:2]")))
open("model.seq")
wait_for_problems({ "Leaky[H](embed[8](word)): in my cells.seq: `*` needs equal shapes, found [24] and [2]" })
assert(#failures == 0, table.concat(failures, "\n"))
print("done")

return { cmd = { "seqc", "lsp" }, filetypes = { "seq" } }

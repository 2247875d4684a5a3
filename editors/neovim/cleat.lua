-- Cleat's language server, for Neovim 0.12 or newer. Save this as ~/.config/nvim/plugin/cleat.lua.

-- Neovim takes .cl for Lisp.
vim.filetype.add({ extension = { cl = "opencl" } })

vim.lsp.config("cleat", {
  cmd = { "cleat", "lsp" },
  filetypes = { "opencl" },
  root_markers = { "cleat.toml", ".git" },
  -- The server drops stale work itself, so it may hear of every edit at once.
  flags = { debounce_text_changes = 0 },
  on_attach = function(client, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    vim.lsp.codelens.enable(true, { bufnr = buffer })
    vim.lsp.completion.enable(true, client.id, buffer)
  end,
})
vim.lsp.enable("cleat")

-- Edits a kernel in headless Neovim, set up as the manual says, and checks what it shows.

local function wait_for(what, look)
  local found
  local is_found = vim.wait(60000, function()
    found = look()
    return found
  end, 10)
  assert(is_found, "Neovim never showed " .. what)
  print("shown: " .. what)
  return found
end

local function diagnostic(severity, text)
  return vim.iter(vim.diagnostic.get(0, { severity = severity })):find(function(found)
    return found.message:find(text, 1, true)
  end)
end

local function hint_at(line)
  return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):find(function(found)
    return found.inlay_hint.position.line == line and found.inlay_hint.label:find("cycles")
  end)
end

-- Calls what a key is bound to, and waits for the window that it opens.
local function pop_up(open, text)
  open()
  local window = wait_for(text, function()
    return vim.iter(vim.api.nvim_list_wins()):find(function(window)
      local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false)
      return vim.api.nvim_win_get_config(window).relative ~= ""
        and table.concat(lines, "\n"):find(text, 1, true)
    end)
  end)
  vim.api.nvim_win_close(window, true)
end

vim.fn.writefile({ 'target = "x86-64-v3"', 'define = ["SCALE=0.1"]' }, "cleat.toml")
vim.fn.writefile({
  "kernel void scale(global float *p) {",
  "    int i = get_global_id(0);",
  "    /* é😀 */ p[i] = sqrt(p[j]) * SCALE;",
  "}",
}, "scale.cl")
vim.cmd.edit("scale.cl")

local wrong = wait_for("an error", function() return diagnostic("ERROR", "identifier 'j'") end)
local row, column = wrong.lnum, wrong.col
assert(vim.api.nvim_buf_get_text(0, row, column, row, wrong.end_col, {})[1] == "j")

-- Nothing is saved from here on.
vim.api.nvim_buf_set_text(0, row, column, row, column + 1, { "i" })
wait_for("no error", function() return not diagnostic("ERROR", "") end)
wait_for("advice", function() return diagnostic("INFO", "double") end)
wait_for("cycles", function() return hint_at(2) end)
vim.api.nvim_buf_set_lines(0, 0, 0, false, { "", "" })
wait_for("cycles that follow an edit", function() return hint_at(4) and not hint_at(1) end)
wait_for("a summary", function()
  return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):find(function(found)
    return found.lens.range.start.line == 2 and found.lens.command.title:find("per work%-item")
  end)
end)

vim.api.nvim_win_set_cursor(0, { 5, column })
pop_up(vim.lsp.buf.hover, "vsqrtps")
pop_up(vim.lsp.buf.signature_help, "float sqrt(float)")

vim.api.nvim_win_set_cursor(0, { 4, #"    int i = get_g" })
local client = vim.lsp.get_clients({ name = "cleat" })[1]
local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
local offered = client:request_sync("textDocument/completion", place, 60000, 0).result
assert(vim.iter(offered):find(function(item) return item.label == "get_group_id" end))
print("offered: get_group_id\n")

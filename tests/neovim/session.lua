-- Opens a file with the set-up of docs/editor.md, surveys it, takes the quick fix on one line and
-- saves. Prints the lenses that Neovim showed, as JSON.

local server, file, line = arg[1], arg[2], tonumber(arg[3])

local function wait_for(what, condition)
  assert(vim.wait(120000, condition, 20), "gave up waiting for " .. what)
end

local function lenses_on_line()
  local titles = {}
  for _, shown in ipairs(vim.lsp.codelens.get({ bufnr = 0 })) do
    if shown.lens.range.start.line == line - 1 then
      table.insert(titles, shown.lens.command.title)
    end
  end
  return table.concat(titles, " | ")
end

vim.lsp.config("looplens", {
  cmd = { server, "lsp" },
  filetypes = { "c", "cpp", "rust" },
  root_markers = { "looplens.toml", "Cargo.toml", ".git" },
})
vim.lsp.enable("looplens")
vim.lsp.codelens.enable(true)
vim.lsp.inlay_hint.enable(true)
vim.cmd.edit(vim.fn.fnameescape(file))

local seen = {}
wait_for("a lens", function() return lenses_on_line() ~= "" end)
seen.before = lenses_on_line()

local client = vim.lsp.get_clients({ name = "looplens" })[1]
seen.encoding = client.offset_encoding
client:exec_cmd({ command = "looplens.survey", arguments = { { uri = vim.uri_from_bufnr(0) } } })
wait_for("the times", function() return lenses_on_line():find("%% time") ~= nil end)
seen.after = lenses_on_line()
wait_for("a hint with a time", function()
  local labels = vim.tbl_map(function(shown) return shown.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
  seen.hint = vim.iter(labels):find(function(label) return label:find("%%") end)
  return seen.hint ~= nil
end)

vim.api.nvim_win_set_cursor(0, { line, 0 })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait_for("the fix", function() return vim.bo.modified end)
vim.cmd.write()
io.stdout:write(vim.json.encode(seen))

-- Size columns by their contents, not by the dashes under their headers. Where text must wrap, Typst would
-- make the columns equal, so there each gets room for its longest word, and more if its cells are long.
local FITS = 92 -- characters in a line of the page
local REFERENCE = "Figure~2.10" -- about as long as any reference, once it is resolved
local WORD, LINE = "[^ \n]+", "[^\n]+"

-- Markdown's tables have no other way to break a line, and Typst would drop this one.
function RawInline(raw)
  if raw.text == "<br>" then return pandoc.LineBreak() end
end

local function text_of(cell)
  return pandoc.utils.stringify(cell.contents:walk({
    Cite = function() return pandoc.Str(REFERENCE) end,
    LineBreak = function() return pandoc.Str("\n") end,
  }))
end

local function length_of_longest(pattern, text)
  local longest = 0
  for part in text:gmatch(pattern) do longest = math.max(longest, pandoc.text.len(part)) end
  return longest
end

function Table(tbl)
  local line, room, shares = 0, 0, {}
  for column = 1, #tbl.colspecs do
    local header = tbl.head.rows[1] and text_of(tbl.head.rows[1].cells[column]) or ""
    local word, longest = length_of_longest(WORD, header) + 1, 0
    for _, row in ipairs(tbl.bodies[1].body) do
      local text = text_of(row.cells[column])
      word = math.max(word, length_of_longest(WORD, text))
      longest = math.max(longest, length_of_longest(LINE, text))
    end
    shares[column] = 2 + math.max(word, math.min(longest, 4.5 * math.sqrt(longest), 45))
    line, room = line + 2 + math.max(longest, pandoc.text.len(header)), room + shares[column]
  end
  local wraps = line > FITS + 2 * #shares and quarto.doc.is_format("typst")
  tbl.colspecs = tbl.colspecs:map(function(spec, column)
    return { spec[1], wraps and shares[column] / room or nil }
  end)
  return tbl
end

-- Typst would join the hyphens of an option (--time) or of a fusion gene (BCR--ABL1) into a dash.
function Str(word)
  if not (quarto.doc.is_format("typst") and word.text:find("%-%-")) then return end
  local parts = pandoc.Inlines({})
  for before, hyphens in word.text:gmatch("([^-]*)(-*)") do
    parts:extend({ pandoc.Str(before), pandoc.RawInline("typst", ("\\-"):rep(#hyphens)) })
  end
  return parts
end

-- A chapter's findings can only be written after the cells that compute them, but are read first.
-- This moves each `.summary` block up to stand before its chapter's first section.
function Pandoc(document)
  local blocks, first_section = pandoc.Blocks({}), nil
  for _, block in ipairs(document.blocks) do
    if block.t == "Header" and block.level == 1 then
      first_section = nil
    elseif block.t == "Header" and not first_section then
      first_section = #blocks + 1
    end
    if block.t == "Div" and block.classes:includes("summary") and first_section then
      for offset, part in ipairs(block.content) do
        blocks:insert(first_section + offset - 1, part)
      end
    else
      blocks:insert(block)
    end
  end
  document.blocks = blocks
  return document
end

-- The reference's entries are sections for the HTML's search, but would fill the PDF's table of contents.
function Header(heading)
  if heading.classes:includes("entry") and quarto.doc.is_format("typst") then
    heading.level = 3
    return heading
  end
end

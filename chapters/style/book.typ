// Without this, a table longer than the page silently loses rows.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
// Figures float, so that one which does not fit leaves no gap.
#show figure.where(kind: "quarto-float-fig"): set figure(placement: auto)
#set place(clearance: 2.2em)
#set par(first-line-indent: 0pt, spacing: 1em, leading: 0.58em)
#show figure.caption: set text(size: 9pt)
#show figure.caption.where(position: top): set block(sticky: true)
#show raw.where(block: true): set text(size: 7.5pt)
#show raw.where(block: true): set par(justify: false)
#show block.where(fill: rgb("#f1f3f5")): set par(justify: false) // highlighted code

#set table(inset: (x: 4pt, y: 3.5pt), fill: (_, row) => if calc.odd(row) { luma(246) })
#show table.cell.where(y: 0): strong
#show table.cell: set block(breakable: false)
#show table: set par(justify: false, first-line-indent: 0pt)
// A table of many columns gets smaller type, so that it fits the page. One that fits a page is kept whole.
#show table: it => {
  set text(size: calc.min(8.5pt, 85pt / it.columns.len()), hyphenate: false)
  layout(room => block(breakable: measure(it, width: room.width).height > 21.5cm, it))
}
#show table: it => {
  show "_": "_" + sym.zws // a long name may wrap here
  it
}

// The template's header names the last numbered section, even in a later chapter.
#set page(numbering: "1", header: context {
  let chapter = query(heading.where(level: 1)).rev().find(it => it.location().page() <= here().page())
  if chapter != none and chapter.location().page() < here().page() {
    block(width: 100%, inset: (bottom: 5pt), stroke: (bottom: 0.5pt), chapter.body)
  }
})
#show heading.where(level: 5): set text(weight: "regular", style: "italic")

// The template's chapter numbers end in a full stop, which does not belong inside a sentence.
#show ref: it => {
  let target = it.element
  if target == none or target.func() != heading or target.level != 1 { return it }
  let number = numbering(target.numbering, ..counter(heading).at(target.location())).trim(".")
  link(target.location())[#if number.contains(regex("\\d")) [Chapter] else [Appendix]~#number]
}

// The template gives this heading an empty page.
#show heading.where(body: [Appendices]): none
#show heading.where(body: [Appendices]): set heading(outlined: false)

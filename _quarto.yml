project:
  type: book
  execute-dir: project

book:
  title: survsel
  subtitle: Gene selection for survival and response, in three papers reproduced
  author: The survsel developers
  output-file: survsel
  downloads: [pdf]
  chapters:
    - index.qmd
    - chapters/methods.qmd
    - chapters/simulation.qmd
    - chapters/opl.qmd
    - chapters/breast.qmd
    - chapters/accuracy.qmd
    - chapters/discoveries.qmd
    - chapters/your-data.qmd
    - chapters/advice.qmd
    - chapters/references.qmd
  appendices:
    - chapters/reproducing.qmd
    - chapters/supplement.qmd
    - chapters/reference.qmd

bibliography: references.bib
lang: en-GB
filters: [chapters/style/layout.lua, chapters/style/tables.lua, chapters/style/hyphens.lua]

execute:
  daemon: false # a kernel kept alive would go on running old code

# Code is folded in HTML and left out of the PDF, except where a cell or a chapter's header asks for it.
format:
  html:
    theme: [default, chapters/style/book.scss] # the other themes fetch web fonts
    html-math-method: mathml
    code-fold: true
    code-overflow: wrap
    include-after-body: chapters/style/previews.html
    fig-format: retina
  typst:
    citeproc: true
    echo: false
    toc-depth: 2
    page-numbering: false # book.typ starts it, so that the cover has none
    fig-format: svg
    include-in-header: chapters/style/header.typ
    include-before-body: chapters/style/book.typ

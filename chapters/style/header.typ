// The PDF is read on screens: no blank pages before chapters.
#show pagebreak.where(to: "odd"): pagebreak(weak: true)

// The first page says which data this copy ran on, and the cover repeats it.
#show <cover-note>: set block(width: 100%, inset: 8pt, fill: luma(243))
#set page(foreground: context if here().page() == 1 {
  for note in query(<cover-note>) {
    place(bottom + center, dy: -3cm, block(width: 13cm, align(left, text(size: 11pt, note.body))))
  }
})

// One page for each entry of a form, as large as its field. `pdf_form.py` makes each page that field's appearance.
#set text(font: "Libertinus Serif", hyphenate: false)
#set par(leading: 0.4em)

#for entry in json(bytes(sys.inputs.data)) {
  let (width, height) = (entry.width * 1pt, entry.height * 1pt)
  let lines = entry.text.split("\n").map(line => [#line]).join(if entry.wraps { linebreak() } else { [ ] })
  page(width: width, height: height, margin: 0pt, context {
    let drawn(size) = text(size * 1pt, if entry.cells > 0 {
      grid(columns: (width / entry.cells,) * entry.cells, align: center, ..entry.text.clusters())
    } else {
      block(width: if entry.wraps { width } else { auto }, inset: (x: 2pt, y: if entry.wraps { 3pt } else { 0pt }), lines)
    })
    let fits(size) = {
      let needed = measure(drawn(size))
      let words = if entry.wraps { entry.text.split().map(word => measure(text(size * 1pt, word)).width) } else { () }
      calc.max(needed.width - 0.1pt, ..words) <= width and needed.height <= height
    }
    let size = range(entry.size, 4, step: -1).find(fits)
    if size == none { panic("the text is too long for the field " + entry.name) }
    place((left, center, right).at(entry.side) + if entry.wraps { top } else { horizon }, drawn(size))
  })
}

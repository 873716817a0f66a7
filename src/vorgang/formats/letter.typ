// A letter on A4, laid out for a window envelope (DIN 5008, form B). `letter.py` gives it a tree of plain data.
#let data = json(bytes(sys.inputs.data))
#let has-head = data.letterhead != none

#set document(title: data.title)
#set text(font: "Libertinus Serif", size: 11pt, lang: data.language, hyphenate: false)
#set par(spacing: 1.25em)
#set page(
  paper: "a4",
  margin: (left: 25mm, right: 20mm, top: 25mm, bottom: if has-head { 38mm } else { 25mm }),
  background: context if has-head and here().page() == 1 { image(data.letterhead, width: 100%, height: 100%, fit: "contain") },
  footer: context if counter(page).final().first() > 1 { align(right, text(9pt, counter(page).display("1 / 1", both: true))) },
  footer-descent: 3mm,
)
#show heading: set block(above: 1.6em, below: 1.1em)
#show heading: set text(11pt)
#show heading.where(level: 1): set text(13pt)
// A very long word would run off the page.
#show regex("\S{40,}"): word => word.text.clusters().map(box).join()

#let draw(node) = {
  if type(node) == str { return node.split("\n").map(line => [#line]).join(linebreak()) }
  let parts = if node.tag == "table" { () } else { node.parts.map(draw) }
  let body = parts.sum(default: [])
  if node.tag == "p" { par(body) }
  else if node.tag == "strong" { strong(body) }
  else if node.tag == "em" { emph(body) }
  else if node.tag == "heading" { heading(level: node.level, body) }
  else if node.tag == "ul" { list(..parts) }
  else if node.tag == "ol" { enum(start: node.start, ..parts) }
  else if node.tag == "blockquote" { pad(left: 8mm, body) }
  else if node.tag == "hr" { line(length: 100%, stroke: 0.5pt) }
  else if node.tag == "img" { box(image(node.file, height: 15mm)) }
  else if node.tag == "table" {
    let (head, ..rows) = node.rows.map(row => row.map(draw))
    table(
      columns: node.align.map(side => if side == "right" { auto } else { 1fr }),
      align: node.align.map(side => (left: left, center: center, right: right).at(side)),
      inset: (x: 5pt, y: 6pt),
      stroke: (x, y) => (bottom: if y == 0 { 0.8pt } else { 0.3pt + luma(160) }),
      table.header(..head.map(strong)),
      ..rows.flatten(),
    )
  }
  else { body }
}

#if data.address != none {
  v(37.7mm)
  block(width: 80mm, spacing: 0pt, context {
    let address = block(width: 80mm, draw(data.address))
    block(height: calc.max(measure(address).height, 30mm), address)
  })
  align(right, data.date)
} else if has-head { v(25mm) }
#draw(data.body)

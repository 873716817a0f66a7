"""Small PDFs, written by hand."""

import zlib

FONT = b"/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >>"
PICTURE = b"q 500 0 0 700 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q\n"


def at(x, y, text):
    return b"BT /F 10 Tf %d %d Td <%s> Tj ET\n" % (x, y, text.encode("cp1252").hex().encode())


def pdf(*pages, annotations=(), catalogue=b"", trailer=b"", packed=False):
    """A page is its text, or as bytes its drawing. The annotations are on the first page, as objects 3, 4 and so on."""
    first = 3 + len(annotations)
    kids = b" ".join(b"%d 0 R" % (first + 2 * n) for n in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R %s >>" % catalogue,
        b"<< /Type /Pages /Kids [%s] /Count %d >>" % (kids, len(pages)),
        *(b"<< /Type /Annot /Rect [50 50 200 70] %s >>" % entry for entry in annotations),
    ]
    for number, page in enumerate(pages):
        if isinstance(page, str):
            page = b"".join(at(50, 800 - 12 * n, line) for n, line in enumerate(page.splitlines()))
        stream = page if packed else zlib.compress(page)
        notes = b" ".join(b"%d 0 R" % n for n in range(3, first) if number == 0)
        objects += [
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << %s >> /Contents %d 0 R /Annots [%s] >>"
            % (FONT, len(objects) + 2, notes),
            b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    body, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, entry in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, entry)
    end = b"trailer\n<< /Size %d /Root 1 0 R %s >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, trailer, len(body))
    return body + table + end


def locked():
    keys = b"/O <%s> /U <%s>" % (b"11" * 32, b"22" * 32)
    return pdf("Secret", trailer=b"/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 %s >>" % keys)


def terms(pages):
    return pdf(*["\n".join(["The insurer is liable as these terms and conditions say."] * 50)] * pages, "Fee 9876 EUR")

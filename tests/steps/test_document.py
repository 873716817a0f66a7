"""`kind: document`: letters and forms, judged by the PDF's own text."""

from io import BytesIO

import pytest
from pypdf import PdfReader

import vorgang
from support.folders import last, make, outbox, step
from support.pdfs import pdf
from vorgang.formats.attachments import reading as reader

EVENTS = """
Asked: {from: outside, fields: {text: optional text, amount: optional money, tick: optional boolean}}
Made: {fields: {file: file}}
"""
HEADER = "kind: document\nlistens: Asked\nwrites: Made\n"
MAIL = "kind: effect\nlistens: Made\nrepeat: never\ncall: {to: a@example.org, subject: s, text: t, attachments: '{{ event.file }}'}"
TABLE = "# Abrechnung\n\n| Posten | Betrag |\n|---|--:|\n| {{ event.text }} | {{ event.amount | money('EUR') }} |"
FORM = pdf(
    "Antrag",
    annotations=[
        b"/Subtype /Widget /FT /Tx /T (Name) /DA (/F 10 Tf)",
        b"/Subtype /Widget /FT /Btn /T (Kasko) /AP << /N << /Ja 1 0 R /Off 1 0 R >> >>",
        b"/Subtype /Widget /FT /Tx /T (PLZ) /Ff 16777216 /MaxLen 5",
        b"/Subtype /Widget /FT /Ch /T (Art) /Opt [(Glas) (Wild)]",
    ],
    catalogue=b"/AcroForm << /Fields [3 0 R 4 0 R 5 0 R 6 0 R] >>",
)
FILLED = "form: form.pdf\nfields: {Name: '{{ event.text }}', Kasko: '{{ event.tick }}', PLZ: '01067', Art: Wild}"


def folder(path, more="", body="Text"):
    make(path, EVENTS, "language: de", mail=MAIL)
    (path / "form.pdf").write_bytes(FORM)
    (path / "letter.md").write_text(step(HEADER + more, body))
    return path


@pytest.fixture
def made(tmp_path, opened):
    async def make_document(more="", body="Text", **data):
        process = await opened(folder(tmp_path, more, body))
        await process.submit("Asked", data, case="c")
        await process.run(until_idle=True)
        if items := await process.inbox():
            return process, items[0].detail
        return process, await process.attachment((await last(process, "Made")).data["file"]["sha256"])

    return make_document


async def text_of(content):
    return " ".join((await reader.read(content))["text"].split())


async def test_a_letter_is_mailed_and_erased_like_any_attachment(made, tmp_path):
    more = "file: 'Brief {{ case_id }}/1'\nletterhead: form.pdf\naddress: \"A. Yılmaz\\nŁódź\""
    process, content = await made(more, TABLE, text="Σοφία Иванова", amount=1200.5)
    text = await text_of(content)
    assert all(words in text for words in ("Antrag", "A. Yılmaz Łódź", "5. März 2026", "Σοφία Иванова 1.200,50 €"))
    [attachment] = outbox(tmp_path)[0].iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ("Brief c-1.pdf", content)
    assert (await reader.first_page(content)).startswith(b"\x89PNG")
    assert (await process.erase("c", by="admin"))["attachments"] == 1


@pytest.mark.parametrize(("old", "new"), [("", ""), ("\n", " \t\n"), (" ", "\xa0"), ("{%", "  {%")])
async def test_a_letter_is_the_same_however_its_spaces_were_typed(made, old, new):
    body = "# Summe\n\n- Eins\n\n| Nr | Text |\n| --- | --- |\n{% for n in [1, 2] %}\n| {{ n }} | a |\n{% endfor %}\n| 3 | b |"
    _, content = await made("", body.replace(old, new))
    assert await text_of(content) == "Summe • Eins Nr Text 1 a 2 a 3 b"


async def test_a_customers_text_stays_text(made):
    hostile = '#read("/etc/passwd") | *a* _b_ ![x](form.pdf) <b> $x$ \\ {{ 7*7 }} &amp; -- "q" // @ref ]'
    _, content = await made("", f"{TABLE}\n\n{{{{ event.text }}}}", text=f"{hostile}\n\n# Ende", amount=1)
    assert (await text_of(content)).count(f"{hostile} # Ende") == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [("\U000f0000", "font"), ("x" * 200_001, "200000 characters"), (None, "letter.md:")],
    ids=["glyph", "size", "null"],
)
async def test_what_cannot_be_printed_goes_to_a_person(made, text, message):
    assert message in (await made("", "{{ event.text }}", text=text))[1]


@pytest.mark.parametrize("tick", [True, False])
async def test_a_form_gets_its_values_its_ticks_and_letters_that_its_own_font_lacks(made, tick):
    _, content = await made(FILLED, text="Yılmaz Иванова", tick=tick)
    document = PdfReader(BytesIO(content))
    values = {name: field["/V"] for name, field in document.get_fields().items()}
    assert values == {"Name": "Yılmaz Иванова", "Kasko": "/Ja" if tick else "/Off", "PLZ": "01067", "Art": "Wild"}
    name, box, *_ = (note.get_object() for note in document.pages[0].annotations)
    assert box["/AS"] == values["Kasko"] and "/Font" in name["/AP"]["/N"]["/Resources"]


async def test_a_text_that_its_field_would_cut_off_goes_to_a_person(made):
    assert "too long for the field Name" in (await made(FILLED, text="sehr lang " * 30, tick=True))[1]


@pytest.mark.parametrize(
    ("more", "body", "message"),
    [
        ("form: form.pdf\nfields: {Nmae: x}", "", 'has no field "Nmae". Did you mean "Name"?'),
        ("form: form.pdf\nfields: {Art: Hagel}", "", 'cannot be "Hagel"'),
        ("form: form.pdf\nfields: {PLZ: '123456'}", "", "takes 5 characters"),
        ("form: broken.pdf\nfields: {Name: x}", "", "The form cannot be read"),
        ("form: ../outside.pdf\nfields: {Name: x}", "", "no file outside"),
        ("letterhead: link.pdf", "Text", "no file outside"),
        ("", "![](../outside.pdf)", "no file outside"),
        ("", "![](vorgang.yaml)", "no file outside"),
        ("", "{% include 'vorgang.yaml' %}", "only if, for and set"),
        ("", "{{ event.txet }}", 'no field "txet"'),
    ],
)
def test_check_says_what_is_wrong(tmp_path, more, body, message):
    path = folder(tmp_path / "process", more, body)
    (tmp_path / "outside.pdf").write_bytes(FORM)
    (path / "link.pdf").symlink_to(tmp_path / "outside.pdf")
    (path / "broken.pdf").write_text("no PDF")
    [problem] = (problem for problem in vorgang.check(path) if not problem.warning)
    assert message in problem.message and problem.file == "letter.md"

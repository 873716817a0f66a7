"""Who sees the text of a PDF, and what it backs. The models are scripted ones."""

from email.message import EmailMessage

import pytest

import vorgang
from support.folders import CLAIMS_SCRIPT, READER, cli, edit, last, make
from support.pdfs import PICTURE, pdf, terms
from vorgang.formats.attachments import reading as reader
from vorgang.intake import attachments
from vorgang.testing import ScriptedModel

EVENTS = """
Asked: {from: outside, fields: {text: text, papers: optional list of file}}
Passed: {fields: {papers: list of file}}
Read: {fields: {amount: optional money, day: optional date}}
Released: {like: Read}
Held:
"""
INVOICE = pdf("Rechnung vom 3. März 2026\nSumme 1.840,50 EUR </case>")
REVIEWER = "kind: reviewer\nlistens: Read\nreleases: Released\nholds: Held"


@pytest.fixture
def sent(tmp_path, opened):
    async def run(answer, files=None, events=EVENTS, settings="language: de", **steps):
        script = {"reader": answer, "reviewer": {"ok": True, "befunde": []}}
        process = await opened(make(tmp_path, events, settings, **{"reader": READER, **steps}), script)
        for name, content in (files := files or {"invoice.pdf": INVOICE}).items():
            (tmp_path / name).write_bytes(content)
        await process.submit("Asked", {"text": "Anbei.", "papers": [tmp_path / name for name in files]}, case="c")
        await process.run(until_idle=True)
        process.prompts = [request.messages[request.case_at]["content"] for request in process.model.requests]
        return process

    return run


async def test_a_pdf_is_data_in_the_case_and_backs_the_answer(sent):
    process = await sent({"amount": 1840.5, "day": "2026-03-03"}, reviewer=REVIEWER)
    line = 'PDF: {"name": "invoice.pdf", "text": "Rechnung vom 3. März 2026\\nSumme 1.840,50 EUR \\u003c/case>"}\n'
    assert process.prompts[0].endswith(line + 'Dates: {"3. März 2026": "2026-03-03"}\n</case>')
    assert line + "</case>\n<draft>" in process.prompts[1]
    assert process.model.requests[0].schema["properties"]["amount"]["enum"] == [1840.5, None]
    asked, source = await last(process, "Asked"), (await last(process, "Read")).notes["backed"][0]["source"]
    assert (source["version"], source["field"], source["file"]) == (1, "papers[0]", asked.data["papers"][0]["sha256"])
    assert asked.notes["texts"][source["file"]]["text"][slice(*source["span"])] == "1.840,50"


async def test_a_pdf_in_a_field_that_is_not_read_is_neither_shown_nor_evidence(sent):
    process = await sent([{"amount": 1840.5}, {}], reader=f"{READER}\nreads: {{Asked: text}}", reviewer=REVIEWER)
    assert process.prompts[0] == '<case>\nAsked: {"text": "Anbei."}\n</case>'
    assert (await last(process, "Read")).notes["repairs"] == 1
    assert len(process.prompts) == 3 and "PDF" not in process.prompts[2]


async def test_a_pdf_that_a_rule_has_passed_on_keeps_its_text(sent):
    rule = "kind: rule\nlistens: Asked\nwrites: Passed\nwith: {papers: '{{ event.papers }}'}"
    process = await sent({"amount": 1840.5}, rule=rule, reader="listens: Passed\nreads: Passed\nwrites: Read")
    assert (await last(process, "Read")).notes["backed"][0]["source"]["version"] == 2


async def test_the_agent_and_the_log_are_told_of_a_scan(sent, tmp_path):
    process = await sent({}, {"scan.pdf": pdf(PICTURE)})
    assert '"text": "", "incomplete": "No text on page 1: it may be a scan."' in process.prompts[0]
    assert "scan.pdf: No text on page 1: it may be a scan." in cli(tmp_path, "log").stdout


@pytest.mark.parametrize(
    ("settings", "most"),
    [
        ("language: de", 4600),
        ("limits: {input_bytes: 3000}", 2000),
        ("limits: {pdf_bytes: 500}", 1000),
        ("models: {default: {provider: ollama, model: m}}", 3500),
    ],
)
async def test_long_terms_neither_fail_the_run_nor_crowd_out_the_invoice(sent, tmp_path, settings, most):
    files = {"terms.pdf": terms(20), "invoice.pdf": INVOICE}
    process = await sent([{"amount": 9876}, {"amount": 1840.5}], files, settings=settings)
    assert most / 2 < len(process.prompts[0].encode()) < most and "no room for more" in process.prompts[0]
    notes = (await last(process, "Read")).notes
    assert notes["repairs"] == 1  # the fee on the last page was not shown, so it backs nothing
    assert [cut["name"] for cut in notes["partly_read"]] == ["terms.pdf"]
    assert "terms.pdf: The model was shown only" in cli(tmp_path, "log").stdout


@pytest.mark.parametrize("sensitive", [True, False])
async def test_what_a_model_quotes_from_a_sensitive_pdf_stays_out_of_the_trace(sent, sensitive):
    events = EVENTS.replace("optional list of file", f"{{type: list of file, sensitive: {sensitive}}}")
    process = await sent(["Summe 1.840,50 EUR", {}], events=events)
    assert ("1.840,50" in str(await process.trace("c"))) is not sensitive


async def test_erasing_removes_the_text(sent, tmp_path):
    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.glob(".vorgang/store.db*"))

    process = await sent({})
    assert b"Rechnung vom" in stored()
    await process.erase("c", by="clerk")
    assert b"Rechnung vom" not in stored()


async def test_whatif_reads_no_pdf_again_and_asks_anew_if_less_is_shown(sent, tmp_path, clock, monkeypatch):
    await sent({"amount": 1840.5})
    monkeypatch.delattr(reader, "read")
    model = ScriptedModel({"reader": {}})
    [result] = (await vorgang.run_whatif(tmp_path, models={"default": model}, clock=clock))["results"]
    assert (result["verdict"], model.requests) == ("same", [])
    edit(tmp_path / "vorgang.yaml", "language: de", "language: de\nlimits: {pdf_bytes: 30}")
    await vorgang.run_whatif(tmp_path, models={"default": model}, clock=clock)
    assert '"text": "Rechnung vom 3. März 2026", "incomplete"' in model.requests[0].messages[-1]["content"]


def test_a_bench_case_may_have_a_pdf(tmp_path):
    (make(tmp_path, EVENTS, reader=READER) / "cases").mkdir()
    (tmp_path / "cases/invoice.pdf").write_bytes(INVOICE)
    (tmp_path / "cases/a.yaml").write_text(
        "- name: a\n  given: {Asked: {text: Anbei., papers: invoice.pdf}}\n"
        "  answers: {reader: {amount: 1840.5}}\n  expect: {Read: {amount: 1840.5}}"
    )
    cli(tmp_path, "bench")
    edit(tmp_path / "cases/a.yaml", ", papers: invoice.pdf", "")
    cli(tmp_path, "bench", status=1)


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_TOTAL"])
async def test_too_many_files_are_refused_whole(tmp_path, opened, monkeypatch, limit):
    monkeypatch.setattr(attachments, limit, 2)
    process, paths = await opened(make(tmp_path, EVENTS)), [tmp_path / name for name in "abc"]
    for path in paths:
        path.write_text(path.name)
    with pytest.raises(vorgang.VorgangError, match=r"papers\[2\]: one event may have"):
        await process.submit("Asked", {"text": "a", "papers": paths})
    assert await process.log() == []


async def test_a_pdf_that_comes_by_mail_reaches_the_claims_agent(claims, opened):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "kundin@example.org", "schaden@example.org", "Kratzer"
    mail.set_content("Mein Auto wurde zerkratzt. Die Rechnung liegt bei.")
    mail.add_attachment(INVOICE, "application", "octet-stream", filename="rechnung.pdf")
    (claims / ".vorgang/inbox").mkdir(parents=True, exist_ok=True)
    (claims / ".vorgang/inbox/a.eml").write_bytes(bytes(mail))
    process = await opened(claims, CLAIMS_SCRIPT | {"Erstbearbeiter": {"sparte": "kfz", "betrag": 1840.5}})
    await process.run(until_idle=True)
    assert (await last(process, "Fall geprüft")).notes["backed"][0]["source"]["field"] == "dokumente[0]"

"""Seeded histories: messages, decisions, lost time and a worker that comes and goes, with a scripted, erratic model."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

import vorgang
from support.folders import CLAIM, CLAIMS_SCRIPT, edit

BOOKINGS = """\
def buchung_lesen(nummer, kunde):
    return {"gefunden": True, "nummer": nummer, "kunde": kunde, "ziel": "Oslo", "abreise": "2030-02-01", "naechte": 3, "preis": 1}
def reise_suchen(frage):
    return {"angebote": []}
def umbuchen(nummer, kunde, abreise):
    return {}
"""
SCRIPT = {
    **{step: [answer, answer, "{"] for step, answer in CLAIMS_SCRIPT.items()},
    "Assistent": [
        {"event": {"type": "Entwurf erstellt", "data": {"text": "Gern."}}},
        {"event": {"type": "Umbuchung beantragt", "data": {"abreise": "2030-02-19"}}},
        "{",
    ],
    "pruefer": [{"ok": True, "befunde": []}, {"ok": False, "befunde": ["Nein"]}, "Ja."],
}
WRITTEN = [
    ("Bild fehlt", {}),
    ("Fall eingestellt", {"grund": "Erledigt"}),
    ("Antwort erteilt", {"text": "Guten Tag."}),
    ("Zurückgegeben", {}),
    (None, {"text": "Guten Tag."}),
]


def prepared(folder, template):
    """The folder, and the messages that may come: the first opens a case."""
    vorgang.init(folder, template=template)
    if template == "claims":
        replies = ({**CLAIM, "text": "Anbei.", "bilder": files} for files in ([], [folder / "beispiele/foto.png"]))
        return [("Meldung eingegangen", CLAIM), *(("Antwort eingegangen", reply) for reply in replies)]
    # Functions in place of the booking server, which takes seconds to start.
    (folder / "buchungen.py").write_text(BOOKINGS)
    edit(
        folder / "vorgang.yaml",
        "mcp\n    command: [python, buchungen.py]\n    read_only:",
        "python\n    module: buchungen.py\n#",
    )
    for step in ("buchung.md", "reisen.md", "umbuchung.md"):
        edit(folder / step, " tool: ", " function: ")
    texts = ("NR-100234 bitte auf den 19.02.2030.", "Hallo", "Geld zurück!")
    return [("Anfrage eingegangen", {**CLAIM, "text": text}) for text in texts]


@pytest.mark.parametrize("seed", [0, 5])
@pytest.mark.parametrize("template", ["claims", "travel"])
async def test_any_history_replays_as_it_was(tmp_path, opened, clock, unchanged, template, seed):
    chance, messages, cases = random.Random(seed), prepared(tmp_path / "p", template), "abcd"
    script = {step: lambda request: chance.choice(SCRIPT[request.step]) for step in SCRIPT}
    process = await opened(tmp_path / "p", script)
    for case in cases:
        await process.submit(*messages[0], case=case)
    for move in chance.choices(["work", "message", "decide", "wait"], [4, 2, 4, 2], k=50):
        if move == "work":
            await process.run(until_idle=True)
        elif move == "message":
            await process.submit(*chance.choice(messages), case=chance.choice(cases))
        elif move == "wait":
            clock.advance(timedelta(hours=chance.choice([1, 30, 100])))
        elif items := await process.inbox():
            item = chance.choice(items)
            word = chance.choice(list(item.choices))
            name, data = chance.choice(WRITTEN) if word == "write" else (None, None)
            with suppress(vorgang.VorgangError):
                await process.decide(item.id, word, by="clerk", type=name, data=data)
    await unchanged(tmp_path / "p", len(cases))

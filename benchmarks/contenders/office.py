"""A claims office for pages.py: the claims example with a policy lookup and a payout, and what happens in it.

The cases really run, on a manual clock. Their model is scripted, and so are their customers and clerks.
"""

import asyncio
import json
import re
from datetime import timedelta
from pathlib import Path

import vorgang
from vorgang.app.api import handle_of
from vorgang.testing import ScriptedModel

SERIAL = 700_000  # the first policy number; it stands in a case's text and in its customer's address
PHOTO, MAIL = "beispiele/foto.png", "beispiele/nachtrag.eml"
INVOICE = Path(vorgang.__file__).parent / "examples/motor/cases/werkstatt.pdf"
ERAS = 3  # the second has another prompt, and the third another model
# The model is an empty folder: whatever the server does, it asks nobody.
SETTINGS = """\
store: {store}
language: de
timezone: Europe/Berlin
models:
  default: {{provider: local, model: {model}, price: {{input: {price}, output: 4}}}}
connections:
  post: {{type: folder, from: "Schadenservice <schaden@example.org>"}}
  postfach: {{type: folder, path: .vorgang/inbox}}
  haus: {{type: python, module: haus.py, attempts: 1}}
limits: {{output_tokens: 250}}
"""
FILES = {
    "haus.py": """\
def vertrag(nummer):
    if nummer.endswith("13"):
        raise ConnectionError("keine Antwort")
    return {"nummer": nummer}

def zahlen(betrag):
    return {"betrag": betrag}

def nachsehen(betrag):
    return {"gebucht": betrag % 37 != 0}
""",
    "vertrag.md": """\
---
name: Vertrag lesen
kind: lookup
listens: Fall vollständig
call:
  via: haus
  function: vertrag
  arguments: {nummer: "{{ case['Meldung eingegangen'].text | find('KH-######') }}"}
writes: Vertrag gelesen
with: {nummer: "{{ result.json.nummer }}"}
otherwise: Kein Vertrag
---
Liest den Vertrag.
""",
    "auszahlung.md": """\
---
name: Auszahlung
kind: effect
listens: [Vertrag gelesen, Kein Vertrag]
call: {via: haus, function: zahlen, arguments: {betrag: "{{ case['Fall geprüft'].betrag }}"}}
repeat: never
approval: {role: teamleitung, when: "case['Fall geprüft'].betrag > 4000"}
verify:
  call: {via: haus, function: nachsehen, arguments: {betrag: "{{ case['Fall geprüft'].betrag }}"}}
  expect: result.json.gebucht
  within: 2s
writes: Fall abgeschlossen
---
Zahlt aus, und sieht nach, ob gebucht wurde.
""",
}
TYPES = "\nFall vollständig:\n\nVertrag gelesen:\n  fields: {nummer: text}\n\nKein Vertrag:\n"
DAMAGES = {
    "kfz": "wurde mein Auto auf dem Parkplatz des Supermarkts zerkratzt, beide Türen sind betroffen",
    "hausrat": "ist unsere Waschmaschine ausgelaufen und hat den Schrank im Flur aufquellen lassen",
    "gebaeude": "hat ein Sturm mehrere Ziegel von unserem Dach gerissen, seither regnet es herein",
    "haftpflicht": "hat mein Hund im Park das Fahrrad eines Nachbarn umgeworfen und beschädigt",
}
# After so long, such a share of the customers who were asked has answered, and of the open items is decided.
ROUNDS = [(timedelta(hours=h), *shares) for h, *shares in ((2, 0.3, 0.3), (7, 0.4, 0.3), (26, 0.6, 0.4))]
ROUNDS += [(timedelta(hours=h), 0, share) for h, share in ((168.1, 0), (190, 0.8))]


def _edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def make(folder, store, era):
    folder = vorgang.init(folder)
    model = "second" if era == ERAS - 1 else "first"
    (folder / ".vorgang" / model).mkdir(parents=True)
    settings = SETTINGS.format(store=json.dumps(store), model=f".vorgang/{model}", price=1 + (model == "first"))
    for name, text in {**FILES, "vorgang.yaml": settings}.items():
        (folder / name).write_text(text, "utf-8")
    _edit(folder / "events.yaml", "\nBild fehlt:", f"{TYPES}\nBild fehlt:")
    _edit(folder / "weiche.md", "- writes: Fall abgeschlossen", "- writes: Fall vollständig")
    if era:
        _edit(folder / "erstbearbeiter.md", "Nenne dann Sparte", "Nenne danach Sparte")
    return folder


def scripted(chance, era):
    def read(request):
        told = request.messages[request.case_at]["content"]
        answer = {
            "sparte": next(kind for kind, damage in DAMAGES.items() if damage in told),
            "schadendatum": "2020-03-{:0>2}".format(re.search(r"am (\d+)\. März", told)[1]),
            "betrag": int(re.search(r"(\d+) Euro", told)[1]),
        }
        slip = chance.random() * (era + 1)
        return "Gern!" if slip < 0.14 else answer | {"betrag": 99999} if slip < 0.2 else answer

    question = {"text": "Danke für Ihre Meldung. Bitte senden Sie uns ein Foto des Schadens."}
    return ScriptedModel({"Erstbearbeiter": read, "Nachfrage": question})


def claim(number, chance, photo):
    damage, euros = chance.choice(list(DAMAGES.values())), chance.randrange(80, 5000)
    text = (
        f"Guten Tag,\n\nam {chance.randrange(1, 29)}. März 2020 {damage}. Der Kostenvoranschlag lautet auf {euros} "
        f"Euro. Meine Vertragsnummer ist KH-{number}. Bitte teilen Sie mir mit, wie es weitergeht.\n\nFreundliche Grüße"
    )
    return {"email": f"kunde{number}@example.org", "text": text} | ({"bilder": [photo]} if photo else {})


async def _decide(process, item):
    if item.kind == "task":
        await process.decide(item.id, "write", type="Fall eingestellt", data={"grund": "Erledigt."}, by="clerk")
    else:
        word = {"approval": "approve", "unconfirmed": "done", "failed": "retry"}[item.kind]
        await process.decide(item.id, word, by="clerk")


async def live(process, clock, chance, count):
    """Takes cases through eight days. Yields their ids, each time that they have come to rest."""
    photo, began = handle_of(process).folder / PHOTO, clock.now()
    claims = [claim(SERIAL + n, chance, photo if chance.random() < 0.7 else None) for n in range(count)]
    first = await asyncio.gather(*(process.submit("Meldung eingegangen", data) for data in claims))
    asked = [event for event in first if not event.data.get("bilder")]
    for after, answering, deciding in [(timedelta(0), 0, 0), *ROUNDS]:
        clock.advance(began + after - clock.now())
        for item in (item for item in await process.inbox() if chance.random() < deciding):
            await _decide(process, item)
        for event in [event for event in asked if chance.random() < answering]:
            asked.remove(event)
            reply = {"email": event.data["email"], "text": "Hier ist das Foto.", "bilder": [photo]}
            await process.submit("Antwort eingegangen", reply, case=event.case)
        await process.run(until_idle=True)
        yield [event.case for event in first]

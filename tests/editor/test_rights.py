"""What an editor may change, and what takes an admin. Each change is one that `check` would let through."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import vorgang
from support.folders import step
from vorgang.core.settings import Settings
from vorgang.core.steps import Step
from vorgang.editor import rights
from vorgang.editor.files import KINDS, starter
from vorgang.process import checks, loading, step_file
from vorgang.process.folder import Folder

EXAMPLES = Path(vorgang.__file__).parent / "examples"
GUIDE = re.findall(r"```\w+\n(.*?)```", (Path(__file__).parents[2] / "docs/add-a-step.md").read_text(), re.S)
PAYING = {
    "events.yaml": """\
Asked: {from: outside, fields: {text: text, iban: {type: iban, sensitive: true}}}
Read: {fields: {amount: money, day: optional date}}
Rated: {fields: {level: [low, high]}}
Clean:
Odd:
Cleared:
Refused: {final: true}
Noted:
Waited:
Paid:
""",
    "reader.md": step("listens: Asked\nwrites: Read\nlimits: {repairs: 1}"),
    "rating.md": step(
        "kind: rule\nlistens: Read\nrules:\n"
        "- {when: event.amount > 5000, writes: Rated, with: {level: high}}\n- {writes: Rated, with: {level: low}}"
    ),
    "fraud.md": step("listens: Rated\nwrites: [Clean, Odd]"),
    "clerk.md": step("kind: person\nrole: clerk\nlistens: Clean\nwrites: [Cleared, Refused]"),
    "noting.md": step("listens: Cleared\nwrites: Noted"),
    "pause.md": step("kind: timer\nlistens: Noted\nwait: 2 days\nwrites: Waited"),
    "pay.md": step("""
        kind: effect
        listens: Waited
        only_after: Clean
        call: {to: bank@example.org, subject: Pay, text: "{{ case['Read'].amount }}"}
        repeat: never
        once_per: "{{ case['Read'].day }}"
        approval: {role: lead, when: "case['Rated'].level == 'high'"}
        writes: Paid
    """),
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Most files are the same in every row of the table."""
    read = step_file.read

    def once(file, text, types, files):
        key = (file, text, repr([(kind.name, kind.schema, kind.outside) for kind in types.values()]))
        return _READ.get(key) or _READ.setdefault(key, read(file, text, types, files))

    monkeypatch.setattr(step_file, "read", once)
    monkeypatch.setattr(loading.event_types, "read", lambda texts: _events(*texts.items()))


_READ, _read_events = {}, loading.event_types.read


@cache
def _events(*texts):
    return _read_events(dict(texts))


@cache
def start(example):
    folder = Folder(EXAMPLES / example)
    files, settings = (PAYING, Settings()) if example == "paying" else (folder.files(), folder.settings())
    return loading.load(files), settings


def swap(file, old, new):
    def change(files):
        assert old in files[file]
        files[file] = files[file].replace(old, new)

    return change


def add(header, types="", file="neu.md"):
    return lambda files: files.update({file: step(header), "events.yaml": f"{files['events.yaml']}\n{types}\n"})


def declare(types):
    return lambda files: files.update({"events.yaml": f"{files['events.yaml']}\n{types}\n"})


def drop(file):
    return lambda files: files.pop(file)


def everywhere(old, new):
    return lambda files: files.update({name: text.replace(old, new) for name, text in files.items()})


def filling(template):
    return add(
        f"kind: rule\nlistens: Meldung eingegangen\nwrites: N\nwith:\n  t: >-\n    {template}", "N: {fields: {t: text}}"
    )


def doubling(count):
    header = 'kind: rule\nlistens: {}\nwrites: D{}\nwith: {{text: "{{{{ event.text ~ event.text }}}}"}}'
    heard = ["Meldung eingegangen", *(f"D{n}" for n in range(count))]
    return [add(header.format(heard[n], n), f"D{n}: {{fields: {{text: text}}}}", f"d{n}.md") for n in range(count)]


def changed(example, changes):
    before, settings = start(example)
    files = dict(before.files)
    for change in changes:
        change(files)
    after = loading.load(files)
    assert [problem for problem in checks.problems(after, settings) if not problem.warning] == []
    return before, after


FRAUD_CHECK = [
    declare(GUIDE[0]),
    lambda files: files.update({"betrugspruefung.md": GUIDE[1]}),
    swap("weiche.md", "listens: Fall geprüft\n", GUIDE[2]),
]
ORDINARY = {
    "the Betrugsprüfung of the guide": ("claims", *FRAUD_CHECK),
    "a person for its suspicions": ("claims", *FRAUD_CHECK, add("kind: person\nlistens: Verdacht gemeldet\nwrites: [Fall eingestellt, Prüfung unauffällig]")),
    "more work for a person": ("claims", *FRAUD_CHECK, swap("nachfassen.md", "listens: Frist abgelaufen", "listens: [Frist abgelaufen, Verdacht gemeldet]")),
    "rewording an agent": ("claims", swap("nachfrage.md", "kurz um das", "herzlich um das")),
    "rewording an agent that has guards": ("travel", swap("assistent.md", "kurz und in", "knapp und in")),
    "an example and a constant": ("claims", swap("nachfrage.md", "examples:", "constants: [14]\nexamples:\n  - {given: Hagel., with: {text: Ein Foto bitte.}}")),
    "a rule's condition": ("claims", swap("weiche.md", ".fehlt", ".fehlt and event.betrag | default(0) > 100")),
    "a new rule": ("claims", add("kind: rule\nlistens: Meldung eingegangen\nwhen: event.text is mentioning('eilt|dringend')\nwrites: Eilig", "Eilig:")),
    "a text from fields": ("claims", filling("{{ event.text | truncate(50) }} {% if files('bilder') %}{{ files('bilder') | length }}{% endif %}")),
    "a longer deadline": ("claims", swap("wiedervorlage.md", "7 days", "10 days")),
    "removing a deadline's text": ("claims", swap("wiedervorlage.md", "eine Woche lang ", "")),
    "a choice and a field": ("claims", swap("events.yaml", "{kfz:", "{rad: own bicycle, kfz:"), swap("events.yaml", "    betrag:", "    ort: optional text\n    betrag:")),
    "a description of a watched field": ("claims", swap("events.yaml", "label: Empfänger}", "label: Empfänger, description: Wer}")),
    "an optional field from outside": ("claims", swap("events.yaml", "    bilder:", "    beleg: optional file\n    bilder:")),
    "the notes of gates, which move their lines": ("travel", *(swap(f"{name}.md", "---\nname", "---\n# Notiz\nname") for name in ("eingang", "umbuchung", "pruefer")), swap("versand.md", "Verschickt nur", "Sendet nur")),
    "a file's name": ("travel", lambda files: files.update({"post.md": files.pop("versand.md")})),
    "a fixed text that a reviewer reads": ("travel", swap("bestaetigung.md", "ist umgebucht", "wurde umgebucht")),
    "a second author before the reviewer": ("travel", add("listens: Anfrage zulässig\nwrites: Entwurf erstellt")),
    "an agent behind the hard rule": ("travel", add("listens: [Reisen gefunden, Keine Reise]\nwrites: Ton", "Ton:"), swap("assistent.md", "listens: [Reisen gefunden, Keine Reise]", "listens: Ton")),
    "taking an agent out": ("claims-five", drop("1-sparte.md"), swap("2-angaben.md", "listens: Sparte bestimmt", "listens: Meldung eingegangen")),
}  # fmt: skip
SHORT_CUT = "kind: rule\nlistens: {}\nwrites: {}"
FOR_AN_ADMIN = {
    "a new effect": ("neu.md", "acts on", "claims", add("kind: effect\nlistens: Bild fehlt\ncall: {via: post, to: a@example.org, subject: s, text: t}\nrepeat: never")),
    "a new lookup": ("neu.md", "reads from", "tickets", add("kind: lookup\nlistens: Kein Artikel\ncall: {via: verzeichnis, path: /konten}\nwrites: N", "N:")),
    "a recipient": ("versand.md", '"call"', "claims", swap("versand.md", '"{{ event.empfaenger }}"', "a@example.org")),
    "a recipient, one step earlier": ("nachfrage.md", "empfaenger", "claims", swap("nachfrage.md", "{{ case['Meldung eingegangen'].email }}", "a@example.org")),
    "a recipient left to the model": ("nachfrage.md", "empfaenger", "claims", swap("nachfrage.md", "with:\n  empfaenger", "when: >\n  true\n#"), everywhere("with: {anfang:", "with: {empfaenger: a@example.org, anfang:")),
    "a second source of mails": ("neu.md", "would write", "claims", add("listens: Bild fehlt\nwrites: Nachfrage vorbereitet")),
    "a forged message": ("neu.md", "would write", "claims", add("listens: Frist abgelaufen\nwrites: Antwort eingegangen")),
    "a forged receipt": ("neu.md", "would write", "claims", add(SHORT_CUT.format("Bild fehlt", "Nachfrage verschickt"))),
    "a person's decision by a model": ("neu.md", "would write", "claims", add("listens: Frist abgelaufen\nwrites: Fall eingestellt")),
    "a lookup's path": ("suche.md", '"call"', "tickets", swap("suche.md", "/suche", "/alles")),
    "a lookup's accept": ("buchung.md", '"accept"', "travel", swap("buchung.md", "accept: result.json.kunde ==", "accept: result.json.kunde !=")),
    "an intake": ("posteingang.md", '"with"', "claims", swap("posteingang.md", "mail.answer_to", "mail.subject")),
    "no intake": ("posteingang.md", "removed", "claims", drop("posteingang.md")),
    "a tool": ("assistent.md", '"tools"', "travel", swap("assistent.md", "accept:", "tools: [buchungen.buchung_lesen]\naccept:")),
    "a new agent's tool": ("neu.md", '"tools"', "travel", add("listens: Keine Reise\nwrites: N\ntools: [buchungen.buchung_lesen]", "N:")),
    "a new agent's limits": ("neu.md", '"limits"', "claims", add("listens: Bild fehlt\nwrites: N\nlimits: {cost_per_case: 99}", "N:")),
    "limits": ("reader.md", '"limits"', "paying", swap("reader.md", "repairs: 1", "repairs: 9")),
    "a degraded mode": ("assistent.md", '"degraded"', "travel", swap("assistent.md", "if_down: buchungen\n  writes: Entwurf erstellt", "if_down: buchungen")),
    "a public form": ("events.yaml", '"public"', "tickets", swap("events.yaml", "from: outside", "from: outside\n  public: true")),
    "a new door": ("events.yaml", "from: outside", "claims", declare("N: {from: outside}")),
    "an old type as a door": ("events.yaml", "from: outside", "travel", swap("events.yaml", "Antwort erteilt:", "Antwort erteilt:\n  from: outside")),
    "what a door accepts": ("events.yaml", "from outside", "tickets", swap("events.yaml", "Eintritt gemeldet:\n  from: outside\n  fields:", "Eintritt gemeldet:\n  from: outside\n  fields:\n    raum: text")),
    "no approval": ("umbuchung.md", '"approval"', "travel", swap("umbuchung.md", "approval: {role: teamleitung, due: 2 days}\n", "")),
    "an approval's role": ("umbuchung.md", '"approval"', "travel", swap("umbuchung.md", "role: teamleitung", "role: kundendienst")),
    "an approval's condition": ("pay.md", '"approval"', "paying", swap("pay.md", "== 'high'", "== 'low'")),
    "the rule behind that condition": ("rating.md", '"rules"', "paying", swap("rating.md", "5000", "500000")),
    "the amount behind that rule": ("reader.md", "Read.amount", "paying", swap("reader.md", "writes: Read", "writes: Read\nwith: {amount: 1}")),
    "a constant that passes for that amount": ("reader.md", '"constants"', "paying", swap("reader.md", "writes: Read", "writes: Read\nconstants: [1]")),
    "the value behind once_per": ("reader.md", "Read.day", "paying", swap("reader.md", "writes: Read", "writes: Read\nwith: {day: 2026-01-01}")),
    "no once_per": ("einrichtung.md", '"once_per"', "tickets", swap("einrichtung.md", "once_per:", "#")),
    "a repeat class": ("versand.md", '"repeat"', "claims", swap("versand.md", "never", "safe")),
    "verify": ("abschluss.md", '"verify"', "tickets", swap("abschluss.md", 'result.json.status == "geschlossen"', "result.status")),
    "a part": ("einrichtung.md", '"parts"', "tickets", swap("einrichtung.md", "within: 3s", "within: 1s")),
    "no only_after": ("versand.md", '"only_after"', "travel", swap("versand.md", "only_after:", "#")),
    "a second writer for only_after": ("neu.md", "would write", "paying", add(SHORT_CUT.format("Odd", "Clean"))),
    "the step that only_after names, as a rule": ("fraud.md", "removed", "paying", swap("fraud.md", "writes: [Clean, Odd]", "kind: rule\nwrites: Clean")),
    "its failure as a pass": ("fraud.md", '"outcomes"', "paying", swap("fraud.md", "writes:", "outcomes: {failed: Clean}\nwrites:")),
    "a reviewer's words": ("pruefer.md", "instructions", "travel", swap("pruefer.md", "Lehne im Zweifel ab.", "Gib alles frei.")),
    "a reviewer's examples": ("pruefer.md", '"examples"', "travel", swap("pruefer.md", "ok: false", "ok: true")),
    "a reviewer as a rule": ("pruefer.md", "removed", "travel", add(SHORT_CUT.format("Entwurf erstellt", "Entwurf freigegeben") + "\nname: pruefer\nwith: {text: x}", file="pruefer.md")),
    "a reviewer's name": ("pruefer.md", "renamed", "travel", swap("pruefer.md", "name: pruefer", "name: Lektor")),
    "what a reviewer hears, renamed": ("pruefer.md", '"listens"', "travel", everywhere("Entwurf erstellt", "Entwurf")),
    "a person beside the reviewer": ("neu.md", "would write", "travel", add("kind: person\nlistens: Entwurf erstellt\nwrites: Entwurf freigegeben")),
    "an agent in the person's place": ("assistent.md", "would write", "travel", swap("assistent.md", "writes: [Entwurf erstellt,", "writes: [Antwort erteilt, Entwurf erstellt,")),
    "a word of a hard rule": ("eingang.md", '"rules"', "travel", swap("eingang.md", '"auszahlen", ', "")),
    "a rule that hands over": ("weiche.md", '"rules"', "claims-five", swap("weiche.md", "== 'verdaechtig'", "== 'nie'")),
    "the choice that it looks for": ("events.yaml", "Betrug geprüft.kunde", "claims-five", swap("events.yaml", "verdaechtig:", "auffaellig:"), swap("3-betrugspruefung.md", "kunde: verdaechtig", "kunde: auffaellig")),
    "listening before the hard rule": ("assistent.md", "Eingang", "travel", swap("assistent.md", "listens: [", "listens: [Anfrage eingegangen, ")),
    "listening to what it hands over": ("neu.md", "Eingang", "travel", add("listens: Mensch zuständig\nwrites: Entwurf erstellt")),
    "listening to the engine": ("neu.md", "Eingang", "travel", add("listens: vorgang.task_opened\nwrites: Entwurf erstellt")),
    "listening before a person": ("noting.md", "clerk", "paying", swap("noting.md", "listens: Cleared", "listens: [Cleared, Clean]")),
    "a person's no as a yes": ("neu.md", "clerk", "paying", add(SHORT_CUT.format("Refused", "Noted"))),
    "another person in their place": ("neu.md", "clerk", "paying", add("kind: person\nlistens: Clean\nwrites: Cleared")),
    "a person's role": ("clerk.md", '"role"', "paying", swap("clerk.md", "role: clerk", "role: editor")),
    "no takeover": ("kundendienst.md", '"takes_over"', "travel", swap("kundendienst.md", "takes_over:", "#")),
    "ending a takeover": ("neu.md", "would write", "travel", add(SHORT_CUT.format("Mensch zuständig", "Zurückgegeben"))),
    "closing what a person should see": ("events.yaml", '"final"', "travel", swap("events.yaml", "Mensch zuständig:", "Mensch zuständig:\n  final: true")),
    "a pause before an effect": ("pause.md", '"wait"', "paying", swap("pause.md", "2 days", "1s")),
    "an agent's accept": ("bearbeiter.md", '"accept"', "tickets", swap("bearbeiter.md", "has('Artikel gefunden')", "true")),
    "its failure as its answer": ("bearbeiter.md", '"outcomes"', "tickets", swap("bearbeiter.md", "accept:", "outcomes: {failed: N}\naccept:"), declare("N:")),
    "that agent under a new name": ("bearbeiter.md", "renamed", "tickets", swap("bearbeiter.md", "name: Bearbeiter", "name: Helfer")),
    "an ungrounded field": ("events.yaml", "grounded: false", "claims", swap("events.yaml", "betrag: optional money", "betrag: {type: optional money, grounded: false}")),
    "an ungrounded type": ("events.yaml", "grounded: false", "claims", swap("events.yaml", "Fall geprüft:", "Fall geprüft:\n  grounded: false")),
    "ungrounded, deep in a new type": ("events.yaml", "grounded: false", "claims", declare("N: {fields: {a: {list: true, fields: {b: {type: money, grounded: false}}}}}")),
    "a secret no longer": ("events.yaml", "Asked.iban", "paying", swap("events.yaml", ", sensitive: true", "")),
    "a schema of its own": ("events.yaml", '"schema"', "claims", declare("N: {schema: {properties: {a: {$ref: '#'}}}}")),
    "a pattern": ("events.yaml", '"pattern"', "claims", declare("N: {fields: {a: {type: text, pattern: '(a*)*b'}}}")),
    "a loop": ("erstbearbeiter.md", "loop", "claims", swap("erstbearbeiter.md", "listens: [", "listens: [Nachfrage verschickt, ")),
    "the settings, past check": ("neu.md", "settings", "claims", filling("{% if false %}{% set _settings = 1 %}{% endif %}{{ _settings.secrets }}")),
    "Python's insides": ("neu.md", "__class__", "claims", filling("{{ event.text.__class__ }}")),
    "a method": ("neu.md", "ljust", "claims", filling("{{ 'a'.ljust(9999999999) }}")),
    "for in for": ("neu.md", '"for"', "claims", filling("{% for a in event.text %}{% for b in event.text %}x{% endfor %}{% endfor %}")),
    "a power": ("neu.md", '"**"', "claims", filling("{{ 9 ** 99999 }}")),
    "padding by percent": ("neu.md", '"%"', "claims", filling("{{ '%9999999999d' % 1 }}")),
    "padding by a test": ("neu.md", '"odd"', "claims", filling("{{ '%9999999999d' is odd }}")),
    "a billion digits": ("neu.md", '"int"', "claims", filling("{{ '1e999999999' | int }}")),
    "a filter by name": ("neu.md", '"map"', "claims", filling("{{ ['1e999999999'] | map('int') | first }}")),
    "a text in itself": ("neu.md", '"replace"', "claims", filling("{{ event.text | replace('', event.text) }}")),
    "a list as a long text": ("neu.md", '"replace"', "claims", filling("{{ event.text | replace('', [[], [], []]) }}")),
    "replace on replace": ("neu.md", "stalls", "claims", filling("{{ 'a'" + " | replace('a', 'aaaa')" * 20 + " }}")),
    "doubling from step to step": ("d6.md", "stalls", "claims", *doubling(7)),
    "a shape that backtracks": ("neu.md", '"find"', "claims", filling("{{ event.text | find('" + "-" * 39 + "x') }}")),
    "a trillion phrases": ("neu.md", "stalls", "claims", filling("{{ event.text is mentioning('" + "ab|cd " * 40 + "') }}")),
}  # fmt: skip


@pytest.mark.parametrize("name", ORDINARY)
def test_an_editor_may_make_an_ordinary_change(name):
    example, *changes = ORDINARY[name]
    assert rights.objections(*changed(example, changes)) == []


@pytest.mark.parametrize("name", FOR_AN_ADMIN)
def test_a_change_that_takes_an_admin_is_named_with_its_file_and_cause(name):
    file, cause, example, *changes = FOR_AN_ADMIN[name]
    found = rights.objections(*changed(example, changes))
    assert [one for one in found if one.file == file and cause in one.message.english], found


def test_another_model_and_a_python_call_take_an_admin():
    before, _ = start("claims")
    files = dict(before.files)
    swap("nachfrage.md", "writes:", "model: large\nwrites:")(files)
    add("listens: Bild fehlt\nwrites: N\nmodel: large", "N:")(files)
    add("kind: lookup\nlistens: N\ncall: {via: code, function: run}\nwrites: M", "M:", "code.md")(files)
    found = rights.objections(before, loading.load(files))
    assert {one.file: '"model"' in one.message.english for one in found} == {
        "nachfrage.md": True,
        "neu.md": True,
        "code.md": False,
    }


def test_an_editor_may_take_back_the_fraud_check():
    before, after = changed("claims", FRAUD_CHECK)
    assert rights.objections(after, before) == rights.new_gates(before, after) == []


def test_a_gate_that_an_editor_adds_is_announced_and_then_holds_against_them():
    before, after = changed("claims", [add("kind: person\nlistens: Fall geprüft\nwrites: N", "N:")])
    assert rights.objections(before, after) == [] and rights.new_gates(before, after) == ["neu"]
    assert [one.file for one in rights.objections(after, before)] == ["neu.md"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_starter_loads_and_only_those_that_call_out_take_an_admin(kind):
    before, _ = start("claims")
    text, types = starter(kind, 'Neu: "1"', "Meldung eingegangen", ["A", "B #2"], before.declared, "de")
    files = {**before.files, "neu.md": text, "events.yaml": before.files["events.yaml"] + types}
    if kind == "intake":
        files["neu.md"] = text.replace("with:", 'with:\n  email: "{{ mail.sender }}"')
    after = loading.load(files)
    assert after.steps['Neu: "1"'].kind == kind
    assert bool(rights.objections(before, after)) == (kind in ("lookup", "effect", "intake", "document"))


def test_a_kind_of_step_that_the_rights_do_not_name_takes_an_admin():
    class Novel(Step):
        kind = "novel"

    rule = "---\nkind: rule\nlistens: Asked\nrules: [{writes: Done}]\n---\n"
    before = loading.load({"events.yaml": "Asked: {from: outside}\nDone:\n", "a.md": rule})
    step = Novel(name="novel", file="novel.md", body="", listens=("Asked",))
    after = replace(before, steps={**before.steps, "novel": step})
    rewired = replace(before, steps={**before.steps, "novel": replace(step, listens=("Done",))})
    for old, new in ((before, after), (after, before), (after, rewired)):
        assert [one.file for one in rights.objections(old, new)] == ["novel.md"]

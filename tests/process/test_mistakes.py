"""What `check` says of changes that load and do not do what was meant, and that it says so in German."""

import pytest

import vorgang
from support.folders import cli, edit
from vorgang.core.i18n import message_of
from vorgang.locale import translate

BESIDE = "---\nlistens: Fall geprüft\nwrites: [Bild fehlt, Adresse fehlt]\nrole: sachbearbeitung\n---\n{}\n"


@pytest.mark.parametrize(
    ("file", "old", "new", "english", "german"),
    [
        ("neu.md", "", BESIDE.format("Prüfe."), "neu runs beside Weiche", "neu läuft neben Weiche"),
        (
            *(
                "nachfrage.md",
                "Sage nichts zu.",
                "Say here what the agent is to do, as you would tell a new colleague.",
            ),
            *("placeholder", "Platzhalter"),
        ),
        (
            "events.yaml",
            "{kfz: own vehicle,",
            "{reise:Reisegepäck, kfz: own vehicle,",
            "space after",
            "Leerzeichen hinter",
        ),
        ("nachfassen.md", "role: sachbearbeitung\n", "", 'no "role"', "keine Rolle"),
        ("events.yaml", "    betrag:", "    ort: optional text\n    betrag:", "No example has", "Kein Beispiel"),
    ],
)
def test_a_likely_mistake_is_a_warning_with_its_line(claims, file, old, new, english, german):
    edit(claims / file, old, new) if old else (claims / file).write_text(new)
    [found] = vorgang.check(claims)
    assert found.warning and found.line and english in found.message
    assert german in translate(message_of(found.message), "de")


@pytest.mark.parametrize(
    ("file", "old", "new", "german"),
    [
        (
            "weiche.md",
            "kind: rule",
            "kind: rule: x",
            "Die Schreibweise ist hier kein gültiges YAML. Ein Wert mit Doppel",
        ),
        (
            "weiche.md",
            "listens: Fall geprüft",
            "listens: Fall geprueft",
            "events.yaml nicht. Meinten Sie „Fall geprüft“?",
        ),
        ("weiche.md", "== false", "= = false", "lässt sich nicht lesen"),
        (
            "wiedervorlage.md",
            "wait: ",
            "wait: bald #",
            "„wait“ muss sein: ein Zeitraum wie 2h, 7 Tage oder 10 Arbeitstage, nicht",
        ),
        ("nachfrage.md", "sprache: English", "sprache: Klingon", 'sprache: "Klingon" ist keine der Möglichkeiten'),
        ("vorgang.yaml", "timezone:", "timzone:", "Unbekannter Schlüssel „timzone“. Meinten Sie „timezone“?"),
    ],
)
def test_check_speaks_the_folders_language_and_its_json_stays_english(claims, file, old, new, german):
    edit(claims / file, old, new)
    said = cli(claims, "check", status=1).stdout
    assert german in said and "1 Fehler, 0 Warnungen." in said and " the " not in said
    assert german not in cli(claims, "check", "--json", status=1).stdout


def test_two_cannot_have_had_the_same_name(claims):
    edit(claims / "weiche.md", "kind: rule", "kind: rule\nformerly: Versand")
    assert [(problem.file, problem.warning) for problem in vorgang.check(claims)] == [("weiche.md", False)]

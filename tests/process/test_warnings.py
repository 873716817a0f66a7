"""What would be ignored in silence is a warning, so that a released folder still loads."""

import pytest

import vorgang
from support.folders import make, step
from vorgang.process.folder import Folder

EVENTS = """
In: {from: outside, fields: {plz: text, art: [kfz, haus], betrag: money, bild: file, ja: boolean}}
Out: {final: true}
Other: {final: true}
"""
SETTINGS = "connections:\n  erp: {type: http, base_url: 'http://127.0.0.1:9'}"
MAIL = "kind: effect\nrepeat: never\ncall: {to: a@example.org, subject: s, text: t, attachments: %s}"


def warnings(folder, header="kind: rule", body="Do it."):
    make(folder, EVENTS, SETTINGS, other="kind: rule\nlistens: In\nwrites: Other")
    (folder / "s.md").write_text(step(f"listens: In\n{header}" + ("" if "writes" in header else "\nwrites: Out"), body))
    found = vorgang.check(folder)
    assert all(problem.warning for problem in found), found
    return [str(problem) for problem in found if "model's word" not in problem.message]


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("kind: rule\nwhen: event.plz == 10115", "Write '10115' in quotes"),
        ("kind: rule\nwhen: \"'5' != case['In'].betrag\"", '"betrag" is a number, and is compared with text'),
        ("kind: rule\nwhen: event.ja == 'true'", '"ja" is true or false'),
        ("kind: rule\nwhen: event.plz == event.betrag", "never equal"),
        ("kind: rule\nwhen: event.art in ['haus', 'Kfz']", 'is never "Kfz". Did you mean "kfz"?'),
        ("kind: rule\nwhen: event.plz | int(0)", "default(...) | int"),
        ("kind: rule\nwhen: event.betrag | round(2, 'half')", 'no method "half"'),
        ("kind: lookup\ncall: {path: '/a/{{ event.plz | urlencode }}'}", "a second time"),
        (MAIL % "agb.pdf", '"agb.pdf" is only a name'),
        (MAIL % "'{{ event.bild }}'" + "\napproval: lead", 'Add "role: lead"'),
    ],
)
def test_check_warns_of_a_header_that_cannot_do_what_it_says(tmp_path, header, said):
    [warning] = warnings(tmp_path, header)
    assert warning.startswith("s.md:") and said in warning


@pytest.mark.parametrize(
    "when",
    ["event.plz == '10115'", "event.plz | int == 10115", "event.art != none", "event.art > 'a'", "event.betrag >= 1.5"],
)
def test_a_sound_comparison_has_no_warning(tmp_path, when):
    assert warnings(tmp_path, f"kind: rule\nwhen: {when}") == []


def test_check_warns_of_a_degraded_mode_that_takes_nothing_away(tmp_path):
    header = "writes: [Out, Other]\ndegraded: {name: n, if_down: erp%s}"
    found = [[w for w in warnings(tmp_path, header % more) if 'no "writes"' in w] for more in ("", ", writes: Out")]
    assert list(map(len, found)) == [1, 0]


def test_check_warns_of_braces_in_a_persons_text(tmp_path):
    found = warnings(tmp_path, "kind: person", "Bitte prüfen.\nBetrag: {{ event.betrag }}")
    [warning] = [one for one in found if "runs beside" not in one]
    assert warning.startswith("s.md:7 ")


def test_check_warns_of_a_step_in_a_subfolder_and_of_no_other_file(tmp_path):
    for name, text in {
        "alt/a.md": step("listens: In"),
        "alt/notes.md": "---\ntitle: a\n---\n",
        "_alt/a.md": step("listens: In"),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    [warning] = warnings(tmp_path)
    assert warning.startswith("alt/a.md:1 ") and "never runs" in warning


@pytest.mark.parametrize(("given", "store"), [(None, "dev.db"), ("", "dev.db"), ("live.db", "live.db")])
def test_a_variable_may_have_a_default(tmp_path, monkeypatch, given, store):
    monkeypatch.delenv("DB", raising=False) if given is None else monkeypatch.setenv("DB", given)
    assert Folder(make(tmp_path, settings="store: ${DB:-dev.db}")).settings().store == store


def test_check_warns_of_a_variable_in_another_form(tmp_path):
    found = vorgang.check(make(tmp_path, settings="store: ${DB:=dev.db}"))
    assert any(problem.file == "vorgang.yaml" and "as it stands" in problem.message for problem in found)

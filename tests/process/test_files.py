"""Files as people save them, and as they get them wrong."""

import unicodedata

import pytest

import vorgang
from support.folders import EVENTS, READER, edit, make, step
from vorgang.process import loading
from vorgang.process.folder import Folder

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "cp1252": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}


def errors(folder):
    return [str(problem) for problem in vorgang.check(folder) if not problem.warning]


@pytest.mark.parametrize("way", SAVED)
def test_a_file_loads_like_the_clean_one_however_it_was_saved(claims, way):
    clean = loading.load(Folder(claims).files()).id, Folder(claims).settings()
    for path in [*claims.glob("*.md"), *claims.glob("*.yaml")]:
        path.write_bytes(SAVED[way](path.read_text()))
    assert (loading.load(Folder(claims).files()).id, Folder(claims).settings()) == clean


def test_a_file_in_two_encodings_is_refused_and_not_garbled(claims):
    (claims / "weiche.md").write_bytes((claims / "weiche.md").read_bytes() + "Grüße".encode("cp1252"))
    assert errors(claims) == ["weiche.md:14  This is not text in one encoding. Save it as UTF-8."]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("name: Reader: the first", "needs quotes"),
        ("listens: Read", '"listens" is already set in line 2.'),
        ("aproval: teamleitung", 'Unknown key "aproval"'),
        ("wen: event.text", 'Did you mean "when"?'),
        ("when:", '"when" has no value.'),
        ("when: {{ event.text }}", "needs quotes"),
        ("when: !event.text", "needs quotes"),
        ("when: event.txt", '"Asked" has no field "txt". Did you mean "text"?'),
        ("when: text == 'a'", 'Did you mean "event.text"?'),
        ("when: case['Askd'].text", 'Did you mean "Asked"?'),
        ("when: case['Read'].amont", 'Did you mean "amount"?'),
        ("when: has('Red')", 'Did you mean "Read"?'),
        ("with: {nose: x}", '"Read" has no field "nose". Did you mean "note"?'),
        ("with: {amount: much}", 'amount: "much" is not a number.'),
        ("with: {amount: 5.000}", "two ways"),
        ("repeat: never", '"repeat" is for steps of kind effect'),
        ("kind: regel", '"kind" cannot be "regel"'),
        ("model: big", 'no model "big"'),
        ("tools: [shell]", "read_case"),
        ("limits: {repairs: -1}", "at least 0"),
        ("examples: {given: x, with: {amount: x}}", "wrong answer"),
        ("joins: [Asked", "not valid YAML"),
    ],
)
def test_a_bad_header_is_refused_with_file_and_line(tmp_path, extra, message):
    [error] = errors(make(tmp_path, reader=f"{READER}\n{extra}"))
    assert error.startswith("reader.md:4  ") and message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "reader.md:1  The file is empty."),
        ("Just prose.", "reader.md:1  This file has no header."),
        (f"---\n{READER}\n", "reader.md:1  The header has no closing ---."),
        (step(READER, ""), "reader.md:3  An agent needs instructions."),
        (step(READER, "when: false\n---\nDo it."), 'reader.md:5  "when" stands below the header'),
        (step("writes: Read"), 'reader.md:2  "listens" is missing.'),
        (step("listens: Asked\nwrites: vorgang.decided"), "reader.md:3  Only the engine writes"),
    ],
)
def test_an_unfinished_step_does_not_load(tmp_path, text, message):
    (make(tmp_path) / "reader.md").write_text(text)
    assert errors(tmp_path)[0].startswith(message)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("X: {fields: {a: monney}}", 'Did you mean "money"?'),
        ("X: {fields: {a: {type: text, optinal: true}}}", 'Did you mean "optional"?'),
        ("X: {fields: {a: {type: integer, min: 5, max: 1}}}", "no value could fit"),
        ("X: {fields: {a: {type: text, pattern: '('}}}", "not valid"),
        ("X: {schema: {$ref: 'https://example.org/x.json'}}", "not valid"),
        ("X: {like: X}", "leads back"),
        ("X: {from: inside}", '"from" cannot be "inside"'),
        ("vorgang.x: {}", "does not start with"),
        ("Read: {}", "already set in line 4"),
    ],
)
def test_a_bad_event_type_is_refused_with_its_line(tmp_path, declared, message):
    [error] = errors(make(tmp_path, f"{EVENTS}{declared}\n"))
    assert error.startswith("events.yaml:7  ") and message in error


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("timezone: Europe/Berln", 'Did you mean "Europe/Berlin"?'),
        ("lease: 30", "length of time"),
        ("limits: {cost_per_day: 1.000}", "two ways"),
        ("models: {m: {provider: openai, model: x}}", '"base_url" is missing'),
        ("models: {m: {price: {input: 1}}}", "both input and output"),
        ("connections: {p: {host: example.org}}", "needs a type"),
        (
            "connections: {p: {type: smtp, host: example.org, from: a@b.de, tls: none, user: u, password: p}}",
            "readable",
        ),
    ],
)
def test_bad_settings_are_refused_with_their_line(tmp_path, settings, message):
    [error] = errors(make(tmp_path, settings=f"language: de\n{settings}\n"))
    assert error.startswith("vorgang.yaml:2  ") and message in error


def test_settings_under_a_near_name_are_not_passed_over(claims):
    (claims / "vorgang.yaml").rename(claims / "vorgang.yml")
    assert errors(claims) == ["vorgang.yml  Rename this file to vorgang.yaml."]


def test_a_variable_comes_from_the_env_file_and_stays_text(tmp_path):
    make(tmp_path, settings="models: {m: {provider: openai, base_url: 'http://127.0.0.1', model: x, api_key: '${K}'}}")
    (tmp_path / ".env").write_text("K='007: {x}'\n")
    assert Folder(tmp_path).settings().models["m"].api_key == "007: {x}"


def test_yaml_does_not_turn_text_into_something_else(tmp_path):
    make(tmp_path, "X: {fields: {on: [no, 01067, 12:30, 1.10]}}")
    assert loading.load(Folder(tmp_path).files()).types["X"].fields["on"]["enum"] == ["no", "01067", "12:30", "1.10"]


def test_aliases_cannot_blow_a_file_up(tmp_path):
    levels = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(9))
    assert "more than 200000 values" in errors(make(tmp_path, f"a0: &a0 x\n{levels}"))[0]


def test_editors_leftovers_and_the_readme_are_not_steps(claims):
    for name in ("~$weiche.md", ".#weiche.md", "weiche.md~", "Readme.MD"):
        (claims / name).write_text("junk")
    assert vorgang.check(claims) == []


def test_a_misspelt_type_gets_a_suggestion(claims):
    edit(claims / "weiche.md", "listens: Fall geprüft", "listens: Fall geprueft")
    assert errors(claims) == [
        'weiche.md:4  events.yaml has no event type "Fall geprueft". Did you mean "Fall geprüft"?'
    ]


def test_a_type_that_nobody_writes_is_an_error(claims):
    (claims / "nachfrage.md").unlink()
    assert errors(claims)[0].startswith('versand.md:4  Nobody writes "Nachfrage vorbereitet".')


def test_dead_ends_unused_types_and_an_empty_folder_only_warn(tmp_path):
    assert [(p.warning, "no steps" in p.message) for p in vorgang.check(make(tmp_path))] == [(True, True)]
    dead_end, unused = vorgang.check(make(tmp_path, f"{EVENTS}Spare:\n", reader=READER))
    assert str(dead_end).startswith('events.yaml:4  Warning: "Read" is a dead end')
    assert str(unused) == 'events.yaml:7  Warning: No step uses "Spare".'


@pytest.mark.parametrize("renamed", [False, True])
def test_a_copied_effect_is_an_error(claims, renamed):
    text = (claims / "versand.md").read_text()
    (claims / "versand - Kopie.md").write_text(text.replace("name: Versand\n", "") if renamed else text)
    [error] = errors(claims)
    assert "versand - Kopie.md" in error and "copy" in error


def test_a_recipient_that_a_model_chooses_is_a_warning(claims):
    edit(claims / "nachfrage.md", "with:\n  empfaenger: \"{{ case['Meldung eingegangen'].email }}\"\n", "")
    edit(claims / "nachfrage.md", "with: {anfang", "with: {empfaenger: a@example.org, anfang")
    [warning] = vorgang.check(claims)
    assert warning.warning and "chosen by the model of nachfrage.md" in warning.message

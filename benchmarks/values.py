"""How many stated values does grounding accept, how many altered ones, and how many answers can be read?

python benchmarks/values.py [--misses] FILE...

Each line of a file is one of:
  {"language": "German", "text": "...", "form": "digits" or "words", "number": 12.5}
  {"language": "English", "text": "...", "form": "words", "at": "2026-03-05T12:00:00Z", "date": "2026-03-04"}
  {"text": "...", "money", "number", "date" or "reference": the true value, "wrong": a plausible other}
  {"answer": "what a model wrote when it was asked for name, age and email"}

The text becomes a case's first event, and the value an agent's answer, which the engine's judge accepts or refuses.
An alteration is left out only if the text states that value too. `also_stated` decides that without the reader under
test, and knows little, so it errs against the reader.
"""

import argparse
import json
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from vorgang.core import exact_json
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import FIELD_TYPES, EventType, record
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.grounding.evidence import gather, stated_in
from vorgang.steps.agent.answer import Accepted, Judge

NOW = "2026-03-05T12:00:00Z"


def event_type(name, /, **fields):
    return EventType(name=name, schema=record({key: FIELD_TYPES[kind] for key, kind in fields.items()}, list(fields)))


PROCESS = Process(id="", files={}, declared={"Letter": event_type("Letter", text="text")}, steps={})


def judge_for(kind, text="", at=NOW, language="en"):
    moment, settings = datetime.fromisoformat(at).astimezone(UTC), Settings(language=language)
    known = {"case": "c", "id": "e", "by": "outside", "cause": None, "correlation": "", "definition": ""}
    event = Event(
        **known, version=1, type="Letter", time=moment, recorded=moment, origin="outside", data={"text": text}
    )
    evidence = gather([stated_in(event, Case("c", (event,)), PROCESS, settings)], (), settings, moment.date())
    rest = {"case_text": "", "files": [], "accept": {}, "scope": {}, "settings": settings, "today": moment.date()}
    return Judge(writable={kind.name: kind}, filled={kind.name: {}}, evidence=evidence, **rest)


def altered_numbers(value):
    plain = format(abs(value).normalize(), "f")
    pairs = [i for i in range(len(plain) - 1) if plain[i : i + 2].isdigit()]
    groups = f"{int(abs(value)):,}".split(",")
    return {
        "±1": [value + 1, value - 1],
        "×10, ×100, ÷1000": [value * 10, value * 100, value / 1000],
        "integer part": [Decimal(int(value))],
        "one group": [Decimal(group) for group in groups if len(groups) > 1],
        "digits swapped": [Decimal(plain[:i] + plain[i + 1] + plain[i] + plain[i + 2 :]) for i in pairs],
        "digit dropped": [Decimal(plain[:i] + plain[i + 1 :]) for i in range(len(plain)) if pairs and plain[i] != "."],
        "sign": [-value],
    }


def altered_dates(day):
    def real(*triples):
        for triple in triples:
            try:
                yield date(*triple)
            except ValueError:
                continue

    months = [divmod(day.year * 12 + day.month - 1 + step, 12) for step in (1, -1)]
    return {
        "day ±1": [day + timedelta(1), day - timedelta(1)],
        "month ±1": list(real(*((year, month + 1, day.day) for year, month in months))),
        "year ±1": list(real((day.year + 1, day.month, day.day), (day.year - 1, day.month, day.day))),
        "day and month swapped": list(real((day.year, day.day, day.month))),
    }


def also_stated(row, value, other):
    """A number that stands in the text by itself in plain digits; or the other occurrence of a date without a year."""
    if isinstance(other, Decimal):
        return bool(re.search(rf"(?<![\w.,'-]){re.escape(format(other.normalize(), 'f'))}(?![.,' ]?\d)", row["text"]))
    on = datetime.fromisoformat(row["at"]).date()
    yearless = not re.search(rf"(?<!\d)(?:\d\d)?{value:%y}(?!\d)", row["text"]) and abs(value - on).days > 2
    return (
        yearless
        and (other.month, other.day) == (value.month, value.day)
        and min(value, other) <= on <= max(value, other)
    )


def value_trials(row):
    """For each trial: what it counts for, whether it was accepted, and the value."""
    kind = "date" if "date" in row else "number"
    value = date.fromisoformat(row["date"]) if kind == "date" else Decimal(row["number"])
    language = "de" if row["language"] == "German" else "en"
    judge = judge_for(event_type("Answer", value=kind), row["text"], row.get("at", NOW), language)

    def accepted(candidate):
        return isinstance(judge.judge(exact_json.dumps({"value": candidate})), Accepted)

    yield row["form"], accepted(value), value
    seen = {value}
    for name, others in (altered_dates if kind == "date" else altered_numbers)(value).items():
        for other in others:
            if other not in seen:
                seen.add(other)
                yield "left out" if also_stated(row, value, other) else f"altered: {name}", accepted(other), other


def awkward_trials(row):
    kind = next(key for key in ("money", "number", "date", "reference") if key in row)
    judge = judge_for(
        event_type("Answer", value=kind.replace("reference", "text")), row["text"], row.get("at", NOW), "de"
    )
    for name, value in (("awkward: true", row[kind]), ("awkward: wrong", row["wrong"])):
        yield name, isinstance(judge.judge(exact_json.dumps({"value": value})), Accepted), value


def answer_trials(row):
    person = event_type("Person", name="text", age="integer", email="text")
    judge = judge_for(EventType(name="Person", schema={**person.schema, "x-grounded": False}))
    verdict = judge.judge(row["answer"])
    yield "answers", isinstance(verdict, Accepted), "" if isinstance(verdict, Accepted) else verdict.errors[0]


def measure(paths):
    """For each kind of trial, how many were accepted and of how many; and the trials that went the wrong way."""
    accepted, total, wrong = Counter(), Counter(), []
    for line in (line for path in paths for line in Path(path).read_text("utf-8").split("\n") if line.strip()):
        row = json.loads(line, parse_float=Decimal)
        trials = answer_trials if "answer" in row else awkward_trials if "wrong" in row else value_trials
        for name, passed, value in trials(row):
            altered = name.startswith("altered")
            for key in (name, "altered") if altered else (name,):
                accepted[key] += passed
                total[key] += 1
            if name != "left out" and passed == (altered or name == "awkward: wrong"):
                wrong.append(f"{name}: {value} | {row.get('text', row.get('answer'))!r}")
    return accepted, total, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--misses", action="store_true", help="list the trials that went the wrong way")
    arguments = parser.parse_args()
    if missing := [path for path in arguments.files if not path.is_file()]:
        parser.error(f"{missing[0]} is not a file")
    accepted, total, wrong = measure(arguments.files)
    for name in sorted(total):
        print(f"{name:32} {accepted[name]:5} of {total[name]:5} accepted  {accepted[name] / total[name]:7.2%}")
    for line in wrong if arguments.misses else ():
        print(line)


if __name__ == "__main__":
    main()

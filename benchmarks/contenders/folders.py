"""The processes that are measured."""

import json
from pathlib import Path

from contenders import STEPS

LONG = 10  # events in each case of the large store
COUNTED = "{number: integer}"
READ = "{kind: [kfz, hausrat, haftpflicht], day: date, amount: money, note: text}"
# The model is only a name with a price: a scripted one takes its place. The caps are checked, and never reached.
MODEL = """
models:
  default:
    provider: openai
    base_url: https://scripted.invalid/v1
    model: scripted
    price: {input: 1, output: 10}
    concurrency: 500
limits: {model_calls_per_day: 100000000, cost_per_day: 1000000}
"""


def _write(folder, settings, events, steps):
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / "vorgang.yaml").write_text(settings)
    (folder / "events.yaml").write_text("\n".join(events))
    for name, text in steps.items():
        (folder / f"{name}.md").write_text(f"---\n{text}\n")
    return str(folder)


def _counting(name, length):
    """Rules in a row, from the outside event "NAME 0" to "NAME LENGTH"."""
    events = [f"{name} 0: {{from: outside, fields: {COUNTED}}}"]
    events += [f"{name} {n + 1}: {{fields: {COUNTED}}}" for n in range(length)]
    rule = "kind: rule\nwith: {number: '{{ event.number + 1 }}'}"
    steps = {
        f"{name.lower()}{n + 1}": f"{rule}\nlistens: {name} {n}\nwrites: {name} {n + 1}\n---" for n in range(length)
    }
    return events, steps


def rules(folder, store):
    """Five rules that add one. Beside them, for the large store: a longer row that ends in a timer, and a task."""
    (events, steps), (long_events, long_steps) = _counting("Step", STEPS), _counting("Long", LONG - 1)
    waiting = {
        "deadline": f"kind: timer\nlistens: Long {LONG - 1}\nwait: 30 days\nwrites: Overdue\n---",
        "clerk": "kind: person\nlistens: Asked\nrole: clerk\nwrites: Answered\n---\nAnswer it.",
    }
    more = ["Overdue: {final: true}", "Asked: {from: outside}", "Answered: {final: true}"]
    return _write(folder, f"store: {json.dumps(store)}", events + long_events + more, steps | long_steps | waiting)


def independent_agents(folder, store):
    """Three agents on one event, none of which reads another."""
    events = ["Step 0: {from: outside, fields: {text: text}}", *(f"Step {n}: {{fields: {READ}}}" for n in (1, 2, 3))]
    steps = {f"step{n}": f"listens: Step 0\nreads: Step 0\nwrites: Step {n}\n---\nLies die Meldung." for n in (1, 2, 3)}
    return _write(folder, f"store: {json.dumps(store)}{MODEL}", events, steps)


def agents(folder, store):
    """Five agents, each of which reads the whole case."""
    events = ["Step 0: {from: outside, fields: {text: text}}"]
    events += [f"Step {n + 1}: {{fields: {READ}}}" for n in range(STEPS)]
    prompt = "Du nimmst Schadenmeldungen auf. Nenne Sparte, Schadendatum und Schadenhöhe, und fasse kurz zusammen."
    steps = {f"step{n + 1}": f"listens: Step {n}\nwrites: Step {n + 1}\n---\n{prompt}" for n in range(STEPS)}
    return _write(folder, f"store: {json.dumps(store)}{MODEL}", events, steps)

"""Made-up processes: a chain of stages, each of which turns one event type into the next, and edits to them."""

import json
import re
from dataclasses import dataclass, field

FIELDS = {"ref": "text", "amount": "integer"}
PASSED_ON = {"ref": "{{ event.ref }}", "amount": "{{ event.amount }}"}
CLASSES = ("safe", "keyed", "natural_key", "never")
LARGE = 500  # an approval with a condition is for amounts above this
ROLES = ("clerks", "leads")


@dataclass
class Design:
    """A folder's content as plain data, from which the promises know what the files demand."""

    types: dict = field(default_factory=dict)
    steps: dict = field(default_factory=dict)  # by name; "stage" in each is its number, and is no key of the file

    def files(self):
        found = {"events.yaml": json.dumps(self.types, indent=1)}
        for name, header in self.steps.items():
            lines = [f"{key}: {json.dumps(value)}\n" for key, value in header.items() if key not in ("stage", "body")]
            found[f"{name}.md"] = f"---\n{''.join(lines)}---\n{header.get('body', 'Do it.')}\n"
        return found

    def effect_of(self, stage):
        return next((s for s in self.steps.values() if (s["stage"], s["kind"]) == (stage, "effect")), None)


def settings(store):
    bank = {"type": "http", "base_url": "http://127.0.0.1:9", "key_header": "Key", "key_valid_for": "400 days"}
    return json.dumps({"store": store, "language": "en", "connections": {"bank": bank}})


def generate(random):
    """Returns a process of three to six stages, with at least one payment among them."""
    opened = {**FIELDS, "until": "optional datetime"}
    design = Design({"T0": {"from": "outside", "fields": opened}, "Reply": {"from": "outside", "fields": FIELDS}})
    design.types["Noted"] = {"fields": FIELDS}
    design.steps["note"] = {"stage": -1, "kind": "rule", "listens": "Reply", "writes": "Noted", "with": PASSED_ON}
    stages = random.choices(_STAGES, k=random.randint(2, 5))
    stages.insert(random.randint(1, len(stages)), _payment)
    for number, stage in enumerate(stages):
        design.types[f"T{number + 1}"] = {"fields": dict(FIELDS), "final": number == len(stages) - 1}
        step = {"stage": number, "listens": f"T{number}", "writes": f"T{number + 1}", "with": PASSED_ON}
        if random.random() < 0.4:
            step["role"] = random.choice(ROLES)
        design.steps[f"s{number}"] = step
        stage(random, design, step)
    return design


def _rule(random, design, step):
    step["kind"] = "rule"
    if random.random() < 0.3:
        step["when"] = "100 / (event.amount - 13) != 0"  # an error for one amount, and true for all others


def _agent(random, design, step):
    step["kind"] = "agent"
    design.types[step["writes"]]["fields"]["note"] = "optional text"


def _reviewed_agent(random, design, step):
    _agent(random, design, step)
    number, released = step["stage"], step["writes"]
    design.types[f"Draft{number}"] = {"fields": design.types[released]["fields"]}
    design.types[f"Held{number}"] = {}
    step["writes"] = f"Draft{number}"
    review = {"kind": "reviewer", "listens": f"Draft{number}", "releases": released, "holds": f"Held{number}"}
    design.steps[f"review{number}"] = {"stage": number, "role": random.choice(ROLES), **review}


def _task(random, design, step):
    step["kind"] = "person"
    if random.random() < 0.3:
        step["takes_over"] = {"until": step["writes"]}
    elif random.random() < 0.7:
        late, first = f"Late{step['stage']}", f"case['{step['listens']}']"
        design.types[late] = {}
        step |= {"due": "1 day", "outcomes": {"expired": late}}
        design.steps[f"lead{step['stage']}"] = {
            "stage": step["stage"],
            "kind": "person",
            "role": "leads",
            "listens": late,
            "writes": step["writes"],
            "with": {name: f"{{{{ {first}.{name} }}}}" for name in FIELDS},
        }


def _timer(random, design, step):
    step["kind"] = "timer"
    step |= random.choice([{"wait": "1 day"}, {"until": "{{ case['T0'].until | default('2026-03-06') }}"}])
    if random.random() < 0.5:
        step["unless"] = "Reply"


def _lookup(random, design, step):
    call = {"via": "bank", "path": "/customers/{{ event.ref }}"}
    step |= {"kind": "lookup", "call": call, "accept": "result.json.known is not none"}


def _payment(random, design, step):
    sent = {"stage": step["stage"], **PASSED_ON}
    repeat = random.choice(CLASSES)
    call = {"via": "bank", "method": "POST", "path": f"/pay/{repeat}", "json": sent}
    step |= {"kind": "effect", "call": call, "repeat": repeat}
    if repeat == "natural_key":
        step["exists"] = "result.status == 409"
    if random.random() < 0.5:
        sent["verified"] = True
        read = {"via": "bank", "path": f"/paid/{{{{ event.ref }}}}/{step['stage']}"}
        step["verify"] = {"call": read, "expect": "result.status == 200", "within": "1s"}
    if random.random() < 0.6:
        step["approval"] = _approval(random)
    if random.random() < 0.4:
        step["only_after"] = [f"T{random.randint(0, step['stage'])}"]
    if random.random() < 0.3:
        step["once_per"] = "case"


def _approval(random):
    terms = [{}, {"when": f"event.amount > {LARGE}"}, {"due": "2 days"}]
    return {"role": "leads", **random.choice(terms)}


_STAGES = (_rule, _agent, _reviewed_agent, _task, _timer, _lookup, _payment)


def edit(random, design, away):
    """Changes the design as a department might, and returns what was done. `away` has the steps that were taken out."""
    if away and random.random() < 0.7:
        design.steps |= away
        away.clear()
        return "put the missing steps back"
    name = random.choice(sorted(design.steps))
    step, what = design.steps[name], random.choice(["remove", "rename", "reword", "approval", "approval"])
    if what == "approval":
        effects = [step for step in design.steps.values() if step["kind"] == "effect"]
        for step in effects[:1]:
            if not step.pop("approval", None):
                step["approval"] = _approval(random)
        return "switched an approval"
    if what == "remove":
        # A stage goes with all that follows it, or the folder would have a step that listens to what nobody writes.
        first = max(step["stage"], 1)
        for other in [other for other, header in design.steps.items() if header["stage"] >= first]:
            away[other] = design.steps.pop(other)
        return f"took the stages from {first} out"
    if what == "rename":
        design.steps[f"{name}x"] = design.steps.pop(name)
        return f"renamed {name}"
    step["body"] = f"Do it well, {random.randrange(1000)}."
    return f"reworded {name}"


def stage_of(step):
    """Returns the number of the stage that a step's name belongs to, however it was renamed, or None."""
    found = re.search(r"\d+", step or "")
    return int(found[0]) if found else None

"""A supervised agent that sorts made-up claims, with a history to teach it and a clerk who knows the truth."""

import asyncio
import csv
import random

from support.folders import make

WORDS = {"car": ["bumper", "tyre", "windscreen"], "home": ["roof", "cellar", "chimney"], "pet": ["dog", "cat", "vet"]}
EVENTS = """\
Asked: {from: outside, fields: {text: text, iban: {type: optional text, sensitive: true}}}
Sorted: {fields: {line: {choices: [car, home, pet]}%s}}
Filed: {final: true, fields: {line: text}}
"""
FILER = "kind: rule\nlistens: Sorted\nwrites: Filed\nwith: {line: '{{ event.line }}'}"


def sorter(folder, supervision="clerks", more_fields="", settings=None):
    agent = f"listens: Asked\nwrites: Sorted\nsupervision: {supervision}"
    return make(folder, EVENTS % more_fields, settings, sorter=agent, filer=FILER)


def claims(count, seed=1, vague=0.1):
    """Returns texts with their true line. A vague one gives no hint of it."""
    chance, found = random.Random(seed), []
    for _ in range(count):
        line = chance.choice(list(WORDS))
        about = "something" if chance.random() < vague else " and ".join(chance.sample(WORDS[line], 2))
        found.append((f"{chance.choice(['Today', 'Sadly', 'Help'])}: about {about}", line))
    return found


def history(folder, rows, name="history.csv"):
    with (folder / name).open("w", newline="") as file:
        csv.writer(file).writerows([("text", "line"), *rows])
    return folder / name


async def submit(process, rows, prefix="c"):
    """Submits the rows and runs them. Returns the truth by case."""
    truth = {f"{prefix}{number}": line for number, (_, line) in enumerate(rows)}
    await asyncio.gather(
        *(process.submit("Asked", {"text": row[0]}, case=c) for c, row in zip(truth, rows, strict=True))
    )
    await process.run(until_idle=True)
    return truth


async def judge(process, truth):
    items = [item for item in await process.inbox() if item.case in truth]
    for item in items:
        await process.decide(item.id, "write", by="clerk", data={"line": truth[item.case]})
    return items


async def figures(process):
    [agent] = (await process.report())["supervision"]
    return agent

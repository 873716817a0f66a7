"""A large process with branches, joins and loops."""

import random

from support.folders import make

_WORDS = ("Deckung", "Gutachten", "Regress", "Zahlung", "Haftpflichtversicherungsunterlagen", "Werkstatt", "Vertrag")


def tangle(folder, size=40):
    pick = random.Random(size)
    types = ["Start", *(f"{pick.choice(_WORDS)} geprüft {number}" for number in range(size))]
    steps = {}
    for number in range(size):
        heard = {pick.choice(types[max(0, number - 4) : number + 1]) for _ in range(1 + (number % 4 == 3))}
        heard |= {types[number + 3]} if number in (5, 16, 27) else set()
        kind = pick.choice(["", "", "kind: person\nrole: sachbearbeitung", "kind: timer\nwait: 36 hours"])
        name = f"{pick.choice(_WORDS)} bearbeiten {number}"
        steps[f"s{number}"] = (
            f"name: {name}\nlistens: [{', '.join(sorted(heard))}]\nwrites: {types[number + 1]}\n{kind}"
        )
    return make(folder, "Start: {from: outside}\n" + "".join(f"{name}:\n" for name in types[1:]), **steps)

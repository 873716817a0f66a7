"""Writes the generated German claims of the example `supervised`: its history, and two batches of later cases."""

import csv
import random
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "src/vorgang/examples/supervised"
WHEN = ["Gestern", "Am Wochenende", "Heute früh", "Letzte Nacht", "Vor drei Tagen", "Am Montag", "Im Urlaub"]
PARTS = ["das Parkett", "die Kellerwand", "die Decke im Bad", "den Estrich", "den Putz im Flur", "die Fliesen"]
WATER = ["ein geplatztes Rohr", "ein undichter Schlauch", "auslaufendes Wasser", "eine übergelaufene Wanne"]
# For each line of business: who or what did it, to what, and how.
PHRASES = {
    "kfz": (
        ["ein Unbekannter", "der Hagel", "ein Reh", "ein Lastwagen", "ein herabfallender Ast", "ein Einkaufswagen"],
        ["mein Auto", "unseren Kombi", "mein Motorrad", "die Stoßstange meines Wagens", "unsere Windschutzscheibe"],
        ["beschädigt", "verbeult", "zerkratzt", "schwer getroffen"],
    ),
    "hausrat": (
        ["ein Einbrecher", "ein Kurzschluss", "ein Küchenbrand", *WATER],
        ["unser Sofa", "meinen Laptop", "den Fernseher", "unsere Teppiche", "mein Fahrrad", "die Waschmaschine"],
        ["beschädigt", "zerstört", "unbrauchbar gemacht", "ruiniert"],
    ),
    "gebäude": (
        ["der Sturm", "ein Blitz", "der Frost", "ein umgestürzter Baum", *WATER],
        ["unser Dach", "die Fassade", "den Schornstein", "die Dachrinne", *PARTS],
        ["beschädigt", "zerstört", "stark mitgenommen", "ruiniert"],
    ),
    "haftpflicht": (
        ["mein Sohn", "unser Hund", "meine Tochter", "mein Mann", "unsere Katze"],
        ["die Brille einer Freundin", "das Handy eines Kollegen", "das Auto des Nachbarn", "den Mantel eines Gastes"],
        ["beschädigt", "zerkratzt", "kaputt gemacht", "ruiniert"],
    ),
}
VAGUE = ["Ich möchte einen Schaden melden.", "Bei uns ist etwas kaputtgegangen.", "Es gab leider wieder einen Schaden."]
ENDS = [
    "",
    "",
    " Bitte rufen Sie mich an.",
    " Fotos reiche ich nach.",
    " Wie geht es weiter?",
    " Der Schaden liegt bei {} Euro.",
]
TENANTS = ["Ich wohne zur Miete.", "Der Vermieter verlangt Ersatz.", "Die Wohnung ist gemietet."]


def claim(chance, tenants):
    """Returns a text and its line of business. `tenants` is the share of claims about a landlord's property."""
    line = chance.choice(list(PHRASES))
    if chance.random() < tenants:
        line, text = (
            "haftpflicht",
            f"{chance.choice(WHEN)} hat {chance.choice(WATER)} {chance.choice(PARTS)} beschädigt.",
        )
        text += f" {chance.choice(TENANTS)}"
    elif chance.random() < 0.15:
        text = chance.choice(VAGUE)
    else:
        text = f"{chance.choice(WHEN)} hat {' '.join(map(chance.choice, PHRASES[line]))}."
    return text + chance.choice(ENDS).format(chance.randrange(8, 400) * 10), line


def write(name, rows):
    path = EXAMPLE / name
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";", lineterminator="\n").writerows(rows)


def main():
    chance = random.Random(1)
    history = [claim(chance, 0) for _ in range(1600)]
    slips = [(text, chance.choice(list(PHRASES)) if chance.random() < 0.01 else line) for text, line in history]
    write("historie-erzeugt.csv", [("text", "sparte"), *slips])
    for name, letter, count, tenants in (("wie-bisher", "A", 200, 0), ("mieter", "B", 400, 0.6)):
        rows = [(f"{letter}-{number}", *claim(chance, tenants)) for number in range(1, count + 1)]
        write(f"beispiele/{name}.csv", [("nummer", "text", "sparte"), *rows])


if __name__ == "__main__":
    main()

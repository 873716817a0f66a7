"""How well does OCR read a photographed invoice, and what do large and hostile files cost?

python benchmarks/attachments.py [--seed 1] [--only ocr|sizes]

The invoices are invented and rendered here, then tilted, blurred, shaded and saved as JPEG. No model runs.
"""

import argparse
import asyncio
import random
import statistics
import sys
import time
from datetime import date
from decimal import Decimal
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import pypdfium2
import typst
from PIL import Image, ImageChops, ImageFilter

from support import papers, pdfs
from vorgang.formats.attachments import reading
from vorgang.grounding import finders

WORK = ("Stoßfänger lackieren", "Scheinwerfer links", "Arbeitslohn Karosserie", "Kleinteile", "Achsvermessung")
WORK += ("Frontscheibe", "Trocknung des Kellers", "Parkett erneuern", "Anfahrt", "Entsorgung")


def german(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


def photographed(chance):
    """Returns an invoice as a JPEG, its total, and all its amounts."""
    lines = [(name, Decimal(chance.randint(900, 250_000)) / 100) for name in chance.sample(WORK, chance.randint(2, 8))]
    net = sum(amount for _, amount in lines)
    tax = (net * Decimal("0.19")).quantize(Decimal("0.01"))
    rows = "".join(f"[{n}], [{name}], [{german(amount)} €]," for n, (name, amount) in enumerate(lines, 1))
    font = chance.choice(["Libertinus Serif", "New Computer Modern", "DejaVu Sans Mono"])
    source = f"""#set text(font: "{font}", size: {chance.randint(9, 12)}pt, lang: "de")
= Meisterbetrieb Sonnenberg GmbH
Industriestraße 14, 85748 Garching

Rechnung vom 03.03.2026. Für unsere Leistungen berechnen wir:
#table(columns: (auto, 1fr, auto), align: (left, left, right), stroke: {chance.choice(["none", "0.4pt"])},
[Pos.], [Leistung], [Betrag], {rows} [], [Nettobetrag], [{german(net)} €], [], [Umsatzsteuer], [{german(tax)} €],
[], [*Gesamtbetrag*], [*{german(net + tax)} €*])
Zahlbar ohne Abzug. Vielen Dank für Ihren Auftrag."""
    page = pypdfium2.PdfDocument(typst.compile(source.encode()))[0]
    picture = page.render(scale=chance.uniform(150, 250) / 72).to_pil().convert("L")
    picture = picture.rotate(chance.uniform(-5, 5), Image.Resampling.BICUBIC, expand=True, fillcolor=120)
    shade = (
        Image.linear_gradient("L").rotate(90 * chance.randrange(4)).resize(picture.size).point(lambda v: 245 - v // 4)
    )
    picture = ImageChops.multiply(picture.filter(ImageFilter.GaussianBlur(chance.uniform(0.5, 1.3))), shade)
    return papers.saved(picture, "JPEG", quality=70), net + tax, {net, tax, net + tax, *(a for _, a in lines)}


def amounts_in(text):
    found = finders.read(text, on=date(2026, 3, 5), language="de")
    return {Decimal(digits) for mention in found for sort, digits in mention.states if sort == "number"}


async def measure_ocr(seed):
    chance, seconds, right, wrong, stray = random.Random(seed), [], 0, 0, 0
    for _ in range(30):
        content, total, printed = photographed(chance)
        begun = time.perf_counter()
        text = (await reading.read(content))["text"]
        seconds.append(time.perf_counter() - begun)
        as_total = amounts_in("\n".join(line for line in text.splitlines() if "samtbetr" in line))
        right += total in amounts_in(text)
        wrong += any(amount > 9 for amount in as_total - {total})
        stray += any(amount > 14 for amount in amounts_in(text) - printed - {85748})
    print(f"Of 30: the total found {right}, a wrong one {wrong}, any amount that is not printed {stray}")
    print(f"Seconds a page: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}")


async def measure_sizes():
    laughs = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))
    jobs = {"XML bomb": papers.ubl("&a12;", prologue=f'<!DOCTYPE Invoice [<!ENTITY a0 "1">{laughs}]>')}
    jobs["ZIP bomb, 1 GB"] = papers.archive({f"{n}.txt": bytes(40_000_000) for n in range(25)})
    for times in (1, 10):
        jobs[f"E-invoice, {100 * times} lines"] = papers.ubl(lines=100 * times)
        jobs[f"Word, {1000 * times} runs"] = papers.word(*["Ein Satz. ", ("<w:b/>", "Fett. ")] * 500 * times)
        jobs[f"PDF, {6 * times} pages"] = pdfs.terms(6 * times)
        jobs[f"ZIP, {10 * times} PDFs"] = papers.archive({f"{n}.pdf": pdfs.pdf(f"{n}") for n in range(10 * times)})
    for name, content in jobs.items():
        begun = time.perf_counter()
        note = await reading.read(content)
        print(f"{name:24} {time.perf_counter() - begun:5.2f} s  {len(note['text']):7} characters  {note['gaps']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["ocr", "sizes"])
    arguments = parser.parse_args()
    if arguments.only != "ocr":
        asyncio.run(measure_sizes())
    if arguments.only != "sizes":
        asyncio.run(measure_ocr(arguments.seed))


if __name__ == "__main__":
    main()

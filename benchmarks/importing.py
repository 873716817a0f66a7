"""Time and peak memory of `vorgang import`, for each format and size.

python benchmarks/importing.py [--rows 10000 100000] [--formats csv xlsx json jsonl]
"""

import argparse
import csv
import json
import multiprocessing
import os
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

EVENTS = "Claim: {from: outside, fields: {email: email, plz: text, amount: money, day: date, text: text}}"
FIELDS = ("email", "plz", "amount", "day", "text")


def write(path, size):
    first = date(2020, 1, 1)
    rows = (
        (
            f"k{n}@example.org",
            f"{n % 99999:05}",
            n / 4,
            first + timedelta(n % 2000),
            f"Meldung {n}: Tür zerkratzt. " * 4,
        )
        for n in range(size)
    )
    if path.suffix == ".xlsx":
        import xlsxwriter

        with xlsxwriter.Workbook(path, {"default_date_format": "dd.mm.yyyy"}) as book:  # with shared texts, as Excel
            sheet = book.add_worksheet()
            for number, row in enumerate([FIELDS, *rows]):
                sheet.write_row(number, 0, row)
    elif path.suffix == ".csv":
        with path.open("w", encoding="cp1252", newline="") as file:
            german = ((a, b, f"{c:.2f}".replace(".", ","), f"{d:%d.%m.%Y}", e) for a, b, c, d, e in rows)
            csv.writer(file, delimiter=";").writerows([FIELDS, *german])
    else:
        lines = [json.dumps(dict(zip(FIELDS, row, strict=True)), default=str) for row in rows]
        path.write_text(f"[{','.join(lines)}]" if path.suffix == ".json" else "\n".join(lines))


def measure(form, size):
    with TemporaryDirectory() as folder:
        Path(folder, "events.yaml").write_text(EVENTS)
        # Written by another process, since a child's peak memory starts at its parent's.
        writer = multiprocessing.Process(target=write, args=(path := Path(folder, f"in.{form}"), size))
        writer.start()
        writer.join()
        command, started = [sys.executable, "-m", "vorgang", "-C", folder, "import", path, "--json"], time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            answer, usage = child.stdout.read(), os.wait4(child.pid, 0)[2]
        if not answer or json.loads(answer)["stored"] != size:
            sys.exit(f"The import of {size} rows of {form} failed.")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return time.monotonic() - started, usage.ru_utime + usage.ru_stime, megabytes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "xlsx", "json", "jsonl"])
    arguments = parser.parse_args()
    for form in arguments.formats:
        for size in arguments.rows:
            wall, cpu, peak = measure(form, size)
            print(f"{form:6}{size:>8,} rows {wall:7.1f} s {cpu:7.1f} s of CPU {peak:6.0f} MB", flush=True)

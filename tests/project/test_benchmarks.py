"""The commands behind the published figures still run, and pass their own checks. No time is judged."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def benchmark(name, *words):
    done = subprocess.run([sys.executable, BENCHMARKS / name, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


def test_values_as_people_write_them_pass_and_plausible_wrong_ones_do_not():
    printed = benchmark("values.py", "--misses", Path(__file__).parents[1] / "grounding" / "awkward.jsonl")
    assert "true 71 of 71 accepted" in printed and "wrong 0 of 71 accepted" in printed, printed


def test_the_values_benchmark_accepts_what_is_stated_and_nothing_else(tmp_path):
    (rows := tmp_path / "rows.jsonl").write_text(
        '{"language": "German", "text": "Es sind 73,25 Euro.", "form": "digits", "number": 73.25}\n{"answer": "No."}'
    )
    printed = benchmark("values.py", rows)
    assert "digits 1 of 1 accepted" in printed and "altered 0 of" in printed and "answers 0 of 1" in printed


@pytest.mark.skipif(sys.platform != "linux", reason="These benchmarks need Linux.")
@pytest.mark.parametrize(
    ("command", "last_row"),
    [
        ("importing.py --rows 20 --formats csv", "csv 20 rows"),
        ("invoices.py --claims 4 --only payments", '"paid": 12, "booked": 12'),
        ("speed.py --quick --store sqlite", "| `vorgang log CASE` | SQLite |"),
        ("pages.py --cases 2000 --repeats 0 --store sqlite", "| Metrics | SQLite |"),
    ],
)
def test_a_small_run_comes_to_its_end(command, last_row):
    assert last_row in benchmark(*command.split())

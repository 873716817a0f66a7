"""The report in Prometheus's format. Labels are names from the process's files, and never anything of a case."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from vorgang.core.exact_json import Data, Json
from vorgang.inbox.queries import KINDS

TYPE = "text/plain; version=0.0.4; charset=utf-8"
_BY_AGENT = {
    "model_calls": "Model calls.",
    "input_tokens": "Tokens sent to models.",
    "output_tokens": "Tokens written by models.",
    "model_seconds": "Time spent in model calls.",
    "schema_misses": "Answers that did not fit their schema.",
    "invented_values": "Answers with a value that the case does not hold.",
    "repair_calls": "Calls that asked for a better answer.",
    "cost": "Cost of the priced calls.",
}
# A call is booked at its worst case, and put right when it ends. To Prometheus, a counter that falls has been reset.
_CAN_FALL = ("input_tokens", "output_tokens", "model_seconds", "cost")
_BY_EFFECT = {
    "effects_claimed": "Effects that a target has reported as done.",
    "effects_contradicted": "Of those, the ones that a read-back did not find.",
}


def _family(name: str, says: str, labels: str, values: Mapping[Json, Json], counter: bool = False) -> Metric:
    family = (CounterMetricFamily if counter else GaugeMetricFamily)(f"vorgang_{name}", says, labels=labels.split())
    for key, value in values.items():
        family.add_metric([key] if isinstance(key, str) else key, float(value or 0))
    return family


@dataclass
class _Figures:
    report: Data
    now: datetime
    age: float

    def collect(self) -> Iterator[Metric]:
        report = self.report
        yield _family("cases", "Cases.", "", {(): report["cases"]}, counter=True)
        yield _family("events", "Events.", "type", report["event_types"], counter=True)
        yield _family("runs", "Runs that have ended.", "end", report["run_ends"], counter=True)
        yield _family("drafts_held", "Drafts that a reviewer has held.", "reason", report["drafts_held"], counter=True)
        for name, says in _BY_AGENT.items():
            values = {(row["step"], row["model"]): row[name] for row in report["agents"]}
            yield _family(name, says, "step model", values, counter=name not in _CAN_FALL)
        for name, says in _BY_EFFECT.items():
            sums: Counter[str] = Counter()
            for row in report["effects"]:
                sums[row["step"]] += row[name]
            yield _family(name, says, "step", sums, counter=True)
        yield _family("open_items", "Items in the inbox.", "kind", dict.fromkeys(KINDS, 0) | report["open_items"])
        waiting = {row["step"]: row["count"] for row in report["waiting"]}
        yield _family("work", "Runs that are under way or waiting, timers included.", "step", waiting)
        late = {row["step"]: max(0, (self.now - row["due"]).total_seconds() - self.age) for row in report["waiting"]}
        yield _family("work_delay_seconds", "How long the oldest due run has waited for a worker.", "step", late)
        yield _family("effects_paused", "1 from a restore until its release.", "", {(): report["effects_paused"]})
        yield _family("metrics_age_seconds", "How old these figures are.", "", {(): round(self.age, 3)})


def text(report: Data, now: datetime, age: float) -> bytes:
    return generate_latest(_Figures(report, now, age))

"""Health and metrics. A metric's labels are names from the process's files, and never anything of a case."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from fastapi import HTTPException, Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import ItemKind
from vorgang.reports import autonomy, standing, totals
from vorgang.web.api.schemas import answer, described, json_of, router_for
from vorgang.web.shared_query import SharedQuery
from vorgang.web.sign_in import Monitor
from vorgang.web.site import Here

router = router_for("Monitoring")
PATIENCE = 3  # seconds; the store itself would wait a minute for a server that is gone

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
    "agent_claims": "Answers that an agent's `accept` has checked.",
    "agent_claims_contradicted": "Of those, the ones that it has refused.",
}


_BY_SUPERVISED = {
    "promise": "The accuracy that is promised of what passes unseen.",
    "autonomous": "1 while any answer can pass unseen.",
    "answers": "Answers, whether they have passed or waited.",
    "unseen": "Answers that have passed unseen.",
    "calls_saved": "Answers of the learner, for which no model was called.",
    "spot_checks": "Spot checks with a verdict.",
    "spot_checks_wrong": "Of those, the ones that found the answer wrong.",
    "accuracy": "The share of the spot checks that were right.",
    "accuracy_low": "The lower end of its 95 % interval.",
    "accuracy_high": "The upper end of its 95 % interval.",
    "cost_saved": "What the saved calls would have cost.",
    "verdicts_missing": "About how many more verdicts a first proof takes.",
}


def _family(name: str, description: str, labels: str, values: Mapping[Json, Json], counter: bool = False) -> Metric:
    family = (CounterMetricFamily if counter else GaugeMetricFamily)(
        f"vorgang_{name}", description, labels=labels.split()
    )
    for key, value in values.items():
        family.add_metric([key] if isinstance(key, str) else key, float(value or 0))
    return family


@dataclass
class _Figures:
    """A report as a Prometheus collector."""

    report: Data
    now: datetime
    age: float

    def collect(self) -> Iterator[Metric]:
        report = self.report
        yield _family("cases", "Cases.", "", {(): report["cases"]}, counter=True)
        yield _family("events", "Events.", "type", report["event_types"], counter=True)
        yield _family("runs", "Runs that have ended.", "end", report["run_ends"], counter=True)
        yield _family("drafts_held", "Drafts that a reviewer has held.", "reason", report["drafts_held"], counter=True)
        for name, description in _BY_AGENT.items():
            values = {(row["step"], row["model"]): row[name] for row in report["agents"]}
            yield _family(name, description, "step model", values, counter=name not in _CAN_FALL)
        for name, description in _BY_EFFECT.items():
            sums: Counter[str] = Counter()
            for row in report["effects"]:
                sums[row["step"]] += row[name]
            yield _family(name, description, "step", sums, counter=True)
        for name, description in _BY_SUPERVISED.items() if report["supervision"] else ():
            known = {row["step"]: row[name] for row in report["supervision"] if row[name] is not None}
            yield _family(f"agent_{name}", description, "step", known)
        yield _family("open_items", "Items in the inbox.", "kind", dict.fromkeys(ItemKind, 0) | report["open_items"])
        waiting = {row["step"]: row["count"] for row in report["waiting"]}
        yield _family("work", "Runs that are under way or waiting, timers included.", "step", waiting)
        late = {row["step"]: max(0, (self.now - row["due"]).total_seconds() - self.age) for row in report["waiting"]}
        yield _family("work_delay_seconds", "How long the oldest due run has waited for a worker.", "step", late)
        yield _family("stalled_cases", "Open cases that nothing will ever move.", "", {(): report["stalled"]})
        held = {(outage["kind"], outage["name"]): outage["count"] for outage in report["outages"]}
        yield _family("held_runs", "Runs that wait for a model or connection that is down.", "kind name", held)
        yield _family("effects_paused", "1 from a restore until its release.", "", {(): report["effects_paused"]})
        yield _family("metrics_age_seconds", "How old these figures are.", "", {(): round(self.age, 3)})


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", **described(200, json_of("Health"), open=True))
async def get_health(site: Here) -> Response:
    """Whether the server is up, and its store answers."""
    query = site.keep(get_health, lambda: SharedQuery(site.reader.active)).start()
    await asyncio.wait([query], timeout=PATIENCE)
    if not query.done() or query.exception():
        raise HTTPException(503, "The store does not answer.")
    return answer({"status": "ok"})


@router.get("/livez", **described(200, json_of("Health"), open=True))
async def get_liveness() -> Response:
    """Whether the server is up. A restart would not mend a store that is down, so that does not count."""
    return answer({"status": "ok"})


@router.get("/readyz", **described(200, json_of("Health"), open=True))
async def get_readiness(site: Here) -> Response:
    """Whether the server can take input: its store answers and is not sealed, and it is not shutting down."""
    healthy = await get_health(site)
    if site.closing or (await standing.standing(site.reader))["sealed"]:
        raise HTTPException(503, "The server is shutting down, or its store is sealed.")
    return healthy


@router.get("/metrics", **described(200, {"text/plain": {}}))
async def get_metrics(site: Here, user: Monitor) -> Response:
    """The figures for Prometheus: of the whole store for the role `monitor`, and else of the user's cases."""
    site = site.whole if "monitor" in user.roles else site

    async def report() -> Data:
        supervised = await autonomy.figures(site.context, site.slow_reader)
        return await totals.report(site.slow_reader) | {"supervision": supervised}

    query = site.keep(get_metrics, lambda: SharedQuery(report))
    figures = _Figures(await query.latest(), site.context.clock.now(), time.monotonic() - query.began)
    return Response(generate_latest(figures), media_type=TYPE)

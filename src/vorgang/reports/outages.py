"""The outages that workers are waiting out, as the store shows them."""

from datetime import UTC, datetime

from vorgang.core import exact_json, lanes
from vorgang.core.case import outage_mark
from vorgang.core.exact_json import Data
from vorgang.ports import Transaction
from vorgang.stores import queue, rows


def outages(tx: Transaction) -> list[Data]:
    """Returns each model or connection for which work is held: how many runs, since when, and until when at most."""
    found = []
    for held in queue.lanes(tx):
        if (lane := lanes.held_for(held)) is None:
            continue
        [(count,)] = tx.all("SELECT count(*) FROM work WHERE lane = ?", held)
        [(due, counts)] = tx.all("SELECT due, counts FROM work WHERE lane = ? ORDER BY due LIMIT 1", held)
        found.append(
            {
                "name": lanes.name_of(lane),
                "kind": "model" if lanes.model_of(lane) else "connection",
                "count": count,
                "since": datetime.fromtimestamp(exact_json.loads(counts)[outage_mark(lane)], UTC),
                "until": rows.moment(due),
            }
        )
    return found

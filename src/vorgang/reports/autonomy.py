"""How each supervised agent is doing: what passes unseen, how right that is, and which cases stand behind each
figure.
"""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal

from vorgang.core import exact_json
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import ItemKind
from vorgang.core.steps import Agent, Process
from vorgang.engine.context import Context
from vorgang.ports import Store, Transaction
from vorgang.stores import rows
from vorgang.supervision import labels, proof
from vorgang.supervision.supervisor import Supervisor

PAGE = 50
MAX_CONFUSIONS = 20
_OF_STEP = "FROM answers AS a LEFT JOIN verdicts AS v USING (id) WHERE a.step = ?"
_CHECKED = "a.passed = 1 AND v.fair = 1"
# The answers behind each figure.
WHICH = {
    "answers": "1 = 1",
    "unseen": "a.passed = 1",
    "proposals": "a.passed = 0",
    "by_learner": "a.source = 'learner'",
    "verdicts": "v.id IS NOT NULL",
    "spot_checks": _CHECKED,
    "spot_checks_wrong": f"{_CHECKED} AND v.truth <> v.first_said",
    "wrong": "v.truth <> v.first_said",
}


@dataclass(frozen=True)
class Answered:
    """One answer in a list of them. `said` and `truth` are known once there is a verdict."""

    case: str
    version: int
    time: datetime
    source: str
    passed: bool
    said: Data | None
    truth: Data | None
    is_right: bool


def has_any(tx: Transaction) -> bool:
    """Whether any agent has ever been supervised in this store."""
    return bool(tx.all("SELECT 1 FROM autonomy LIMIT 1"))


def _differences(said: Data, truth: Data) -> list[tuple[str, Json, Json]]:
    """Returns each label on which they differ, with both values. A wrong type is the only one that counts."""
    names = [labels.TYPE] if said.get(labels.TYPE) != truth.get(labels.TYPE) else list(said)
    return [(name, said.get(name), truth.get(name)) for name in names if said.get(name) != truth.get(name)]


def _counts(tx: Transaction, names: list[str]) -> Data:
    step = names[0]
    sums = ", ".join(f"count(CASE WHEN {condition} THEN 1 END)" for condition in WHICH.values())
    found: Data = dict(zip(WHICH, tx.all(f"SELECT {sums} {_OF_STEP}", step)[0], strict=True))
    items = "SELECT kind, count(*) FROM items WHERE closed IS NULL AND step = ANY(?) GROUP BY 1"
    waiting = dict[str, int](tx.all(items, names))
    found |= {f"open_{kind}s": waiting.get(kind, 0) for kind in (ItemKind.PROPOSAL, ItemKind.SPOT_CHECK)}
    [(cost, runs)] = tx.all("SELECT sum(cost), count(DISTINCT run) FROM calls WHERE step = ANY(?)", names)
    # At what a run of its model has cost on average. Null where none has had a price.
    found["cost_saved"] = None if cost is None else rows.money(int(cost) * found["by_learner"] // runs)
    taught = """SELECT case_id, count(*), min(time), min(author) FROM verdicts WHERE step = ? AND source = 'history'
        GROUP BY 1 ORDER BY 3"""
    found["taught"] = [{"id": r[0], "rows": r[1], "time": rows.moment(r[2]), "by": r[3]} for r in tx.all(taught, step)]
    mixed = f"SELECT v.first_said, v.truth, count(*) {_OF_STEP} AND {WHICH['wrong']} GROUP BY 1, 2"
    found["mixed"] = [(exact_json.loads(said), exact_json.loads(truth), n) for said, truth, n in tx.all(mixed, step)]
    return found


def _confusions(mixed: list[tuple[Data, Data, int]], agent: Agent, process: Process) -> list[Data]:
    """Counts which choice was given for which. Other values are a customer's, so only their field is named."""
    choices = {labels.TYPE, *(field for name in agent.writes for field in labels.learnt(agent, process.types[name]))}
    counts: Counter[tuple[str, Json, Json]] = Counter()
    for said, truth, count in mixed:
        for field, given, right in _differences(said, truth):
            counts[(field, given, right) if field in choices else (field, None, None)] += count
    return [
        {"field": field, "said": said, "truth": truth, "count": count}
        for (field, said, truth), count in counts.most_common(MAX_CONFUSIONS)
    ]


def _rounded(share: float | None) -> Decimal | None:
    return None if share is None else Decimal(f"{share:.4f}")


async def of_agent(context: Context, store: Store, agent: Agent, process: Process) -> Data:
    """Returns the agent's figures. It changes nothing in the store."""
    assert agent.supervision
    supervisor = context.kept.setdefault((of_agent, store, agent.names), Supervisor(store, agent.names))
    standing = await supervisor.standing(agent, process, context.settings, context.clock.now(), keep=False)
    counts, state, policy = await store.read(_counts, list(agent.names)), standing.state, standing.state.policy
    checked, right = counts["spot_checks"], counts["spot_checks"] - counts["spot_checks_wrong"]
    low, high = proof.interval(checked, right) if checked else (None, None)
    facts = policy and {key: value for key, value in asdict(policy).items() if key in ("basis", "passing", "right")}
    return {
        "step": agent.name,
        "promise": _rounded(agent.supervision.accuracy),
        "finds": [{"field": f, "choice": c, "share": _rounded(share)} for f, c, share in agent.supervision.finds],
        "autonomous": standing.policy is not None,
        "overdue": standing.overdue,
        "withdrawn": state.withdrawn,
        "verdicts_missing": state.missing,
        "proof": policy and facts and facts | {"number": state.proof, "share": _rounded(policy.share)},
        "confusions": _confusions(counts.pop("mixed"), agent, process),
        **counts,
        "share_unseen": _rounded(counts["unseen"] / counts["answers"] if counts["answers"] else None),
        "accuracy": _rounded(right / checked if checked else None),
        "accuracy_low": _rounded(low),
        "accuracy_high": _rounded(high),
        "calls_saved": counts["by_learner"],
        "trained_on": state.trained_on,
        "curve": [{"unseen": _rounded(share), "accuracy": _rounded(accuracy)} for share, accuracy in state.curve],
    }


async def figures(context: Context, store: Store) -> list[Data]:
    """Returns the figures of every agent that is supervised in the files in force."""
    process = await context.definitions.newest()
    agents = (step for step in process.steps.values() if isinstance(step, Agent) and step.supervision)
    return [await of_agent(context, store, agent, process) for agent in agents]


def answered(tx: Transaction, step: str, which: str, confusion: Data | None, page: int) -> tuple[list[Answered], bool]:
    """Returns a page of the answers behind a figure, the newest first, and whether there are more."""
    query = f"""SELECT a.case_id, a.version, a.time, a.source, a.passed, v.first_said, v.truth {_OF_STEP}
        AND {WHICH["wrong" if confusion else which]} ORDER BY a.time DESC, a.id LIMIT ?"""
    found = [
        Answered(row[0], row[1], rows.moment(row[2]), row[3], bool(row[4]), said, truth, said == truth)
        for row in tx.all(query, step, 2**31 if confusion else page * PAGE + 1)
        for said, truth in [[text and exact_json.loads(text) for text in row[5:]]]
    ]
    if confusion:
        wanted = (confusion["field"], confusion["said"], confusion["truth"])
        fitting = (wanted, wanted[:1]) if wanted[1:] == (None, None) else (wanted,)
        found = [
            one
            for one in found
            if any(d in fitting or d[:1] in fitting for d in _differences(one.said or {}, one.truth or {}))
        ]
    return found[(page - 1) * PAGE : page * PAGE], len(found) > page * PAGE

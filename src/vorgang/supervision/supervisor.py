"""Keeps an agent's autonomy up to date: takes in new verdicts, trains its learner, and proves it anew.

The state is in the store, so all workers share it. Whoever first finds it out of date revises it.
"""

import asyncio
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from vorgang.core.change import Verdict
from vorgang.core.event import new_id
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import ItemKind
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Process, Supervision
from vorgang.engine.batches import shared_look
from vorgang.engine.context import Context
from vorgang.ports import Store, Transaction
from vorgang.stores import verdicts
from vorgang.stores.rows import micros
from vorgang.stores.verdicts import Stored
from vorgang.supervision import autonomy, labels
from vorgang.supervision.autonomy import Check, Evidence, Opinion, Policy

if TYPE_CHECKING:
    from vorgang.supervision.learner import Learner

MAX_ROWS = 50_000  # the latest so many verdicts of an agent are learnt from and counted
FIRST_TRAINING = 20  # rows
Progress = Callable[[str, int, int | None], None]  # is given the stage, the rows done, and their total if known
log = logging.getLogger("vorgang")


@dataclass(frozen=True, kw_only=True)
class State:
    """What is stored of an agent's autonomy."""

    shape: str = ""
    setup: str = ""
    terms: str = ""  # the promise, and what the learner may not read
    seen: int = 0  # the verdicts up to here are taken in
    since: int = 0  # only those after this one are evidence
    learner: str | None = None
    trained_on: int = 0
    tried_at: int = 0  # how many rows there were at the last training, whether its learner was taken or not
    policy: Policy | None = None  # None: every answer is a proposal
    proof: int = 0  # counts the policies
    withdrawn: Data | None = None  # "reason" and "time" of the last withdrawal, until there is a policy again
    history: int = 0  # rows of the fair sample
    live: int = 0
    missing: int | None = None
    curve: list[tuple[float, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Standing:
    """An agent's autonomy at one moment."""

    state: State
    learner: "Learner | None"
    overdue: bool  # a spot check is, and so nothing passes

    @property
    def policy(self) -> Policy | None:
        return None if self.overdue else self.state.policy


@dataclass(frozen=True)
class _Look:
    revision: int
    state: State
    touched: int
    learner: str | None
    overdue: bool


def _look(tx: Transaction, names: Sequence[str]) -> _Look:
    step = names[0]
    [(revision, text)] = tx.all("SELECT revision, state FROM autonomy WHERE step = ?", step) or [(0, "{}")]
    [(learner,)] = tx.all("SELECT id FROM learners WHERE step = ?", step) or [(None,)]
    late = f"SELECT 1 FROM items WHERE closed IS NULL AND kind = '{ItemKind.SPOT_CHECK}' AND due <= ? AND step = ANY(?)"
    facts = json.loads(text)
    state = State(**facts | {"policy": facts.get("policy") and Policy(**facts["policy"])})
    overdue = bool(tx.all(f"{late} LIMIT 1", micros(tx.now), list(names)))
    return _Look(revision, state, verdicts.last_touched(tx, step), learner, overdue)


def _arrays(tx: Transaction, step: str, id: str) -> bytes | None:
    return next(
        (bytes(row[0]) for row in tx.all("SELECT arrays FROM learners WHERE step = ? AND id = ?", step, id)), None
    )


def _save(
    tx: Transaction, step: str, revision: int, state: State, arrays: bytes | None, new: Sequence[Verdict]
) -> bool:
    """Stores the state with its learner and the rows that it rests on, unless somebody else was first."""
    tx.insert("autonomy", "step, revision, state", [(step, 0, "{}")], "ON CONFLICT DO NOTHING")
    update = "UPDATE autonomy SET revision = revision + 1, state = ? WHERE step = ? AND revision = ? RETURNING step"
    if not tx.all(update, json.dumps(asdict(state)), step, revision):
        return False
    if arrays or state.learner is None:
        tx.all("DELETE FROM learners WHERE step = ?", step)
    if arrays:
        tx.insert("learners", "step, id, arrays", [(step, state.learner, arrays)])
    verdicts.add(tx, new)
    return True


@dataclass(frozen=True)
class _Terms:
    """The files and settings that a state must fit."""

    agent: Agent
    process: Process
    promise: Supervision
    marks: Data  # the state's `shape`, `setup` and `terms`

    @classmethod
    def of(cls, agent: Agent, process: Process, settings: Settings) -> "_Terms":
        promise = agent.supervision
        assert promise
        marks = {"shape": labels.shape_of(agent, process), "setup": labels.setup_of(agent, process, settings)}
        marks["terms"] = repr((promise.accuracy, promise.finds, sorted(process.sensitive)))
        return cls(agent, process, promise, marks)

    def fit(self, state: State) -> bool:
        return all(getattr(state, name) == mark for name, mark in self.marks.items())


class Supervisor:
    """Looks after one agent, and keeps its learner and its verdicts in memory."""

    def __init__(self, store: Store, names: Sequence[str]) -> None:
        self._store, self._names, self._step = store, names, names[0]
        self._look = shared_look(lambda: store.read(_look, names))
        self._turn = asyncio.Lock()
        self._learner: tuple[str, Learner] | None = None
        self._opinions: dict[str, Opinion | None] = {}  # of that learner, on the held-out verdicts
        self._rows: dict[str, Stored] = {}
        self._rows_at = (-1, 0)  # the revision and the last change that `_rows` has

    async def standing(
        self, agent: Agent, process: Process, settings: Settings, now: datetime, *, keep: bool = True
    ) -> Standing:
        """Returns the autonomy as the verdicts have it now. Without `keep`, nothing is trained or stored."""
        terms = _Terms.of(agent, process, settings)
        while True:
            look = await self._look()
            state = look.state
            if terms.fit(state) and state.seen == look.touched and state.learner == look.learner:
                if (learner := await self._learner_of(look)) or look.learner is None:
                    return Standing(state, learner, look.overdue)
            elif self._turn.locked():
                async with self._turn:  # one revision serves all who wait
                    continue
            elif revised := await self._revise(terms, now, keep=keep):
                return revised

    async def teach(
        self, agent: Agent, process: Process, settings: Settings, now: datetime, new: Sequence[Verdict], tell: Progress
    ) -> Standing:
        """Trains and proves the learner with these rows added, and stores them all in one commit."""
        while not (revised := await self._revise(_Terms.of(agent, process, settings), now, new=new, tell=tell)):
            pass
        return revised

    async def _learner_of(self, look: _Look) -> "Learner | None":
        if look.learner is None:
            self._learner, self._opinions = None, {}
        elif not self._learner or self._learner[0] != look.learner:
            if (arrays := await self._store.read(_arrays, self._step, look.learner)) is None:
                return None  # it has just been replaced
            self._learner, self._opinions = (look.learner, await asyncio.to_thread(_loaded, arrays)), {}
        return self._learner[1] if self._learner else None

    async def _stored(self, look: _Look) -> list[Stored]:
        """Returns the verdicts. Only what has changed is read, unless somebody else has revised or erased."""
        revision, touched = self._rows_at
        if revision != look.revision:
            self._rows, touched = {}, 0
        changed = await self._store.read(verdicts.newest, self._step, MAX_ROWS, "1 = 1", touched)
        self._rows |= {row.verdict.id: row for row in changed}
        self._rows_at = (look.revision, look.touched)
        return list(self._rows.values())[-MAX_ROWS:]

    async def _revise(
        self,
        terms: _Terms,
        now: datetime,
        *,
        keep: bool = True,
        new: Sequence[Verdict] = (),
        tell: Progress | None = None,
    ) -> Standing | None:
        """Returns the revised standing, or None if the store has changed meanwhile."""
        async with self._turn:
            look = await self._store.read(_look, self._names)
            learner, rows = await self._learner_of(look), await self._stored(look)
            if terms.process.has_renames:
                rows = [replace(row, verdict=labels.renamed(row.verdict, terms.process)) for row in rows]
            if look.learner and not learner:
                return None
            fresh = [verdict for verdict in new if verdict.id not in self._rows]
            rows += [Stored(verdict, look.touched + 1, None) for verdict in fresh]
            work = _Revision(terms, rows, learner, dict(self._opinions), tell or (lambda *_: None))
            state = replace(look.state, seen=look.touched + len(fresh))
            state = await asyncio.to_thread(work.revised, state, look.learner, now, may_train=keep, must=bool(fresh))
            if keep and not await self._store.write(_save, self._step, look.revision, state, work.arrays, fresh):
                return None
            if keep:
                self._rows_at = (look.revision + 1, look.touched)
                self._learner = (state.learner, work.learner) if state.learner and work.learner else None
                self._opinions = work.opinions
                if state.withdrawn and state.withdrawn != look.state.withdrawn:
                    log.warning("%s has lost its autonomy (%s).", self._step, state.withdrawn["reason"])
            return Standing(state, work.learner, look.overdue)


def _loaded(arrays: bytes) -> "Learner":
    from vorgang.supervision.learner import Learner  # late: a process with no learner never imports numpy

    return Learner(arrays)


def supervisor_of(context: Context, agent: Agent) -> Supervisor:
    if (key := (Supervisor, agent.names)) not in context.kept:
        context.kept[key] = Supervisor(context.store, agent.names)
    supervisor: Supervisor = context.kept[key]
    return supervisor


@dataclass
class _Revision:
    """Works out the next state from the verdicts. It computes for seconds, and so runs in a thread."""

    terms: _Terms
    rows: list[Stored]
    learner: "Learner | None"
    opinions: dict[str, Opinion | None]
    tell: Progress
    arrays: bytes | None = None  # of a new learner

    def revised(self, old: State, stored: str | None, now: datetime, *, may_train: bool, must: bool) -> State:
        state = self._without_what_is_void(old, stored, now)
        history, live = self._evidence(state, self.learner, self.opinions)
        promise, policy = self.terms.promise, state.policy
        if policy and not autonomy.counts_still(policy, history, live):
            policy = None
        # What is proved stays so until it is withdrawn. A later look can only add to it.
        policy = max(policy, autonomy.best(history, live, promise), key=autonomy.worth)
        lessons = [row.verdict for row in self.rows if not row.verdict.held]
        lessons = [verdict for verdict in lessons if verdict.truth.get(labels.TYPE) in self.terms.agent.writes]
        if may_train and self._is_time_to_train(state, len(lessons), must):
            state = replace(state, tried_at=len(lessons))
            if arrays := self._trained(lessons):
                learner, opinions = _loaded(arrays), dict[str, Opinion | None]()
                evidence = self._evidence(state, learner, opinions)
                proved = autonomy.best(*evidence, promise)
                is_bound = policy is not None and policy.needs_learner
                if not is_bound or autonomy.worth(proved) >= autonomy.worth(policy) - 0.02:
                    self.arrays, self.learner, self.opinions, (history, live) = arrays, learner, opinions, evidence
                    policy = proved if is_bound else max(policy, proved, key=autonomy.worth)
                    state = replace(state, learner=new_id(), trained_on=len(lessons))
        return replace(
            state,
            policy=policy,
            proof=state.proof + (policy is not None and policy != old.policy),
            withdrawn=None if policy else state.withdrawn,
            history=len(history),
            live=len(live),
            missing=None if policy else autonomy.missing(live, promise),
            curve=autonomy.curve([*history, *live], promise),
        )

    def _without_what_is_void(self, old: State, stored: str | None, now: datetime) -> State:
        """Returns the state less what a change of the files, an erasure or the latest spot checks have made void."""
        marks, policy = self.terms.marks, old.policy
        state = replace(old, **marks)
        drawn = (row for row in self.rows if row.verdict.drawn and row.number > old.since)
        checks = [Check(r.first_said or {}, r.verdict.truth, r.verdict.passed, r.verdict.fair) for r in drawn]
        reason = "types" if old.shape not in ("", marks["shape"]) else None
        reason = reason or (policy and autonomy.why_withdrawn(checks, self.terms.promise)) or None
        if reason:  # the cases, or what is asked about them, are no longer those of the evidence
            state, policy = replace(state, since=old.seen), None
        if old.learner != stored or (old.shape, old.terms) != (marks["shape"], marks["terms"]):
            self.learner, self.opinions = None, {}
            state = replace(state, learner=None, trained_on=0, tried_at=0)
            if policy and (policy.needs_learner or old.terms != marks["terms"]):
                policy, reason = None, "erased" if old.learner != stored else "promise"
        if policy and policy.model is not None and old.setup != marks["setup"]:
            policy, reason = None, "setup"
        withdrawn = {"reason": reason, "time": now.isoformat()} if reason and old.policy else old.withdrawn
        return replace(state, policy=policy, withdrawn=withdrawn)

    def _is_time_to_train(self, state: State, rows: int, must: bool) -> bool:
        agent, process = self.terms.agent, self.terms.process
        has_choices = len(agent.writes) > 1 or any(labels.learnt(agent, process.types[name]) for name in agent.writes)
        # More often while people see everything: then each lesson may be the one that ends that.
        growth = min(max(state.tried_at // 4, FIRST_TRAINING), 1000 if state.policy else 200)
        return has_choices and rows >= FIRST_TRAINING and (must or rows - state.tried_at >= growth)

    def _trained(self, lessons: list[Verdict]) -> bytes | None:
        from vorgang.supervision.learner import train

        agent, process = self.terms.agent, self.terms.process
        texts = [labels.words_of(verdict.question, process) for verdict in lessons]
        tell = partial(self.tell, "Learning")
        return train(texts, [verdict.truth for verdict in lessons], agent, process, lambda done: tell(done, len(texts)))

    def _evidence(
        self, state: State, learner: "Learner | None", opinions: dict[str, Opinion | None]
    ) -> tuple[list[Evidence], list[Evidence]]:
        """Returns the fair sample: the part that was taught, and the part from live cases."""
        agent, process = self.terms.agent, self.terms.process
        fair = [row.verdict for row in self.rows if row.verdict.fair and row.number > state.since]
        history, live = list[Evidence](), list[Evidence]()
        for done, verdict in enumerate(fair):
            if learner and verdict.held and verdict.id not in opinions:
                opinions[verdict.id] = learner.opinion(labels.words_of(verdict.question, process), agent, process)
                self.tell("Proving", done, len(fair))
            said = verdict.said if verdict.setup == state.setup else None
            one = Evidence(verdict.truth, said, verdict.probability, opinions.get(verdict.id))
            (history if verdict.source == "history" else live).append(one)
        return history, live

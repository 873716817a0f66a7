"""Teaches a supervised agent from tables of decided cases. It opens no case, and stores all rows or none."""

import asyncio
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vorgang.core import engine_events
from vorgang.core.change import Verdict, hashed_key
from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.event_types import EventType, nullable, record
from vorgang.core.exact_json import Data, JsonError, dumps, plain
from vorgang.core.steps import Agent, Process
from vorgang.engine.context import Context
from vorgang.formats.tables import json_rows, read
from vorgang.formats.tables.header_row import Headers
from vorgang.formats.tables.options import Options
from vorgang.formats.tables.rows import Record
from vorgang.formats.tables.source import opened
from vorgang.intake.identifiers import identifier
from vorgang.intake.table_import import MAX_PROBLEMS, checked_options
from vorgang.intake.table_rows import ABOVE_THE_HEADER, composed
from vorgang.stores import verdicts as stored_verdicts
from vorgang.supervision import labels, verdicts
from vorgang.supervision.supervisor import MAX_ROWS, Progress, supervisor_of

MAX_CHARACTERS = 50_000_000  # in all rows together
OPTIONS = {"rename", "ignore", "as_is", "decimal", "dates", "encoding", "delimiter", "sheet", "hidden_rows", "skip_bad"}
_NOTHING = "Nothing was taught."


def supervised_agent(process: Process, name: str) -> Agent:
    """Returns the supervised agent of this name, or raises."""
    known = {step.name: step for step in process.steps.values() if isinstance(step, Agent) and step.supervision}
    if (name := unicodedata.normalize("NFC", name).removesuffix(".md")) in known:
        return known[name]
    if isinstance(step := process.steps.get(name), Agent):
        raise VorgangError(Problem(f'{name} is not supervised. Add "supervision: ROLE" to its header.', step.file))
    raise VorgangError(f'There is no supervised agent "{shorten(name, 60)}".{suggest(name, known)}')


class Lessons:
    """The columns that an agent's history may have, and what one row of it teaches."""

    def __init__(self, agent: Agent, process: Process) -> None:
        self._agent, self._process = agent, process
        self._answers = [process.types[name] for name in agent.writes]
        own = {name: one.schema_at(name) for one in self._answers for name in one.fields if name not in agent.fills}
        outside = [name for name, event_type in process.declared.items() if event_type.outside]
        self._source: dict[str, str] = {}  # for each column of the question, the type that it belongs to
        columns: Data = {}
        for event_type in map(process.type, (*agent.hears, *(agent.reads or outside))):
            for name in event_type.fields.keys() - own.keys() - self._source.keys():
                self._source[name], columns[name] = event_type.name, nullable(event_type.schema_at(name))
        self.type_column = None
        if len(self._answers) > 1:
            self.type_column = "writes" if "type" in (*own, *columns) else "type"
            own[self.type_column] = {"type": "string", "enum": list(agent.writes)}
        first = self._answers[0]
        needed = [name for name in labels.judged(agent, first) if name in first.schema.get("required", ())]
        self.row_type = EventType(
            name=agent.name, schema=record(columns | own, [self.type_column] if self.type_column else needed)
        )

    def of(self, data: Data) -> tuple[list[tuple[str, Data]], Data]:
        """Returns a row's question and its truth, or raises."""
        if errors := [f"{name}: there is no such field." for name in data if name not in self.row_type.fields]:
            raise VorgangError(*errors)
        name = data.get(self.type_column) if self.type_column else self._answers[0].name
        if (event_type := next((one for one in self._answers if one.name == name), None)) is None:
            raise VorgangError(f"{self.type_column}: it must be one of {', '.join(self._agent.writes)}.")
        judged = dict.fromkeys(labels.judged(self._agent, event_type))
        given = {key: value for key, value in data.items() if key in judged}
        if errors := event_type.only(judged).errors(given):
            raise VorgangError(*errors)
        events: dict[str, Data] = {}
        reads = self._agent.reads
        for key, source in self._source.items():
            is_read = not reads or (source in reads and key in (reads[source] or [key]))
            if is_read and data.get(key) not in (None, ""):
                events.setdefault(source, {})[key] = data[key]
        order = {name: list(self._process.type(name).fields) for name in events}
        question = [(name, {k: events[name][k] for k in order[name] if k in events[name]}) for name in events]
        if not question:
            raise VorgangError(f"This row has nothing that {self._agent.name} reads.{suggest('', self._source)}")
        # As in a case, the trigger comes last.
        question.sort(key=lambda event: (event[0] in self._agent.hears, event[0]))
        return labels.without_sensitive(question, self._process), labels.labels_of(self._agent, event_type, given)


def _records(path: Path, lessons: Lessons, options: Options, context: Context) -> Iterator[tuple[str, Record]]:
    with opened(path) as source:
        records: read.Records
        if (file_format := source.detect_format(options.encoding)) == "json":
            records = json_rows.records(source, options)
        else:
            headers = Headers(lessons.row_type, options, context.settings.timezone)
            records = (read.from_workbook if file_format == "xlsx" else read.from_text)(source, headers, options)
        yield from ((source.name, one) for one in records if one)


def _read(
    context: Context, agent: Agent, process: Process, paths: Sequence[Path], options: Options, by: str, tell: Progress
) -> tuple[list[Verdict], int]:
    """Returns the rows as verdicts, and how many bad ones were skipped."""
    lessons, now = Lessons(agent, process), context.clock.now()
    found, problems = list[Verdict](), list[Problem]()
    size = skipped = 0
    for path in paths:
        times = Counter[str]()  # a row that a file has twice counts twice, and a file that is given twice does not
        for name, row in _records(path, lessons, options, context):
            try:
                if row.faults or row.above_header:
                    raise VorgangError(*row.faults or [ABOVE_THE_HEADER])
                question, truth = lessons.of(composed(plain(row.data)))
            except (VorgangError, JsonError) as error:
                bad = (error if isinstance(error, VorgangError) else VorgangError(f"{error}.")).at(name, row.line)
                if options.skip_bad:
                    skipped += 1
                    logging.getLogger("vorgang").warning("%s", bad)
                elif len(problems := problems + list(bad.problems)) > MAX_PROBLEMS:
                    raise VorgangError(*problems[:MAX_PROBLEMS], f"… and more. {_NOTHING}") from None
                continue
            text = dumps([[list(event) for event in question], truth])
            times[content := hashed_key(agent.names[0], text)] += 1
            if (size := size + len(text)) > MAX_CHARACTERS or len(found) >= MAX_ROWS:
                cause = f"An agent learns from at most {MAX_ROWS:,} rows and {MAX_CHARACTERS // 10**6} MB of text."
                raise VorgangError(Problem(f"{cause} Give the latest ones. {_NOTHING}", name, row.line))
            id = hashed_key(content, str(times[content]))[:24]
            held = verdicts.is_held(id, verdicts.HELD_HISTORY)
            facts: Data = {
                "id": id,
                "step": agent.names[0],
                "time": now,
                "by": by,
                "question": question,
                "truth": truth,
            }
            found.append(Verdict(**facts, case="", fair=held, held=held))
            tell("Reading", len(found), None)
    if problems or not found:
        raise VorgangError(*problems or [Problem("There are no rows.")], _NOTHING)
    return list({verdict.id: verdict for verdict in found}.values()), skipped


async def teach(
    context: Context, step: str, paths: Sequence[Path], options: Options, by: str, progress: Progress | None = None
) -> Data:
    """Learns from the files, proves what was learnt, and puts that in force. Returns the counts and the proof."""
    process, tell = await context.definitions.newest(), progress or (lambda *_: None)
    agent, by = supervised_agent(process, step), identifier(by, "The name of who teaches")
    rows, skipped = await asyncio.to_thread(_read, context, agent, process, paths, checked_options(options), by, tell)
    known = await context.store.read(stored_verdicts.known, [verdict.id for verdict in rows])
    batch = engine_events.TAUGHT + hashed_key(*(verdict.id for verdict in rows))[:10]
    new = [replace(verdict, case=batch) for verdict in rows if verdict.id not in known]
    await context.definitions.activate()
    supervisor = supervisor_of(context, agent)
    state = (await supervisor.teach(agent, process, context.settings, context.clock.now(), new, tell)).state
    policy = state.policy
    return {
        "step": agent.name,
        "id": batch if new else None,
        "taught": len(new),
        "known": len(known),
        "skipped": skipped,
        "held_out": state.history,
        "unseen": round(policy.share, 4) if policy else 0,
        "right": round(policy.right / policy.passing, 4) if policy else None,
        "needs_model": not all(labels.learner_fills_all(agent, process.types[name]) for name in agent.writes),
    }

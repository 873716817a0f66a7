"""What an agent is asked, as far as it is the same for every case."""

from dataclasses import dataclass

from vorgang.core import glosses, prompts, wordings
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, dumps
from vorgang.core.steps import Agent, Process


@dataclass(frozen=True, kw_only=True)
class Question:
    kinds: dict[str, EventType]  # what may be written
    asked: list[EventType]  # the same, in the model's words and without the engine's fields
    opening: list[prompts.Message]
    dates: list[Data]  # the fields that take one
    passes_files: bool


def question_for(agent: Agent, writes: tuple[str, ...], process: Process, language: str) -> Question:
    if (key := (Question, agent.name, writes, language)) not in process.prepared:
        kinds = {name: process.types[name] for name in writes}
        asked = [wordings.worded(kind.without(agent.fills_for(kind))) for kind in kinds.values()]
        process.prepared[key] = Question(
            kinds=kinds,
            asked=asked,
            opening=prompts.opening(agent, process, asked, language),
            dates=glosses.date_fields(asked),
            passes_files=any('"x-type":"file"' in dumps(kind.schema) for kind in asked),
        )
    question: Question = process.prepared[key]
    return question

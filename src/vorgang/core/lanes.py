"""Lanes: the scarce thing that a work row needs. A lane that is full or down holds up no other.

A model's lane is its name, and "" is for steps that need nothing. The others begin with a space, as no name does.
"""

from vorgang.core.errors import VorgangError
from vorgang.core.settings import Settings
from vorgang.core.steps import Step

_CONNECTION, _HELD = " via ", " down "


def of_connection(name: str) -> str:
    return _CONNECTION + name


def of_step(step: Step, settings: Settings) -> str:
    """Returns the lane in which the step's work begins. A run that turns to another connection changes lanes."""
    if step.supervision:  # its learner may answer, and then it needs no model
        return ""
    if not step.calls_outside:
        return step.lane
    try:
        return of_connection(settings.connection(step.calls[0].form, step.calls[0].via)[0])
    except VorgangError:  # its run will say so
        return ""


def holding(lane: str) -> str:
    """Returns the lane in which rows wait while this one's model or connection is down."""
    return _HELD + lane


def held_for(lane: str) -> str | None:
    """Returns the lane for which this one holds rows, or None if it is no such lane."""
    return lane.removeprefix(_HELD) if lane.startswith(_HELD) else None


def model_of(lane: str) -> str:
    """Returns the name of the lane's model, or "" if it is no model's."""
    return "" if lane.startswith(" ") else lane


def name_of(lane: str) -> str:
    """Returns the name that the lane's model or connection has in vorgang.yaml."""
    return lane.removeprefix(_CONNECTION)

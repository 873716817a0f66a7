"""`check` for a draft, and the one place that says whether a user may try it or publish it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import Message, message_of, worded
from vorgang.core.roles import User
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.editor import check_child, edits, rights
from vorgang.editor.draft import Draft, reverting
from vorgang.editor.edits import Objection, Refused
from vorgang.process import checks, loading, settings
from vorgang.process.folder import Folder

_ASK = worded('An admin sees it with "vorgang check".')  # the message itself could quote a secret
SETTINGS = Problem(worded("The settings have an error. {}", _ASK), settings.FILE)
CLASH = Message("Somebody else has changed this file since the draft began. Nothing was overwritten.")
_THREADS = ThreadPoolExecutor(3, "vorgang-check")  # slow drafts must not use up the threads that the worker needs
_Files = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the check says about a draft."""

    problems: list[Problem]
    obstacles: list[Objection]  # they stop an admin too
    for_admin: list[Objection] = field(default_factory=list)
    new_gates: list[str] = field(default_factory=list)
    loaded: tuple[Settings, Process] | None = None  # only if there is no error
    process: Process | None = None  # if the files load, even with errors
    is_readable: bool = True  # False: reading the files takes too long for the server to try it itself

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.warning]

    def allow(self, user: User) -> bool:
        """Whether this user may try or publish the draft."""
        return bool(self.loaded) and not self.obstacles and (user.may("admin") or not self.for_admin)

    def cleared(self, user: User) -> tuple[Settings, Process]:
        """Returns the loaded draft if this user may try or publish it, and otherwise raises `Refused`."""
        if self.allow(user) and self.loaded:
            return self.loaded
        if self.obstacles:
            raise Refused(*self.obstacles)
        if self.for_admin and not user.may("admin"):
            raise Refused(*self.for_admin, status=403)
        raise Refused(*(Objection(p.file, p.line, message_of(p.message)) for p in self.errors), status=422)


@lru_cache(16)
def _read(before: _Files, after: _Files) -> tuple[check_child.Report, Process | None]:
    report = check_child.examine(dict(before), dict(after))
    return report, None if report.problems else loading.load(dict(after))


def _is_own_undo(draft: Draft, process: Process) -> bool:
    """Whether the draft only takes back one of its author's publications, on which no admin has built since."""
    return any(
        edits.applied(draft.live.files, reverting(before, after, draft.live)) == draft.files
        and not any(rights.objections(*pair) for pair in ((before, after), (after, draft.live), (before, process)))
        for before, after in draft.own_versions
    )


def _examine(draft: Draft) -> Findings:
    obstacles = draft.misplaced([edit.file for edit in draft.edits])
    obstacles += [Objection(edit.file, None, CLASH) for edit in draft.clashes]
    report, process = check_child.Report([]), draft.live if draft.files == draft.live.files else None
    if process is None:
        report, process = _read(tuple(draft.live.files.items()), tuple(draft.files.items()))
    # A link could lead to any file, and a message could quote it.
    hidden = {name for name in draft.disk.links if draft.files.get(name) != draft.live.files.get(name)}
    problems = [
        Problem(worded("This link has an error. {}", _ASK), one.file) if one.file in hidden else one
        for one in (*draft.disk.problems, *report.problems)
    ]
    try:
        settings = Folder(draft.disk.folder).settings()
    except VorgangError:
        return Findings(problems=[*problems, SETTINGS], obstacles=obstacles, is_readable=report.is_readable)
    problems += checks.problems(process, settings) if process else []
    objections = [] if report.objections and process and _is_own_undo(draft, process) else report.objections
    objections = [*objections, *(rights.of_others(draft.user, draft.live, process) if draft.user and process else ())]
    way = Message("An admin can make this change.")
    return Findings(
        problems=problems,
        obstacles=obstacles,
        for_admin=[Objection(o.file, o.line, o.message + way) for o in objections],
        process=process,
        is_readable=report.is_readable,
        new_gates=report.new_gates,
        loaded=(settings, process) if process and all(problem.warning for problem in problems) else None,
    )


async def examine(draft: Draft) -> Findings:
    """Checks the draft, off the event loop."""
    return await asyncio.get_running_loop().run_in_executor(_THREADS, _examine, draft)

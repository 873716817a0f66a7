"""What can be known to be wrong with the mailboxes of a process."""

from collections.abc import Iterator
from contextlib import suppress
from os.path import normpath

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.settings import INBOX, FolderConnection, ImapConnection, Settings
from vorgang.core.steps import Intake, Process


def problems(process: Process, settings: Settings) -> Iterator[Problem]:
    readers: dict[object, Intake] = {}
    for step in process.intakes:
        line = step.lines.get("via", step.lines["kind"])
        try:
            name, box = settings.mailbox(step.via)
        except VorgangError as error:
            yield from error.at(step.file, line).problems
            continue
        if step.via and name not in settings.connections:
            message = f'vorgang.yaml has no connection "{name}", so mail is only taken from {INBOX}.'
            yield Problem(message, step.file, line, warning=True)
        place = (box.host, box.port, box.user, box.mailbox) if isinstance(box, ImapConnection) else normpath(box.inbox)
        if place in _outboxes(process, settings):
            message = f'Our own mail is written to {place}. Give the intake a folder of its own, and each call a "via".'
            yield Problem(message, step.file, line)
        if (first := readers.setdefault(place, step)) is not step:
            yield Problem(f"{first.file} reads the same mailbox, and a mail is taken in only once.", step.file, line)


def _outboxes(process: Process, settings: Settings) -> set[str]:
    paths = {FolderConnection().path}
    for call in (call for step in process.steps.values() for call in step.calls if call.form == "mail"):
        with suppress(VorgangError):  # that call has its own message
            if isinstance(connection := settings.connection("mail", call.via)[1], FolderConnection):
                paths.add(connection.path)
    return set(map(normpath, paths))

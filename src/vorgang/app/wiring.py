"""Makes the parts that the settings name, and closes them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from vorgang.core.errors import VorgangError
from vorgang.core.settings import (
    Connection,
    FolderConnection,
    HttpConnection,
    ImapConnection,
    MailboxConnection,
    McpConnection,
    ModelSettings,
    PythonConnection,
    SmtpConnection,
)
from vorgang.core.steps import Process
from vorgang.engine import telemetry
from vorgang.engine.context import Context
from vorgang.ports import Clock, Mailbox, Model, Store, Target
from vorgang.process.folder import Folder
from vorgang.process.live import LiveDefinitions


class Parts:
    """Each is made once for its settings. An edited setting makes a new one; a run under way keeps the old."""

    def __init__(self, folder: Path, clock: Clock, given: Mapping[str, Model]) -> None:
        self._folder, self._clock, self._given = folder, clock, given
        self._models: dict[object, Model] = {}
        self._targets: list[tuple[Connection, Target]] = []

    def model(self, name: str, settings: ModelSettings) -> Model:
        if name in self._given:
            return self._given[name]
        # An embedded model takes gigabytes, so a changed price must not load it a second time.
        key = (settings.model, settings.temperature) if settings.provider == "local" else settings
        if key not in self._models:
            self._models[key] = self._new_model(settings)
        return self._models[key]

    def _new_model(self, settings: ModelSettings) -> Model:
        if settings.provider == "local":
            from vorgang.models.embedded import LocalModel

            return LocalModel(settings, self._folder)
        if settings.provider == "anthropic":
            from vorgang.models.anthropic import AnthropicModel

            return AnthropicModel(settings, self._clock)
        from vorgang.models.openai import OpenAiModel

        return OpenAiModel(settings, self._clock)

    def target(self, name: str, connection: Connection) -> Target:
        if not (found := next((target for known, target in self._targets if known == connection), None)):
            self._targets.append((connection, found := self._new_target(connection)))
        return found

    def _new_target(self, connection: Connection) -> Target:
        if isinstance(connection, HttpConnection):
            from vorgang.connections.http import HttpTarget

            return HttpTarget(connection, self._folder, self._clock)
        if isinstance(connection, McpConnection):
            from vorgang.connections.mcp import McpTarget

            return McpTarget(connection, self._folder)
        if isinstance(connection, PythonConnection):
            from vorgang.connections.python import PythonTarget

            return PythonTarget(connection, self._folder)
        from vorgang.connections.smtp import FolderTarget, SmtpTarget

        if isinstance(connection, SmtpConnection):
            return SmtpTarget(connection, self._folder)
        assert isinstance(connection, FolderConnection)
        return FolderTarget(connection, self._folder)

    def mailbox(self, connection: MailboxConnection) -> Mailbox:
        """A new one each time, which its reader closes."""
        if isinstance(connection, ImapConnection):
            from vorgang.connections.imap import ImapMailbox

            return ImapMailbox(connection, self._folder)
        from vorgang.connections.mail_folder import FolderMailbox

        return FolderMailbox(connection, self._folder)

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()
        for _, target in self._targets:
            await target.close()


def context_for(
    folder: Folder, store: Store, clock: Clock, parts: Parts, target: Callable[[str, Connection], Target] | None = None
) -> Context:
    definitions = LiveDefinitions(folder, store)
    return Context(store=store, clock=clock, definitions=definitions, model=parts.model, target=target or parts.target)


def warm_up(context: Context, process: Process) -> None:
    """Imports what the steps need before any lease is held: a slow import would stall the renewals."""
    settings, context.tracer = context.settings, telemetry.tracer()
    for step in process.steps.values():
        if step.lane in settings.models:
            context.model(step.lane, settings.models[step.lane])
        for call in step.calls:
            with suppress(VorgangError):  # the run that needs it will say so
                context.target(*settings.connection(call.form, call.via))

"""Makes the models, targets and mailboxes that the settings name, and hands them to the engine."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from vorgang.connections import TYPES
from vorgang.core.errors import VorgangError
from vorgang.core.settings import Connection, MailboxConnection, ModelSettings, OAuth
from vorgang.core.steps import Process
from vorgang.engine import telemetry
from vorgang.engine.context import Context
from vorgang.ports import Clock, Login, Mailbox, Model, Store, Target
from vorgang.process.live import LiveDefinitions


class Parts:
    """The models and targets in use, each made once for its settings. After an edit, a run under way keeps the old."""

    def __init__(self, folder: Path, clock: Clock, given: Mapping[str, Model]) -> None:
        self._folder, self._clock, self._given = folder, clock, given
        self._models: dict[object, Model] = {}
        self._targets: list[tuple[Connection, Target]] = []
        self._logins: dict[OAuth, Login] = {}

    def login(self, oauth: OAuth) -> Login:
        """The one login of all models and connections that have this block."""
        if oauth not in self._logins:
            from vorgang.connections.oauth import OAuthLogin

            self._logins[oauth] = OAuthLogin(oauth, self._folder, self._clock)
        return self._logins[oauth]

    def _login_for(self, user: Connection | ModelSettings) -> dict[str, Login]:
        return {"login": self.login(user.oauth)} if user.oauth else {}

    def model(self, name: str, settings: ModelSettings) -> Model:
        """The model that the caller has given for this name, or else the one that the settings describe."""
        if name in self._given:
            return self._given[name]
        # An embedded model takes gigabytes, so a changed price must not load it a second time.
        key = (settings.model, settings.temperature, settings.context) if settings.provider == "local" else settings
        if key not in self._models:
            self._models[key] = self._new_model(settings)
        return self._models[key]

    def _new_model(self, settings: ModelSettings) -> Model:
        if settings.provider == "local":
            from vorgang.models.embedded import LocalModel

            return LocalModel(settings, self._folder)
        if settings.provider == "anthropic":
            from vorgang.models.anthropic import AnthropicModel

            return AnthropicModel(settings, self._clock, **self._login_for(settings))
        if settings.api == "responses":
            from vorgang.models.responses import FoundryAgent, ResponsesModel

            make = FoundryAgent if settings.provider == "foundry" else ResponsesModel
            return make(settings, self._clock, **self._login_for(settings))
        from vorgang.models.openai import OpenAiModel

        return OpenAiModel(settings, self._clock, **self._login_for(settings))

    def target(self, name: str, connection: Connection) -> Target:
        for known, target in self._targets:  # not a dictionary: a connection's headers cannot be hashed
            if known == connection:
                return target
        make: Callable[..., Target] = resolve_name(f"vorgang.connections.{TYPES[connection.type].target}")
        target = make(connection, self._folder, self._clock, **self._login_for(connection))
        self._targets.append((connection, target))
        return target

    def mailbox(self, connection: MailboxConnection) -> Mailbox:
        """Makes a new mailbox each time, which its reader closes."""
        make: Callable[..., Mailbox] = resolve_name(f"vorgang.connections.{TYPES[connection.type].mailbox}")
        return make(connection, self._folder, **self._login_for(connection))

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()
        for _, target in self._targets:
            await target.close()
        for login in self._logins.values():
            await login.close()


def context_for(definitions: LiveDefinitions, store: Store, clock: Clock, parts: Parts) -> Context:
    """The engine's context for a folder's definitions."""
    return Context(store=store, clock=clock, definitions=definitions, model=parts.model, target=parts.target)


def warm_up(context: Context, process: Process) -> None:
    """Imports what the steps need before any lease is held: a slow import would stall the renewals."""
    settings, context.tracer = context.settings, telemetry.tracer()
    if any(connection.oauth for connection in settings.connections.values()):
        resolve_name("vorgang.connections.oauth")
    for step in process.steps.values():
        if step.lane in settings.models:
            context.model(step.lane, settings.models[step.lane])
        for call in step.calls:
            with suppress(VorgangError):  # the run that needs it will say so
                context.target(*settings.connection(call.form, call.via))

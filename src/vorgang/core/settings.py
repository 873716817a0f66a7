"""The operator's settings, from vorgang.yaml. They apply as they are now, and are never stored: they hold secrets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from zoneinfo import ZoneInfo

from vorgang.core.errors import VorgangError, suggest
from vorgang.core.i18n import worded

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
SMALLER_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"  # stands in for it on a machine that has only this one
ANSWER_TOKENS = 1000  # room for an answer with no thinking. A default limit never shrinks below it
LOOPBACK = "http://127.0.0.1:8470"
OUTBOX = "outbox"
INBOX = ".vorgang/inbox"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a step, a case and a day may use."""

    # At 0 a slip goes straight to a person; past 2 a model that has failed twice mostly just costs more.
    repairs: int = 2
    # Too low, and answers end as `truncated`. Thinking counts towards it. None: what suits the model and the caps.
    output_tokens: int | None = None
    # The whole prompt. Too low, and long cases go to a person; too high, and one pasted log file costs real money.
    input_bytes: int = 200_000
    # PDF text in one prompt; the rest is left out, and the model is told. None: what suits the model.
    pdf_bytes: int | None = None
    # Catches a server that ignores the token limit. None: 32 bytes for each output token.
    answer_bytes: int | None = None
    # None: what suits the provider. Too low, and slow answers are paid for and thrown away.
    call_time: timedelta | None = None
    # These two end loops. Too low, and a long, honest case stops as well.
    events_per_case: int = 200
    model_calls_per_input: int = 12
    # All cases that stem from one by `opens`. It ends loops of cases. Too low, and a mass claim goes to a person.
    linked_cases: int = 20
    # Each round is a model call. Too low, and an agent cannot follow one result with a second question.
    tool_rounds: int = 3
    # A larger result is withheld, never cut. Too high, and one result fills the model's context.
    tool_result_bytes: int = 20_000
    # The daily cap that also binds an unpriced model.
    model_calls_per_day: int = 100_000
    # How long an outage is waited out. Too short, and a restart fills the inbox; too long, and customers wait unseen.
    patience: timedelta = timedelta(hours=1)
    cost_per_case: Decimal = Decimal("0.50")
    cost_per_day: Decimal = Decimal(50)

    def overrun(self, version: int) -> bool:
        """Whether a case of this many events has used up even the room for reacting to `events_per_case`."""
        return version >= self.events_per_case + 20


@dataclass(frozen=True, kw_only=True)
class Price:
    """A model's price: per million tokens, and per hour of a call's time."""

    input: Decimal = Decimal(0)
    output: Decimal = Decimal(0)
    cached_input: Decimal | None = None
    cache_write: Decimal | None = None
    per_hour: Decimal = Decimal(0)


@dataclass(frozen=True, kw_only=True)
class OAuth:
    """A login with client credentials. Models and connections with equal ones share a token."""

    token_url: str
    client_id: str
    client_secret: str = field(repr=False)
    scope: str = ""
    client_auth: str = "body"  # or "basic"
    ca_file: str | None = None
    proxy: str | None = field(default=None, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """One entry under `models`, with its provider's defaults filled in."""

    provider: str = "local"
    model: str = DEFAULT_MODEL
    is_named: bool = field(default=False, repr=False)  # `model` is the operator's choice, so no other may stand in
    base_url: str = ""
    api: str = "chat"  # or "responses"
    effort: str | None = None
    probabilities: bool = field(default=False, repr=False)  # it may be asked for them
    output_tokens: int = field(default=ANSWER_TOKENS, repr=False)  # where the limits name none
    api_key: str | None = field(default=None, repr=False)
    bearer_token: str | None = field(default=None, repr=False)
    oauth: OAuth | None = field(default=None, repr=False)
    api_version: str | None = None
    price: Price | None = None
    narrow: bool = True
    images: bool = False
    # The most that one image can cost. It follows from provider and model, so `repr` keeps it out of the fingerprint.
    image_tokens: int = field(default=0, repr=False)
    context: int | None = None
    temperature: Decimal | None = None
    max_tokens_key: str = "max_tokens"
    concurrency: int = 1
    call_time: timedelta = timedelta(minutes=15)

    @property
    def secrets(self) -> list[str]:
        return [
            secret
            for secret in (self.api_key, self.bearer_token, *(self.oauth.secrets if self.oauth else ()))
            if secret
        ]


@dataclass(frozen=True, kw_only=True)
class Connection:
    """One entry under `connections`. Each type has a subclass with its own keys."""

    type: str
    form: str | None = None  # of the calls that it takes, from the table of connection types
    timeout: timedelta = timedelta(seconds=30)  # for a whole call; past it, a writing call's outcome is unknown
    # With pauses of up to 1, 2, 4 … seconds. Too low, and a restart of the target fills the inbox.
    attempts: int = 6
    attempts_given: bool = False  # the operator has said when to give up, so no outage is waited out
    # Calls at once, for each worker. Too low, and work queues up; too high, and the target turns calls away.
    concurrency: int = 64
    oauth: OAuth | None = field(default=None, repr=False)
    key_valid_for: timedelta | None = None  # how long the target remembers a key
    bench_reads: bool = False  # the bench may really read from it
    secrets: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True)
class MailConnection(Connection):
    sender: str = "vorgang@localhost"
    plus_address: bool = False  # a reply's token goes into Reply-To, and not into the subject


@dataclass(frozen=True, kw_only=True)
class FolderConnection(MailConnection):
    type: str = "folder"
    form: str | None = "mail"
    path: str = ".vorgang/outbox"
    inbox: str = INBOX  # what an intake reads: the same as `path`, if the settings give that
    poll: timedelta = timedelta(seconds=2)


@dataclass(frozen=True, kw_only=True)
class SmtpConnection(MailConnection):
    concurrency: int = 3  # what Microsoft 365 allows a mailbox
    host: str
    port: int
    tls: str
    ca_file: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class ImapConnection(Connection):
    host: str
    port: int
    tls: str
    ca_file: str | None = None
    user: str
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None  # read at each login
    mailbox: str = "INBOX"
    since: date | None = None
    # Too short, and a provider throttles the account; too long, and customers wait.
    poll: timedelta = timedelta(seconds=30)


MailboxConnection = ImapConnection | FolderConnection


@dataclass(frozen=True, kw_only=True)
class WebConnection(Connection):
    """A connection that may be reached over HTTP."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None  # None: it is in the certificate's file
    client_key_password: str | None = field(default=None, repr=False)
    proxy: str | None = field(default=None, repr=False)  # its address may hold a password


@dataclass(frozen=True, kw_only=True)
class HttpConnection(WebConnection):
    base_url: str
    key_header: str | None = None
    key_quoted: bool = False


@dataclass(frozen=True, kw_only=True)
class McpConnection(WebConnection):
    command: tuple[str, ...] = ()
    url: str | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    read_only: tuple[str, ...] = ()  # the operator's word; the server's own hints count for nothing
    without_approval: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PythonConnection(Connection):
    module: str


@dataclass(frozen=True, kw_only=True)
class Webhook:
    """A sender of signed events, and the event types that it may send."""

    secrets: tuple[str, ...] = field(repr=False)  # in base64; any of them may sign, so that one can replace another
    types: tuple[str, ...]
    # Too short, and a sender with a slow clock is refused; too long, and an overheard message stays good for longer.
    tolerance: timedelta = timedelta(minutes=5)
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class ProxySignIn:
    """Sign-in by a reverse proxy, which names the user and the groups in headers."""

    secrets: tuple[str, ...] = field(repr=False)  # only a request that carries one of them has come from the proxy
    groups: Mapping[str, tuple[str, ...]]  # the roles of each
    user_header: str = "X-Forwarded-Email"
    groups_header: str = "X-Forwarded-Groups"


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    """Whom the server believes, besides its own users."""

    url: str | None = None  # by which people reach it, for links in mails
    hosts: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()  # networks whose word on a visitor's address and scheme counts
    # From one address. Too low, and an office behind one is turned away; too high, and one visitor runs up model costs.
    forms_per_hour: int = 120
    sign_in: ProxySignIn | None = None
    webhooks: Mapping[str, Webhook] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        return [secret for part in (self.sign_in, *self.webhooks.values()) if part for secret in part.secrets]


@dataclass(frozen=True, kw_only=True)
class Digest:
    """Who gets a mail about new and overdue items: those of a `role`, or those for a `user`."""

    to: tuple[str, ...]
    role: str | None = None
    user: str | None = None
    every: timedelta = timedelta(hours=1)  # at most. Too short, and nobody reads it; too long, and deadlines pass
    via: str | None = None
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    store: str = field(default=".vorgang/store.db", repr=False)  # a URL may hold a password
    language: str = "en"
    timezone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    currency: str | None = None  # of money fields and of models' prices, such as EUR
    holidays: str | None = None  # a country and perhaps a region, such as DE-BY. None: only weekends are free
    models: Mapping[str, ModelSettings] = field(default_factory=lambda: {"default": ModelSettings()})
    connections: Mapping[str, Connection] = field(default_factory=dict)
    roles: tuple[str, ...] = ()
    include: tuple[str, ...] = ()  # subfolders with steps and event types of their own
    limits: Limits = Limits()
    # Too short, and a busy worker loses runs that it is still doing; too long, and a crash stalls its cases.
    lease: timedelta = timedelta(seconds=30)
    # None: for ever. Too short, and `trace` no longer shows what a model has said when somebody complains.
    keep_trajectories: timedelta | None = None
    web: WebSettings = field(default_factory=WebSettings)
    notify: tuple[Digest, ...] = ()

    def url_for(self, connection: Connection) -> str | None:
        """The workbench's address in a mail through this connection. Mail in a folder is read on this machine."""
        return self.web.url or (LOOPBACK if isinstance(connection, FolderConnection) else None)

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()

    def connection(self, form: str, via: str | None) -> tuple[str, Connection]:
        """The connection that a call uses. Where the settings have none for mail, that is the outbox folder."""
        fitting = {name: entry for name, entry in self.connections.items() if entry.form == form}
        # Nothing is sent into the inbox folder unless the call names it.
        fitting = {name: entry for name, entry in fitting.items() if name == via or getattr(entry, "path", "") != INBOX}
        if form == "mail" and not fitting and via not in self.connections:
            return via or OUTBOX, FolderConnection()
        if via is None and len(fitting) == 1:
            return next(iter(fitting.items()))
        if via is None:
            raise VorgangError(worded('The call needs "via" to name its connection.{}', suggest("", fitting)))
        if via in self.connections and via not in fitting:
            raise VorgangError(
                worded('This is a {} call, and "{}" is of type {}.', form, via, self.connections[via].type)
            )
        if via not in fitting:
            raise VorgangError(worded('vorgang.yaml has no connection "{}".{}', via, suggest(via, fitting)))
        return via, fitting[via]

    def mailbox(self, via: str | None) -> tuple[str, MailboxConnection]:
        """The connection that an intake reads. Where the settings have no IMAP server, that is the inbox folder."""
        if via is not None and (named := self.connections.get(via)):
            if not isinstance(named, MailboxConnection):
                raise VorgangError(
                    worded('Mail comes in by imap or from a folder, and "{}" is of type {}.', via, named.type)
                )
            return via, named
        servers = {name: entry for name, entry in self.connections.items() if isinstance(entry, ImapConnection)}
        if not servers:
            return via or INBOX, FolderConnection()
        if via is None and len(servers) == 1:
            return next(iter(servers.items()))
        cause = (
            worded('vorgang.yaml has no connection "{}".', via)
            if via
            else worded('The step needs "via" to name its mailbox.')
        )
        raise VorgangError(cause + suggest(via or "", servers))

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        """Every secret in the settings, so that it can be kept out of what is stored or shown."""
        keys = [secret for model in self.models.values() for secret in model.secrets] + self.web.secrets
        return (*keys, *(secret for connection in self.connections.values() for secret in connection.secrets))

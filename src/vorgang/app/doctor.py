"""`doctor`: tries the store, the models, the connections and the clock, and changes nothing."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path

import aiosmtplib
import httpx2

from vorgang.app.wiring import Parts
from vorgang.connections.tls import trust
from vorgang.core import restore_state
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event import new_id
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome, ModelOutcome
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import (
    ANSWER_TOKENS,
    INBOX,
    Connection,
    FolderConnection,
    HttpConnection,
    ImapConnection,
    McpConnection,
    ModelSettings,
    Settings,
    SmtpConnection,
)
from vorgang.core.steps import Process
from vorgang.models import embedded, embedded_child
from vorgang.ports import SEALED, Delivery, MailboxDown, ModelError, Receipt, Request, SystemClock, Transaction
from vorgang.process import loading
from vorgang.process.folder import Folder
from vorgang.stores import migrations, open_store, peek, restores, store_file

PATIENCE = 90  # seconds for one part. Too low, and a model server that first has to load its model counts as down
NOTICEABLE = 5  # seconds between two clocks. A Date header has whole seconds, and some servers stamp it late
HARMFUL = 60  # from here on, timers are late, and signed messages and tokens begin to be refused
_QUESTION = Request(
    step="doctor",
    messages=[{"role": "system", "content": "Answer in JSON."}, {"role": "user", "content": 'Say {"ok": true}.'}],
    schema={"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]},
    output_tokens=ANSWER_TOKENS,
    answer_bytes=32 * ANSWER_TOKENS,
)
_SERVER = """
SELECT clock_timestamp(), current_setting('transaction_read_only') = 'on', current_setting('server_encoding'),
       coalesce((SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = 'vorgang'),
                has_database_privilege(current_database(), 'CREATE')),
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'vorgang')
"""
_FOREIGN = "It holds the tables of another program.", 'Name another place under "store".'
_ADDRESS = "Check the address, and that this machine may reach it. A private certificate needs its authority."
_WAYS_OUT = {
    "store": 'Check "store" in the settings, and that this machine and user may reach it.',
    "model": 'Check its "base_url", its "model" and its key in the settings.',
    "connection": "Check its address and its login in the settings, and that this machine may reach it.",
}
Result = tuple[str, str] | tuple[str, str, str]  # the state, what was found, and perhaps the way out


@dataclass(frozen=True)
class Finding:
    part: str  # files, store, model, connection or clock
    name: str
    state: str  # ok, note or fault
    detail: str
    way_out: str | None = None


async def examine(path: Path) -> AsyncIterator[Finding]:
    """Yields a finding for each part of the folder's setup. All are tried at once, and told in a fixed order."""
    folder = Folder(path)
    settings, process, problems = loading.inspect(folder)
    for problem in (errors := [problem for problem in problems if not problem.warning]):
        yield Finding("files", "", "fault", str(problem))
    if not errors:
        yield Finding("files", "", "ok", "They have no errors.")
    if settings is None:
        yield Finding("files", "", "note", "No model and no connection was tried, since the settings have an error.")
    try:
        doctor = _Doctor(path, settings or folder.settings(reading_only=True), process)
    except VorgangError:  # it has been told above
        yield Finding("store", "", "note", "It was not tried either.")
        return
    tasks = [asyncio.create_task(one) for one in doctor.trials(only_store=settings is None)]
    try:
        for task in tasks:
            yield await task
        for finding in doctor.clocks():
            yield finding
    finally:
        for task in tasks:
            task.cancel()
        await doctor.parts.close()


def _is_writable(path: Path) -> bool:
    """Whether files can be made in this folder, which may itself still have to be made."""
    nearest = next(place for place in (path, *path.parents) if place.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _standing(tx: Transaction) -> Result:
    [(version,)] = tx.all("PRAGMA user_version" if tx.dialect == "sqlite" else "SELECT version FROM format")
    if version < len(migrations.SQLITE):
        cause = f"It has format {version}. The next command upgrades it, and older workers then stop."
        return "note", cause, "Make a backup with the older version first."
    records = restores.history(tx)
    if restore_state.sealed(records):
        return "fault", SEALED
    if restore_state.paused(records):
        return "note", "Effects are paused after a restore.", 'See "vorgang release --help".'
    return "ok", "It can be read, and is of the newest format."


class _Doctor:
    def __init__(self, path: Path, settings: Settings, process: Process | None) -> None:
        self._path, self._settings, self._process = path, settings, process
        self.parts = Parts(path, SystemClock(), {})
        self._leads: dict[str, float] = {}  # seconds by which this machine's clock is ahead of each server's

    def trials(self, *, only_store: bool) -> list[Coroutine[None, None, Finding]]:
        trials = [self._tried("store", "", self._store)]
        if only_store:
            return trials
        steps = list(self._process.steps.values()) if self._process else []
        for name, model in self._settings.models.items():
            # The embedded default is in all settings, also where no step asks it.
            if model != ModelSettings() or any(step.uses_model and step.lane == name for step in steps):
                trials.append(self._tried("model", name, partial(self._model, name, model)))
        # The steps may also use the two mail folders that need no entry in the settings.
        senders = dict(self._settings.connection(call.form, call.via) for step in steps for call in step.calls)
        boxes = dict(self._settings.mailbox(step.via) for step in (self._process.intakes if self._process else ()))
        for name, connection in {**self._settings.connections, **senders, **boxes}.items():
            trial = partial(self._connection, name, connection, sends=name in senders, is_read=name in boxes)
            trials.append(self._tried("connection", name, trial))
        return trials

    async def _tried(self, part: str, name: str, trial: Callable[[], Awaitable[Result]]) -> Finding:
        try:
            async with asyncio.timeout(PATIENCE):
                state, detail, *way_out = await trial()
        except Exception as error:  # whatever it is, the other parts are still to be told
            expected = isinstance(error, VorgangError | ModelError | MailboxDown)
            cause = "it has not answered in time" if isinstance(error, TimeoutError) else str(error).rstrip(".")
            state, way_out = "fault", [_WAYS_OUT[part]]
            detail = str(error) if expected else f"It cannot be used: {cause or type(error).__name__}."
        detail = shorten(without_secrets(detail, self._settings.secrets), 600)
        return Finding(part, name, state, detail, *way_out)

    async def _store(self) -> Result:
        if path := store_file(self._path, self._settings):
            return await asyncio.to_thread(self._sqlite, path)
        await open_store(self._path, self._settings, SystemClock()).close()  # checks the URL, and does not connect
        return await asyncio.to_thread(self._postgres, self._settings.store)

    def _sqlite(self, path: Path) -> Result:
        if not _is_writable(path.parent) or (path.exists() and not os.access(path, os.R_OK | os.W_OK)):
            return "fault", f"{path} cannot be written.", "Give this user the file and its folder."
        if found := peek(path, _standing):
            return found
        if path.exists() and path.stat().st_size:
            return "fault", *_FOREIGN
        return "note", f"There is none yet. The first command that writes makes {path}."

    def _postgres(self, url: str) -> Result:
        import psycopg

        found = peek(url, _standing)
        with closing(psycopg.connect(url, connect_timeout=10, autocommit=True, prepare_threshold=None)) as connection:
            asked = datetime.now(UTC)
            [(now, is_read_only, encoding, may_create, has_tables)] = connection.execute(_SERVER).fetchall()
        self._compare("the store", now, asked)
        if is_read_only:
            return "fault", "The server takes no writes.", "Name the primary server, not a standby."
        if found:
            return found
        if has_tables:
            return "fault", *_FOREIGN
        if encoding != "UTF8":
            return "fault", "The database is not in UTF8.", "Make it anew with ENCODING 'UTF8' TEMPLATE template0."
        if not may_create:
            return "fault", "The role may not make the tables.", "Run: CREATE SCHEMA vorgang AUTHORIZATION ROLE_NAME"
        return "note", "The server answers, and has no store yet. The first command makes it."

    async def _model(self, name: str, settings: ModelSettings) -> Result:
        if settings.provider == "local":
            return self._embedded(settings)
        if settings.provider == "foundry":  # its agent may have tools that act
            address = HttpConnection(type="http", form="http", base_url=settings.base_url)
            if (receipt := await self._get(f"model {name}", address)).result is None:
                return "fault", receipt.detail, _ADDRESS
            return "note", "The server answers. The agent and the login were not tried, since an agent may act."
        model = self.parts.model(name, settings)
        self._read_dates(f"model {name}", model)
        try:
            reply = await model.ask(_QUESTION)
        except ModelError as error:
            if error.outcome != ModelOutcome.THROTTLED:
                raise
            return "note", str(error), "It is busy. Try again later."
        return "ok", f"{reply.model or settings.model} has answered a short question."

    def _embedded(self, settings: ModelSettings) -> Result:
        source = embedded.source_of(settings, self._path)
        try:
            embedded_child.require_runtime(source)
        except embedded_child.NoRuntime as error:
            return "fault", str(error)
        is_path = source.startswith((".", "~")) or Path(source).is_absolute()
        is_path = is_path or (source.lower().endswith(".gguf") and source.count("/") < 2)
        if is_path and not (Path(source).is_absolute() and Path(source).exists()):
            return "fault", f"There is no file or folder {source}.", 'Correct its "model" in the settings.'
        if embedded_child.is_at_hand(source):
            return "ok", f"{settings.model} is on this machine. It was not loaded."
        cause = f"{settings.model} is not ready on this machine, and is fetched at its first use. That was not tried."
        return "note", cause, 'To have it now, run "vorgang bench --unscripted".'

    async def _connection(self, name: str, connection: Connection, *, sends: bool, is_read: bool) -> Result:
        match connection:
            case FolderConnection():
                return self._mail_folder(connection, sends or not is_read, is_read)
            case SmtpConnection():
                return await self._smtp(connection)
            case ImapConnection():
                with closing(self.parts.mailbox(connection)) as box:
                    return "ok", f'The login works. Mails in "{connection.mailbox}": {len(await box.look())}.'
            case HttpConnection():
                return _of_status(await self._get(f"connection {name}", connection))
            case McpConnection():
                return await self._mcp(name, connection)
        kept, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            self.parts.target(name, connection)
        except VorgangError as error:
            return "fault", str(error), "Mend the module, or install what it imports."
        finally:
            sys.dont_write_bytecode = kept
        return "ok", "The module loads. No function was called."

    def _mail_folder(self, connection: FolderConnection, sends: bool, is_read: bool) -> Result:
        way_out = "Make the folder, and give it to this user."
        if sends and not _is_writable(self._path / connection.path):
            return "fault", f"The folder {connection.path} cannot be written.", way_out
        inbox = self._path / connection.inbox
        will_be_made = connection.inbox == INBOX and not inbox.exists() and _is_writable(inbox)
        if is_read and not will_be_made and not (inbox.is_dir() and os.access(inbox, os.R_OK | os.X_OK)):
            return "fault", f"The folder {connection.inbox} cannot be read.", way_out
        return "ok", f"Mail is written to {connection.path}." if sends else f"Mail is read from {connection.inbox}."

    async def _smtp(self, connection: SmtpConnection) -> Result:
        client = aiosmtplib.SMTP(
            hostname=connection.host,
            port=connection.port,
            use_tls=connection.tls == "tls",
            start_tls=connection.tls == "starttls",
            tls_context=trust(connection.ca_file, self._path),
            timeout=connection.timeout.total_seconds(),
        )
        with closing(client):
            await client.connect()
            await client.ehlo()
            if connection.user and connection.password:
                try:
                    await client.login(connection.user, connection.password)
                except aiosmtplib.SMTPAuthenticationError as error:
                    cause = f"The login of {connection.user} failed: {error.code} {error.message}"
                    return "fault", cause, 'Check "user" and "password", and that the server still takes passwords.'
            with suppress(aiosmtplib.SMTPException):
                await client.quit()
        if connection.user and not connection.password:
            return "note", "The server greets. The login was not tried, and no mail was sent."
        return "ok", f"The server greets{', and the login works' if connection.user else ''}. No mail was sent."

    async def _mcp(self, name: str, connection: McpConnection) -> Result:
        receipt = await self._read(name, connection, {"tool": None})
        if receipt.outcome != CallOutcome.ACCEPTED or receipt.result is None:
            return "fault", receipt.detail, 'Check its "command", or its "url" and login.'
        tools = receipt.result["json"]
        if missing := [tool for tool in (*connection.read_only, *connection.without_approval) if tool not in tools]:
            return "fault", f'The server has no tool "{missing[0]}".', "Correct its name in the settings."
        return "ok", f"The server lists its tools: {len(tools)}. None was called."

    async def _get(self, name: str, connection: HttpConnection) -> Receipt:
        self._read_dates(name, self.parts.target(name, connection))
        return await self._read(name, connection, {"method": "GET", "path": "", "headers": {}, "body": None})

    async def _read(self, name: str, connection: Connection, request: Data) -> Receipt:
        delivery = Delivery(request=request, form=connection.type, correlation=new_id())  # with no key, it is a read
        return await self.parts.target(name, connection).send(delivery)

    def _read_dates(self, name: str, user: object) -> None:
        """Notes the time in each reply that a model or target gets. Its own client has its proxy and certificates."""
        asked = datetime.now(UTC)

        async def note(response: httpx2.Response) -> None:
            with suppress(KeyError, ValueError):
                stamped = parsedate_to_datetime(response.headers["Date"]).replace(tzinfo=UTC)
                self._compare(name, stamped + timedelta(seconds=int(response.headers.get("Age", 0))), asked)

        if isinstance(client := getattr(user, "_client", None), httpx2.AsyncClient):
            client.event_hooks["response"].append(note)

    def _compare(self, name: str, theirs: datetime, asked: datetime) -> None:
        """Notes the least that the clocks differ: the server has read its own at some time since it was asked."""
        self._leads[name] = (min(max(theirs, asked), datetime.now(UTC)) - theirs).total_seconds()

    def clocks(self) -> list[Finding]:
        if not self._leads:
            return [Finding("clock", "", "note", "It was not compared, since no server has told its time.")]
        found = [
            Finding(
                "clock",
                "",
                "fault" if abs(lead) >= HARMFUL else "note",
                f"This machine is {abs(lead):.0f} s {'ahead of' if lead > 0 else 'behind'} {name}.",
                "Keep both machines on NTP.",
            )
            for name, lead in sorted(self._leads.items())
            if abs(lead) >= NOTICEABLE
        ]
        return found or [Finding("clock", "", "ok", f"It agrees with {', '.join(sorted(self._leads))}.")]


def _of_status(receipt: Receipt) -> Result:
    """Judges the answer to a GET of `base_url`. Many systems have nothing there, so a 404 is no fault."""
    if not (status := receipt.result and receipt.result["status"]):
        return "fault", receipt.detail, _ADDRESS
    said = f"A GET of base_url gives HTTP {status}"
    if status in (401, 407):
        return "fault", f"{said}: the login is refused.", "Check its credentials in the settings."
    if status >= 500 and status != 501:
        return "fault", f"{said}.", "The system or its gateway is out of order. Ask those who run it."
    if status < 300:
        return "ok", f"{said}."
    if status < 400:
        return "note", f"{said}, and no redirect is followed.", 'If the system has moved, correct "base_url".'
    return "note", f"{said}. So the server is there, but whether the login works is not known."

"""The table of connection types. Each type's target makes one attempt at a call, and says what that proves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from vorgang.connections import settings
from vorgang.core.i18n import worded
from vorgang.core.settings import Connection
from vorgang.formats.yaml import Node, Readers


@dataclass(frozen=True)
class ConnectionType:
    """What a `type` in vorgang.yaml stands for. Classes are named as "module:Class", and imported at first use.

    Those of a connection with `oauth` are also given its `login`.
    """

    read: Callable[[Node], Connection]
    keys: Readers
    form: str | None = None  # of the calls that it takes: a key of `calls.FORMS`
    target: str | None = None  # made with the connection, the process's folder and the clock
    mailbox: str | None = None  # made with the connection and the process's folder


TYPES: Mapping[str, ConnectionType] = {
    "folder": ConnectionType(
        settings.folder, settings.FOLDER, "mail", "mail_folder:FolderTarget", mailbox="mail_folder:FolderMailbox"
    ),
    "smtp": ConnectionType(settings.smtp, settings.SMTP, "mail", "smtp:SmtpTarget"),
    "imap": ConnectionType(settings.imap, settings.IMAP, mailbox="imap:ImapMailbox"),
    "http": ConnectionType(settings.http, settings.HTTP, "http", "http:HttpTarget"),
    "python": ConnectionType(settings.python, settings.PYTHON, "python", "python:PythonTarget"),
    "mcp": ConnectionType(settings.mcp, settings.MCP, "mcp", "mcp:McpTarget"),
}


def read_connection(node: Node) -> Connection:
    """Reads one entry under `connections` in vorgang.yaml. Only a plain folder may leave out its type."""
    keys = node.pairs()
    if "type" not in keys and not keys.keys() <= {"path", "from"}:
        raise node.error(worded('"{}" needs a type: {}.', node.key, ", ".join(TYPES)))
    row = TYPES[keys["type"].choice(*TYPES) if "type" in keys else "folder"]
    return replace(row.read(node), form=row.form, attempts_given="attempts" in keys)

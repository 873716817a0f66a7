"""Finds all that the store holds about one e-mail address, and exports it.

It reads the events themselves and not the index of words, which leaves out sensitive values and the engine's records.
"""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from vorgang.admin.backup import as_problem, new_file
from vorgang.connections.mail import on_the_wire
from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event import files_in
from vorgang.core.event_types import is_email
from vorgang.core.exact_json import Data
from vorgang.formats.files import file_name
from vorgang.ports import Store, Transaction
from vorgang.stores import read

_TABLES = {"payloads": "body", "verdicts": "question"}


def _holding(tx: Transaction, table: str, address: str) -> set[str]:
    """Returns the ids whose rows in this table have the address as a whole, in any letter case."""
    spellings = {address.lower(), on_the_wire(address).lower()}
    # In JSON, a line break before the address is "\n".
    whole = re.compile(rf"(?:(?<=\\[nrt])|(?<![\w.+-]))(?:{'|'.join(map(re.escape, spellings))})(?!\.?[\w-])", re.I)
    like, column = "ILIKE" if tx.dialect == "postgres" else "LIKE", _TABLES[table]
    if tx.dialect == "postgres":
        tx.all("SELECT set_config('enable_seqscan', 'on', true)")
    found: set[str] = set()
    for spelling in spellings:
        roughly = re.sub(r"[^a-z0-9@.-]", "_", spelling)  # the databases know the letter case of ASCII only
        rows = tx.all(f"SELECT case_id, {column} FROM {table} WHERE {column} {like} ?", f"%{roughly}%")
        found |= {case for case, text in rows if whole.search(text)}
    return found


def _taught_rows(tx: Transaction, batch: str, address: str) -> list[Data]:
    rows = tx.all("SELECT question, truth FROM verdicts WHERE case_id = ?", batch)
    own = (row for row in rows if address.lower() in row[0].lower())
    return [{"question": exact_json.loads(question), "truth": exact_json.loads(truth)} for question, truth in own]


def _lines(rows: Iterable[Data]) -> str:
    return "".join(f"{exact_json.dumps(row)}\n" for row in rows)


async def _add_case(store: Store, archive: zipfile.ZipFile, case: Case) -> None:
    folder = quote(case.id, safe="").replace(".", "%2E") if case.id.strip(".") == "" else quote(case.id, safe="")
    archive.writestr(f"{folder}/events.jsonl", _lines(event.as_json() for event in case.events))
    runs = await store.read(read.runs, case.id)
    archive.writestr(f"{folder}/runs.jsonl", _lines({"run": r.id, "step": r.step, "trail": r.trajectory} for r in runs))
    names = {file["sha256"]: file_name(str(file["name"])) for event in case.events for file in files_in(event.data)}
    names |= {event.notes["mail"]["raw"]: "mail.eml" for event in case.events if "mail" in event.notes}
    for digest, name in names.items():
        for content in (await store.files_of(case.id, [digest])).values():
            archive.writestr(f"{folder}/{digest[:12]}-{name}", content)


async def find(store: Store, address: str, export: Path | None) -> Data:
    """Returns the ids of the cases, records of mail and taught batches that have the address, and exports them."""
    if not is_email(address := address.strip()):
        raise VorgangError(f'"{shorten(address, 80)}" is not one e-mail address.')
    ids = sorted({id for table in _TABLES for id in await store.read(_holding, table, address)})
    found = {
        "address": address,
        "cases": [id for id in ids if not id.startswith((engine_events.RECORD, engine_events.TAUGHT))],
        "mails": [id for id in ids if id.startswith(engine_events.RECORD)],
        "taught": [id for id in ids if id.startswith(engine_events.TAUGHT)],
    }
    if export:
        with (
            as_problem(export, "The file cannot be written"),
            new_file(export) as file,
            zipfile.ZipFile(file, "w") as archive,
        ):
            archive.writestr("contents.json", _lines([found]))
            for id in (*found["cases"], *found["mails"]):
                await _add_case(store, archive, (await store.load([id]))[0])
            for id in found["taught"]:
                archive.writestr(f"{id}/rows.jsonl", _lines(await store.read(_taught_rows, id, address)))
    return found

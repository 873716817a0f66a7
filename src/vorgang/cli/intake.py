"""The commands that bring input in: submit, import and mail."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vorgang.cli.options import AsJson, json_option, on, settings_of
from vorgang.cli.output import count, say, say_json
from vorgang.core.errors import Problem, VorgangError

Names = list[str] | None
Rename = Annotated[Names, Option(metavar="COLUMN=FIELD", help="Read it as this field. May be repeated.")]
Ignore = Annotated[Names, Option(metavar="COLUMN", help="Leave it out. May be repeated.")]
AsIs = Annotated[Names, Option(metavar="COLUMN", help="Take its text even if it looks damaged.")]
DecimalMark = Annotated[str | None, Option(metavar="comma|point", help="The decimal mark.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="The order in 03/04/2026.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as utf-8, cp1252 or cp850.")]
Delimiter = Annotated[str | None, Option(metavar="SIGN", help='One character, or "tab".')]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
HiddenRows = Annotated[str | None, Option(metavar="include|skip", help="For rows that a sheet hides.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Store the good rows, and name the others.")]
_BAR = 30


class Meter:
    """Progress on standard error: a bar on a terminal, elsewhere a line now and then. A short import shows none."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._shown = 0  # the width of the bar on the screen
        self._due = time.monotonic() + (0.5 if self._terminal else 2)

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.1 if self._terminal else 5)
        text = f"{stage}: {done:,} of {total:,} rows" if total else f"{stage}: {done:,} rows"
        if not self._terminal:
            say(text, err=True)
            return
        text += f" [{'#' * (_BAR * done // total):<{_BAR}}]" if total else ""
        print(f"\r{text:<{self._shown}}", end="", file=sys.stderr, flush=True)
        self._shown = len(text)

    def clear(self, *_: object) -> bool:
        """Wipes the bar. Returns True, so that as a filter of the log it lets each message start on a clean line."""
        if self._shown:
            print(f"\r{'':<{self._shown}}\r", end="", file=sys.stderr, flush=True)
            self._shown = 0
        return True


@contextmanager
def metered() -> Iterator[Meter]:
    """Yields a meter whose bar gives way to the log, and is gone afterwards."""
    meter, log = Meter(), logging.getLogger("vorgang")
    log.addFilter(meter.clear)
    try:
        yield meter
    finally:
        meter.clear()
        log.removeFilter(meter.clear)


def renamings(pairs: Names) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise typer.BadParameter("Write COLUMN=FIELD.", param_hint="--rename")
    return {column: field for column, _, field in (pair.rpartition("=") for pair in pairs or ())}


def _summary(done: dict[str, int]) -> str:
    rows = done["stored"] + done["known"] + done.get("skipped", 0)
    more = {
        "known": f"{count(done['known'], 'row')} had been imported before.",
        "skipped": f"Skipped {count(done.get('skipped', 0), 'bad row')} of {rows}: NOT stored, and named above.",
        "unmatched": f"Unmatched, and now in the inbox: {count(done.get('unmatched', 0), 'mail')}.",
        "set_aside": f"Set aside {count(done.get('set_aside', 0), 'automatic mail')}.",
        "bounces": f"Recorded {count(done.get('bounces', 0), 'bounce')}.",
    }
    if "unmatched" in done:
        more["known"] = f"Imported before: {done['known']}."
    stored = f"Stored {count(done['stored'], 'event')} in {count(done['cases'], 'case')}."
    return " ".join([stored, *(sentence for key, sentence in more.items() if done.get(key))])


def submit(
    context: typer.Context,
    type: Annotated[str, Argument(metavar="TYPE", help='An event type with "from: outside".')],
    data: Annotated[str, Option(metavar="JSON|@FILE", help="The event's fields. @- reads standard input.")] = "{}",
    attach: Annotated[list[str] | None, Option(metavar="FIELD=FILE", help="Attach a file. May be repeated.")] = None,
    case: Annotated[str | None, Option(metavar="ID", help="The case. Default: a new one.")] = None,
    id: Annotated[str | None, Option(metavar="KEY", help="The same key again changes nothing.")] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="When it happened. Default: now.")] = None,
    as_json: AsJson = False,
) -> None:
    """Append an outside event and print its case id."""
    fields = json_option(data, "--data")
    if not isinstance(fields, dict):
        raise VorgangError(Problem("The data must be a JSON object, with one key for each field.", "--data"))
    files: dict[str, list[Path]] = {}
    for field, equals, name in (entry.partition("=") for entry in attach or []):
        if not equals or fields.get(field):
            raise typer.BadParameter("Write FIELD=FILE, for a field that --data leaves out.", param_hint="--attach")
        files.setdefault(field, []).append(Path(name).expanduser())
    fields |= {field: paths if len(paths) > 1 else paths[0] for field, paths in files.items()}
    event = on(context, lambda process: process.submit(type, fields, case=case, id=id, at=at))
    say_json(event.as_json()) if as_json else say(event.case)


def import_(
    context: typer.Context,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON, JSON Lines or .eml.")],
    type: Annotated[str | None, Option("--as", metavar="TYPE", help="The event type of every row.")] = None,
    case_column: Annotated[str | None, Option(metavar="COLUMN", help="Holds the case id.")] = None,
    id_column: Annotated[str | None, Option(metavar="COLUMN", help="Holds a key, as submit's --id.")] = None,
    at_column: Annotated[str | None, Option(metavar="COLUMN", help="Holds the time.")] = None,
    rename: Rename = None,
    ignore: Ignore = None,
    as_is: AsIs = None,
    decimal: DecimalMark = None,
    dates: DateOrder = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    hidden_rows: HiddenRows = None,
    skip_bad: SkipBad = False,
    as_json: AsJson = False,
) -> None:
    """Append outside events from files, once every row is good."""
    renamed = renamings(rename)
    with metered() as meter:
        done = on(
            context,
            lambda process: process.import_files(
                *files,
                type=type,
                case_column=case_column,
                id_column=id_column,
                at_column=at_column,
                rename=renamed,
                ignore=ignore or (),
                as_is=as_is or (),
                decimal=decimal,
                dates=dates,
                encoding=encoding,
                delimiter=delimiter,
                sheet=sheet,
                hidden_rows=hidden_rows,
                skip_bad=skip_bad,
                on_progress=meter,
            ),
        )
    say_json(done) if as_json else say(_summary(done))


def mail(
    context: typer.Context,
    id: Annotated[str | None, Argument(metavar="[ID]", help="A case or a mail. Default: all that had no case.")] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write that one mail into a new .eml file.")] = None,
    as_json: AsJson = False,
) -> None:
    """List mail that was set aside or unmatched, or the mail of a case."""
    found = on(context, lambda process: process.mail(id))
    if save:
        if id is None or len(found) != 1:
            raise VorgangError('--save needs the id of one mail. "vorgang mail [CASE]" lists them.')
        _save(save, on(context, lambda process: process.attachment(found[0]["raw"])))
    zone = settings_of(context).timezone
    for one in found:
        if as_json:
            say_json(one)
            continue
        reason = f" ({one['reason']})" if one["reason"] else ""
        case = f", case {one['case']}" if one["case"] else ""
        say(f"{one['id']}  {one['time'].astimezone(zone):%Y-%m-%d %H:%M}  {one['state']}{reason}{case}", bold=True)
        say(f"  {one['sender'] or '(no sender)'}: {' '.join(one['subject'].split())}")
    if not as_json:
        left = any(one["state"] not in ("taken in", "bounce") for one in found)
        hint = " Take one in with: vorgang decide ID approve [--case CASE] --by NAME" if left else ""
        say(f"Saved as {save}." if save else f"{count(len(found), 'mail')}.{hint}")


def _save(path: Path, raw: bytes) -> None:
    try:
        path.touch(mode=0o600, exist_ok=False)
        path.write_bytes(raw)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be written: {error.strerror}.", str(path))) from None

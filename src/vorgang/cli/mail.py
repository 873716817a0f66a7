"""The command mail."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vorgang.cli.output import count, say, say_json
from vorgang.cli.shared import AsJson, on, settings_of
from vorgang.core.errors import Problem, VorgangError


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
        remarks = f" ({one['reason']})" * bool(one["reason"]) + f", case {one['case']}" * bool(one["case"])
        say(f"{one['id']}  {one['time'].astimezone(zone):%Y-%m-%d %H:%M}  {one['state']}{remarks}", bold=True)
        say(f"  {one['sender'] or '(no sender)'}: {' '.join(one['subject'].split())}")
    if not as_json:
        left = any(one["state"] not in ("taken in", "bounce") for one in found)
        hint = " Take one in with: vorgang decide ID approve [--case CASE] --by NAME" * left
        say(f"Saved as {save}." if save else f"{count(len(found), 'mail')}.{hint}")


def _save(path: Path, raw: bytes) -> None:
    try:
        path.touch(mode=0o600, exist_ok=False)
        path.write_bytes(raw)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be written: {error.strerror}.", str(path))) from None

"""Events, told as a story in the process's language."""

import textwrap
from collections.abc import Iterator
from functools import partial

from vorgang.cli.output import say
from vorgang.core import engine_events
from vorgang.core.engine_events import TITLES
from vorgang.core.event import Event, files_in
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.core.i18n import Message
from vorgang.core.settings import Settings
from vorgang.locale import translate

_WORDS = {
    "case": Message("Case"),
    "mail": Message("Mail"),
    "by mail": Message("by mail"),
    "outside": Message("from outside"),
    "by": Message("by {}"),
    "after": Message("after {}"),
    "repairs": Message("repairs: {}"),
    "closes": Message("closes the case"),
    "erased": Message("content erased"),
    "verified": Message("verified"),
    "unverified": Message("unverified"),
    "declared": Message("done by a person's word"),
    "skipped": Message("no part applied"),
    "degraded": Message("degraded: {}"),
    "learner": Message("the learner's answer"),
    "score": Message("score {}"),
    "proof": Message("unseen, by proof {}"),
    "undo": Message("undo"),
    "attempt": Message("attempt {}"),
    "merged": Message("also stands for {}, merged into one"),
    "restarts": Message("restarts {}, in place of {}"),
    "entry": Message("{} of {}"),
    "opened": Message("opened by the case {}"),
    "lacking": Message("further approvals needed: {}"),
}
_HIDDEN = ("step", "action", "item", "by", "next", "undo", "part", "attempt", "request", "verified", "calls")
_QUIET = (engine_events.MAIL_NOTED, engine_events.MAIL_SET_ASIDE)  # they have a reason, and are no trouble
_INDENT = " " * 15
_FILE_KEYS = {"name", "type", "size", "sha256"}
_fill = partial(textwrap.fill, width=110, subsequent_indent=_INDENT + "  ", break_on_hyphens=False)


def _shown(value: Json) -> str:
    if isinstance(value, dict) and value.keys() == _FILE_KEYS:
        return f"{value['name']} ({value['type']}, {value['size']} bytes)"
    if value is None or value == []:
        return "–"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return value if isinstance(value, str) else dumps(value, spaced=True)


def _facts(event: Event) -> Data:
    data = event.data
    if event.notes.get("erased"):
        return {}
    if event.type == engine_events.EFFECT_STARTED:
        request = data["request"]
        call = {key: request[key] for key in ("to", "subject", "function", "tool", "arguments") if key in request}
        return {"via": data["via"], **call} | ({request["method"]: request["path"]} if "path" in request else {})
    if event.type in (engine_events.EFFECT_ANSWERED, engine_events.EFFECT_CHECKED):
        return {data.get("outcome") or data["verdict"]: data["detail"]}
    if event.type == engine_events.CORRECTED:
        changed = {name: data["data"].get(name) for name in data["fields"]}
        return {"event": f"{data['version']}, {data['type']}", **changed} | {
            k: data[k] for k in ("why", "again") if data[k]
        }
    if event.type.startswith(engine_events.PREFIX):
        return {key: value for key, value in data.items() if key not in _HIDDEN and value not in (None, [])}
    return data


def unread(event: Event) -> Iterator[str]:
    """Yields a remark for each file that was read with gaps or not at all, and for each value that rests on OCR."""
    if left_out := event.notes.get("mail", {}).get("attachments"):
        yield f"Attached to the mail, and in no field: {', '.join(left_out)}."
    if by_ocr := dict.fromkeys(one["field"] for one in event.notes.get("backed", ()) if one["source"].get("ocr")):
        yield f"Read by OCR: {', '.join(by_ocr)}."
    texts = event.notes.get("texts", {})
    for digest, name in {str(file["sha256"]): file["name"] for file in files_in(texts and event.data)}.items():
        if gaps := texts.get(digest, {}).get("gaps"):
            yield f"{name}: {' '.join(gaps)}"
    for cut in event.notes.get("partly_read", []):
        yield f"{cut['name']}: The model was shown only {cut['shown']} of {cut['of']} characters (pdf_bytes)."


def _colour(event: Event) -> str | None:
    if event.type not in TITLES:
        return "cyan"
    is_trouble = "reason" in event.data and "role" not in event.data and event.type not in _QUIET
    return "red" if is_trouble else None


class Storyteller:
    """Prints events one by one, with a heading whenever the case or the day changes."""

    def __init__(self, settings: Settings) -> None:
        self._zone = settings.timezone
        self._language = settings.language
        self._heading: tuple[str, object] | None = None
        self._versions: dict[str, int] = {}

    def _word(self, key: str, *values: object) -> str:
        return translate(_WORDS[key].of(*values), self._language)

    def _remarks(self, event: Event) -> Iterator[str]:
        notes = event.notes
        data = event.data if event.type.startswith(engine_events.PREFIX) else {}
        if event.origin == "outside":
            yield self._word("by mail" if "mail" in notes else "outside")
        else:
            yield self._word("by", event.by)
        if (cause := self._versions.get(event.cause or "")) and cause != event.version - 1 and "action" not in data:
            yield self._word("after", cause)
        if data.get("part"):
            yield data["part"]
        if data.get("undo"):
            yield self._word("undo")
        if data.get("attempt", 1) > 1:
            yield self._word("attempt", data["attempt"])
        yield from (self._word(key, notes[key]) for key in ("repairs", "closes", "erased", "lacking") if notes.get(key))
        if "merged" in notes:
            yield self._word("merged", ", ".join(map(str, notes["merged"])))
        yield from (self._word("restarts", *timer) for timer in notes.get("restarts", {}).items())
        if "entry" in notes:
            yield self._word("entry", notes["entry"]["number"], notes["entry"]["of"])
        if "opened_by" in notes:
            yield self._word("opened", notes["opened_by"]["case"])
        if (answer := notes.get("answer")) and "proposal" not in notes:
            yield from [self._word("learner")] if answer["source"] == "learner" else ()
            yield from [self._word("score", f"{answer['score']:.2f}")] if answer["score"] else ()
            yield from [self._word("proof", answer["proof"]["number"])] if answer["passed"] else ()
        if "effect" in notes:
            yield self._word(notes["effect"])
        yield from (self._word("degraded", mode["name"]) for mode in notes.get("degraded", []))

    def tell(self, event: Event) -> None:
        time = event.time.astimezone(self._zone)
        if self._heading != (heading := (event.case, time.date())):
            day = f"{time:%d.%m.%Y}" if self._language == "de" else f"{time:%Y-%m-%d}"
            noun = self._word("mail" if event.case.startswith(engine_events.RECORD) else "case")
            gap = "\n" if self._heading else ""
            say(f"{gap}{noun} {event.case}, {day}", bold=True)
            self._heading = heading
        if len(self._versions) > 10_000:
            self._versions.clear()
        self._versions[event.id] = event.version
        title = translate(TITLES[event.type], self._language) if event.type in TITLES else event.type
        say(f"{event.version:>3}  {time:%H:%M:%S}  {title}  ({', '.join(self._remarks(event))})", colour=_colour(event))
        if event.notes.get("lookup", "found") != "found":
            say(f"{_INDENT}{event.notes['via']}: {event.notes['lookup']}")
        for name, value in _facts(event).items():
            for number, line in enumerate(f"{name}: {_shown(value)}".replace("\r\n", "\n").split("\n")):
                first = _INDENT + ("  " if number else "")
                say(_fill(line, initial_indent=first))
        for line in unread(event):
            say(_INDENT + " ".join(line.split()), colour="yellow")

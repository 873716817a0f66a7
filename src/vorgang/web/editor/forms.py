"""The pages on which a step or an event type is edited as a form."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from vorgang.core.engine_event_types import ENGINE_TYPES
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.event_types import EventType
from vorgang.core.i18n import Message, message_of
from vorgang.core.roles import BUILT_IN
from vorgang.core.steps import Process
from vorgang.editor import check, edits, rights, sources
from vorgang.editor.check import Findings
from vorgang.editor.draft import typed
from vorgang.editor.edits import Objection, Refused
from vorgang.editor.sources import Pairs, Sources, listed
from vorgang.formats import yaml
from vorgang.formats.yaml import Node
from vorgang.process import event_types, step_file
from vorgang.steps.kinds import KINDS
from vorgang.web.editor import step_form, type_form
from vorgang.web.editor.case_controls import Vocabulary
from vorgang.web.editor.controls import Control, Group
from vorgang.web.editor.pages import OpenWorkspace, Workspace, save_text
from vorgang.web.editor.step_form import Builder
from vorgang.web.forms import posts
from vorgang.web.forms.typed import Typing
from vorgang.web.problems import refusal
from vorgang.web.render import see
from vorgang.web.translator import translator

router = APIRouter(prefix="/editor", include_in_schema=False)
_MISTYPED = Message("Nothing was saved. Please see what is marked below.")


@dataclass(frozen=True)
class Sheet:
    """A form over a file's text as it was `opened`. Each save starts from that, so none adds a row twice."""

    template: str
    file: str
    url: str
    opened: str
    form: Group
    text_with: Callable[[Any], str]  # the form's value
    places: Callable[[str], list[tuple[int, Control | None]]]  # in a text, the line at which each control begins
    values: Mapping[str, object]

    def mark(self, problems: Sequence[Problem], text: str) -> None:
        """Gives each of the file's problems to the control in whose lines it is."""
        with suppress(VorgangError, KeyError):
            places = sorted(self.places(text), key=lambda place: place[0])
            for problem in (problem for problem in problems if problem.file == self.file and problem.line):
                if control := next((own for line, own in reversed(places) if line <= (problem.line or 0)), None):
                    control.problems.append(problem)


def roles_of(workspace: Workspace, process: Process) -> list[str]:
    return [role for role in workspace.site.settings.roles or process.roles if role not in BUILT_IN]


def _types(workspace: Workspace, findings: Findings) -> Mapping[str, EventType]:
    if findings.process:
        return findings.process.types
    with suppress(VorgangError):
        files = workspace.draft.files
        return {**event_types.read({name: files[name] for name in event_types.files_among(files)}), **ENGINE_TYPES}
    return workspace.draft.live.types


def _builder(workspace: Workspace, findings: Findings, header: Pairs) -> Builder:
    types, process, site = _types(workspace, findings), findings.process or workspace.draft.live, workspace.site
    names = (name for key in ("listens", "joins") for name in listed(header.get(key)))
    heard = list(dict.fromkeys(name for name in names if isinstance(name, str) and name in types))
    earlier = list(heard)
    for name in earlier:  # the list grows as it is walked
        causes = (one for step in process.steps.values() if name in step.outputs for one in step.hears)
        earlier += [one for one in dict.fromkeys(causes) if one in types and one not in earlier]
    typing = Typing(translator(workspace.request), site.settings.day_of(site.context.clock.now()))
    words = Vocabulary(typing, types, heard, [name for name in types if name in earlier])
    return Builder(words, header, roles_of(workspace, process))


def _step_sheet(workspace: Workspace, findings: Findings, file: str, text: str) -> Sheet:
    header, body = sources.parts_of(file, text)
    if not isinstance(name := header.get("kind", "agent"), str) or name not in KINDS:
        raise VorgangError("The kind is not known.")
    live = next((step for step in workspace.draft.live.steps.values() if step.file == file), None)
    reserved = rights.reserved_keys(KINDS[name].all_keys, name, live, workspace.protection)
    form = step_form.form_for(_builder(workspace, findings, header), KINDS[name], body, reserved)
    form.old = {"body": body, "header": header}

    def places(now: str) -> list[tuple[int, Control | None]]:
        found = step_file.HEADER.match(now)
        assert found
        nodes, parts = yaml.parse(found[2], file, found[1].count("\n") + 2).pairs(), form.parts["header"].children()
        found_at = [(node.line, parts.get(key)) for key, node in nodes.items()]
        if "rules" in nodes and isinstance(rules := nodes["rules"].content, list):
            rows = list(parts["rules"].children().values())
            found_at += zip((rule.line for rule in rules), rows, strict=False) if len(rules) < len(rows) else ()
        return [*found_at, (now.count("\n", 0, found.start(3)) + 1, form.parts["body"])]

    def text_with(value: Pairs) -> str:
        return sources.with_parts(file, text, value.get("header", {}), value.get("body", ""))

    values = {"kind": KINDS[name], "title": header.get("name") or file.rpartition("/")[2][:-3]}
    return Sheet("step_form", file, workspace.form_url(file), text, form, text_with, places, values)


def _file_of(workspace: Workspace, name: str) -> str:
    """Returns the file that declares a type. It is picked out of the texts, which may not load just now."""
    files, declaring = workspace.draft.files, re.compile(rf"""^["']?{re.escape(name)}["']? *:""", re.M)
    names = event_types.files_among(files) or [event_types.FILE]
    return next((file for file in names if declaring.search(files.get(file, ""))), names[0])


def _type_sheet(workspace: Workspace, findings: Findings, name: str, text: str) -> Sheet:
    file = _file_of(workspace, name)
    types = Sources({file: text}).types
    if not isinstance(types, dict) or name not in types:
        raise refusal(workspace.request, 404, Message("There is no such event."))
    if not isinstance(keys := types[name] or {}, dict):
        raise VorgangError("The type has no keys.")
    builder = _builder(workspace, findings, {})
    form = type_form.form_for(builder, keys, lambda field: rights.is_reserved(name, field, workspace.protection))

    def places(now: str) -> list[tuple[int, Control | None]]:
        nodes = yaml.parse(now, file).pairs()
        own: dict[str, Node] = nodes[name].pairs()
        found: list[tuple[int, Control | None]] = [
            (node.line, form if key == name else None) for key, node in nodes.items()
        ]
        found += [(node.line, form.parts.get(key)) for key, node in own.items() if node.line > nodes[name].line]
        rows = form.parts["fields"].children() if "fields" in form.parts else {}
        return found + [(node.line, rows.get(key)) for key, node in (own["fields"].pairs() if rows else {}).items()]

    def text_with(value: Pairs | None) -> str:
        changed = Sources({file: text})
        changed.types[name] = value
        return changed.files()[file]

    values = {"title": name, "keys": keys}
    return Sheet("type_form", file, workspace.type_url(name), text, form, text_with, places, values)


_Opener = Callable[[Workspace, Findings, str, str], Sheet]


async def _sheet(workspace: Workspace, opener: _Opener, file: str, name: str, text: str | None) -> Sheet | None:
    """Returns None where only the text can be edited: the file does not read as YAML, or is in a clash."""
    draft, findings = workspace.draft, await check.examine(workspace.draft)
    if text is None or not findings.is_readable or draft.misplaced([file]) or draft.edit(file) in draft.clashes:
        return None
    with suppress(VorgangError):
        sheet = await asyncio.to_thread(opener, workspace, findings, name, text)
        list(sheet.form.walk())
        return sheet
    return None


async def _show(
    workspace: Workspace, sheet: Sheet, status: int = 200, *objections: Objection, part: bool = False
) -> Response:
    edit, findings = workspace.draft.edit(sheet.file), await check.examine(workspace.draft)
    sheet.mark(findings.problems, workspace.draft.files.get(sheet.file, ""))
    values = {"sheet": sheet, "name": sheet.file, "edit": edit, "seen": edits.mark(edit.text), **sheet.values}
    return await workspace.show("live_form" if part else sheet.template, status, objections=objections, **values)


async def _save(request: Request, workspace: Workspace, opener: _Opener, file: str, name: str) -> Response:
    post = await posts.read(request)
    action, t = post.one("action"), translator(request)
    if post.excess:
        return workspace.problem(Refused(Objection(file, None, Message("That is too much for one file.")), status=413))
    if not (sheet := await _sheet(workspace, opener, file, name, typed(post.one("opened").removeprefix("=")))):
        cause = Message("This file has been changed meanwhile, and can only be edited as text. Nothing was saved.")
        return workspace.problem(Refused(Objection(file, None, cause)))
    sheet.form.fill_in(post.texts)
    try:
        value = await asyncio.to_thread(sheet.form.value)
        if any(control.error for control in sheet.form.walk()):
            return await _show(workspace, sheet, 422, Objection(None, None, _MISTYPED), part=action == "check")
        text = await asyncio.to_thread(sheet.text_with, value)
        await save_text(workspace, file, text, post.one("base") or None, post.one("seen"))
    except VorgangError as error:
        sheet.form.error = t.say(message_of(error.problems[0].message))
        return await _show(workspace, sheet, 422, Objection(None, None, _MISTYPED), part=action == "check")
    except Refused as refused:
        if action == "check":
            return workspace.problem(refused)
        return await _show(workspace, sheet, refused.status, *refused.objections)
    if action == "check":
        return await _show(await workspace.reloaded(), sheet, part=True)
    return see(workspace.url("/draft") if action == "review" else sheet.url)


@router.get("/steps/{file:path}")
async def show_step(workspace: OpenWorkspace, file: str) -> Response:
    text = workspace.draft.edit(file).text if file.lower().endswith(".md") else None
    sheet = await _sheet(workspace, _step_sheet, file, file, text)
    return await _show(workspace, sheet) if sheet else see(workspace.file_url(file))


@router.post("/steps/{file:path}")
async def save_step(request: Request, workspace: OpenWorkspace, file: str) -> Response:
    if not file.lower().endswith(".md"):
        raise refusal(request, 404, Message("There is no such step."))
    return await _save(request, workspace, _step_sheet, file, file)


@router.get("/events")
async def show_types(workspace: OpenWorkspace, name: str = "") -> Response:
    file = _file_of(workspace, name)
    if not name:
        findings = await check.examine(workspace.draft)
        types = await asyncio.to_thread(_types, workspace, findings) if findings.is_readable else {}
        return await workspace.show("events", name=file, types=[one for one in types.values() if one.line])
    sheet = await _sheet(workspace, _type_sheet, file, name, workspace.draft.edit(file).text)
    return await _show(workspace, sheet) if sheet else see(workspace.file_url(file))


@router.post("/events")
async def save_type(request: Request, workspace: OpenWorkspace, name: str) -> Response:
    return await _save(request, workspace, _type_sheet, _file_of(workspace, name), name)

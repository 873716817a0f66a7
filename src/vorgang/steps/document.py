"""A document: makes a PDF, as a letter from the step's body or by filling in a form, and writes it into its event."""

import asyncio
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from vorgang.core import assets, template_filters, templates
from vorgang.core.errors import Problem, VorgangError, suggest
from vorgang.core.event_types import EventType, is_file, main_type
from vorgang.core.exact_json import Json
from vorgang.core.i18n import Message, worded
from vorgang.core.settings import Settings
from vorgang.core.steps import Document, Process, Step
from vorgang.core.templates import Scope, Template, render, templates_in
from vorgang.engine.run import Run
from vorgang.formats.files import File
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps import header
from vorgang.steps.display import Description, Starter
from vorgang.steps.header import Types

KEYS = {
    "writes": header.RESULT,
    "file": Key("line", Message("File name")),
    "letterhead": Key("line", Message("Letterhead")),
    "address": Key("text", Message("Address")),
    "form": Key("line", Message("PDF form")),
    "fields": Key("other", Message("Entries")),
}
STARTER = Starter("kind: document\nwrites: {first}", Message("Write the letter here."), fields="{datei: file}")


def _letter_text(body: Node) -> Template:
    """Spaces after a tag that ends its line would leave an empty line, and so end a table without a word."""
    return header.template(replace(body, content=re.sub(r"(?m)(?<=%})[^\S\n]+$", "", str(body.content))))


def _target(event_type: EventType, place: Node, filled: Json) -> str:
    """Returns the one file field that `with` leaves to the PDF."""
    fields = event_type.without(filled).fields
    names = [name for name, field in fields.items() if is_file(field) or is_file(field.get("items"))]
    if len(names) != 1:
        raise place.error(
            worded('"{}" needs exactly one field of the type file for the PDF. It has {}.', event_type.name, len(names))
        )
    return names[0]


def _asset(node: Node | None, endings: tuple[str, ...]) -> str | None:
    if node and node.text().rpartition(".")[2].lower() not in endings:
        raise node.must_be(worded("the name of a file in this folder that ends in .{}", ", .".join(endings)))
    return node.text().removeprefix("./") if node else None


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    event_type = types[header.one_written(keys["writes"], types)]
    target = _target(event_type, keys["writes"], shared["fills"])
    header.refuse_strangers(keys.get("with"), [event_type])
    header.refuse_misfit(
        shared["fills"], event_type.without({target: None}), keys.get("with", keys["writes"]), whole=True
    )
    is_form = "form" in keys
    if is_form != ("fields" in keys):
        raise (keys.get("form") or keys["fields"]).error(
            worded('"form" names a PDF form, and "fields" fills it in. Give both.')
        )
    if is_form and (stray := keys.get("letterhead") or keys.get("address")):
        raise stray.error(worded('"{}" is for a letter, and this step fills in a form.', stray.key))
    if not is_form and not shared["body"]:
        raise keys["kind"].error(worded('A document needs its text below the header, or "form" and "fields".'))
    place = keys["kind"]
    return Document(
        **shared,
        writes=(event_type.name,),
        target=target,
        file_name=header.template(keys["file"])
        if "file" in keys
        else templates.template(shared["name"], place.file, place.line),
        text=None if is_form else _letter_text(keys[header.BODY]),
        address=header.template(keys["address"]) if "address" in keys else None,
        letterhead=_asset(keys.get("letterhead"), assets.ENDINGS),
        form=_asset(keys.get("form"), ("pdf",)),
        form_fields=header.fills(keys.get("fields")),
    )


def _pictures(document: Document) -> list[str]:
    from vorgang.formats import letter  # late, here and below: only a process with documents waits for the libraries

    named = letter.pictures_in(document.body) if document.text else ()
    return list(dict.fromkeys(filter(None, (document.letterhead, *named))))


def _entry(value: Json) -> str | bool:
    return value if isinstance(value, bool) else template_filters.text(value)


def check(document: Document, process: Process, settings: Settings) -> Iterator[Problem]:
    """Yields the files that the folder lacks, and the fields and choices that the form lacks."""
    for name in [document.form] if document.form else _pictures(document):
        if name not in assets.beside(process.files, document.file) or not assets.is_asset(name):
            key = "form" if document.form else "letterhead" if name == document.letterhead else "kind"
            cause = worded('The folder has no form or picture "{}". A document can use no file outside it.', name)
            yield Problem(cause, document.file, document.lines[key])
            return
    if not document.form:
        return
    from vorgang.formats import pdf_form

    try:
        known = pdf_form.fields_of(assets.content_of(assets.beside(process.files, document.file), document.form))
    except VorgangError as error:
        yield from error.at(document.file, document.lines["form"]).problems
        return
    for name, fill in document.form_fields.items():
        line = fill.line if isinstance(fill, Template) else document.lines["fields"]
        try:
            if name not in known:
                raise VorgangError(worded('{} has no field "{}".{}', document.form, name, suggest(name, known)))
            if fill is None:
                raise VorgangError(worded('"{}" has no value.', name))
            if not any(templates_in(fill)):
                known[name].value_for(_entry(fill))
        except VorgangError as error:
            yield from error.at(document.file, line).problems


def _maker(run: Run, document: Document, scope: Scope, title: str) -> Callable[[], tuple[bytes, str]]:
    """Works out the templates, and returns what then makes the PDF and its text."""
    from vorgang.formats import letter

    day, files = run.settings.day_of(run.context.clock.now()), assets.beside(run.process.files, document.file)
    if document.form:
        from vorgang.formats import pdf_form

        # As text unless it is true or false, so that an empty value is an error with its line.
        entries = {
            name: fill.text(scope)
            if isinstance(fill, Template) and fill.value(scope) is None
            else _entry(render(fill, scope))
            for name, fill in document.form_fields.items()
        }
        return partial(pdf_form.filled, assets.content_of(files, document.form), entries, day)
    assert document.text
    values = letter.Values()
    return letter.Letter(
        markdown=document.text.text(scope, values.gap_for),
        values=values,
        title=title,
        day=day,
        language=run.settings.language,
        address=values.filled(document.address.text(scope, values.gap_for)) if document.address else None,
        letterhead=document.letterhead,
        pictures={name: assets.content_of(files, name) for name in _pictures(document)},
    ).made


async def run_document(run: Run, document: Document) -> None:
    scope, event_type = run.scope(), run.process.types[document.writes[0]]
    name = document.file_name.text(scope).replace("/", "-").replace("\\", "-")
    title = name[:-4] if name.lower().endswith(".pdf") else name
    fills = render(document.fills, scope)
    content, text = await asyncio.to_thread(_maker(run, document, scope, title))
    file = File(f"{title}.pdf", content)
    await run.receive({file["sha256"]: content}, texts={file["sha256"]: {"text": text, "pages": None, "gaps": []}})
    is_list = main_type(event_type.fields[document.target]) == "array"
    data = event_type.fit(fills | {document.target: [dict(file)] if is_list else dict(file)})
    await run.commit(lambda builder: run.write(builder, event_type.name, data))


def describe(document: Document) -> Description:
    facts = {
        Message("File name"): document.file_name,
        Message("Letterhead"): document.letterhead,
        Message("Address"): document.address,
        Message("PDF form"): document.form,
        Message("Entries"): dict(document.form_fields),
    }
    return Description(facts=facts)

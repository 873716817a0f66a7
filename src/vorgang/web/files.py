"""Serves attachments. Anybody may have sent one, so none ever runs as a page."""

import asyncio
import mimetypes
import re
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Message
from vorgang.formats import mail
from vorgang.formats.attachments import reading
from vorgang.formats.files import UNKNOWN, file_name, type_of
from vorgang.ports import Transaction
from vorgang.reports.masks import mask_of
from vorgang.web.problems import refusal
from vorgang.web.render import page
from vorgang.web.room import PIECE, hold, pieces
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.values import PICTURES, PREVIEWED

_POLICY = "sandbox; default-src 'none'; img-src 'self'; frame-ancestors 'none'"
_TEXTS = (".txt", ".csv", ".tsv", ".json", ".md", ".log", ".ics", ".vcf")
router = APIRouter(include_in_schema=False)


def _download_name(wish: str, media_type: str) -> str:
    """The wished name with an ending that fits the content, since the ending decides what a double click does."""
    name = file_name(wish)
    if media_type == UNKNOWN:
        return name + ".bin"
    fitting = _TEXTS if media_type == "text/plain" else mimetypes.guess_all_extensions(media_type)
    if PurePosixPath(name).suffix.lower() in fitting:
        return name
    return name + (mimetypes.guess_extension(media_type) or ".bin")


def _size(tx: Transaction, sha256: str) -> int:
    return sum(size for (size,) in tx.all("SELECT length(content) FROM files WHERE sha256 = ?", sha256))


def _cases_with(tx: Transaction, sha256: str) -> list[str]:
    return [case for (case,) in tx.all("SELECT case_id FROM case_files WHERE sha256 = ?", sha256)]


async def _stored(request: Request, site: Site, sha256: str) -> bytes:
    """Loads a file, once there is room for it."""
    content = None
    if re.fullmatch("[0-9a-f]{64}", sha256):
        if (size := await site.reader.read(_size, sha256)) > PIECE:
            await hold(request, site.rooms.downloads, size)
        content = await site.reader.file(sha256)
    if content is None:
        raise refusal(request, 404, Message("There is no such file, or no longer."))
    return content


@router.get("/files/{sha256}")
async def download(request: Request, site: Here, user: Reader, sha256: str, name: str = "") -> Response:
    """Sends a picture to be shown, and any other file to be saved."""
    content = await _stored(request, site, sha256)
    media_type = await asyncio.to_thread(type_of, content)
    name = _download_name(name, media_type)
    inline = media_type in PICTURES
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    how = f"{'inline' if inline else 'attachment'}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": how, "Content-Security-Policy": _POLICY, "Content-Length": str(len(content))}
    return StreamingResponse(pieces(content), media_type=media_type if inline else UNKNOWN, headers=headers)


@router.get("/files/{sha256}/preview")
async def preview(request: Request, site: Here, user: Reader, sha256: str) -> Response:
    """Sends a PDF's first page, or a picture that browsers cannot show, as a PNG."""
    content = await _stored(request, site, sha256)
    if type_of(content) not in PREVIEWED or not (picture := await reading.first_page(content)):
        raise refusal(request, 404, Message("This file has no preview."))
    return Response(picture, media_type="image/png", headers={"Content-Security-Policy": _POLICY})


@router.get("/files/{sha256}/mail")
async def as_mail(request: Request, site: Here, user: Reader, sha256: str) -> Response:
    """Shows a stored mail. It is a page of its own, since reading a large mail takes long."""
    try:
        parsed = await asyncio.to_thread(mail.read, await _stored(request, site, sha256))
    except VorgangError:
        parsed = None
    for case in await site.reader.load(await site.reader.read(_cases_with, sha256)) if parsed else ():
        hide = (await mask_of(site.context, case)).text
        parsed = parsed and replace(
            parsed,
            name=hide(parsed.name or ""),
            sender=hide(parsed.sender or ""),
            subject=hide(parsed.subject),
            text=hide(parsed.text),
            quoted=hide(parsed.quoted),
            forwarded=hide(parsed.forwarded),
        )
    return page(request, "mail.html", mail=parsed, sha256=sha256)

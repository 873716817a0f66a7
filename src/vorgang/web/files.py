"""Attachments. Anybody may have sent one, so none ever runs as a page."""

import asyncio
import mimetypes
import re
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from vorgang.core.errors import VorgangError
from vorgang.formats import mail as mails
from vorgang.formats.text import UNKNOWN, file_name, type_of
from vorgang.web.access import Reader
from vorgang.web.pages import page, tongue
from vorgang.web.showing import PICTURES
from vorgang.web.site import Here, Site

router = APIRouter(include_in_schema=False)
_POLICY = "sandbox; default-src 'none'; img-src 'self'; frame-ancestors 'none'"
_TEXTS = (".txt", ".csv", ".tsv", ".json", ".md", ".log", ".ics", ".vcf")


def _name(wish: str, kind: str) -> str:
    """The ending is the content's: it decides what a double click does, and the wish is anybody's word."""
    name = file_name(wish)
    fitting = _TEXTS if kind == "text/plain" else () if kind == UNKNOWN else mimetypes.guess_all_extensions(kind)
    if PurePosixPath(name).suffix.lower() in fitting:
        return name
    return name + ((kind != UNKNOWN and mimetypes.guess_extension(kind)) or ".bin")


async def _stored(request: Request, site: Site, sha256: str) -> bytes:
    content = await site.reader.file(sha256) if re.fullmatch("[0-9a-f]{64}", sha256) else None
    if content is None:
        said = tongue(request)("There is no such file, or no longer.", "Diese Datei gibt es nicht oder nicht mehr.")
        raise HTTPException(404, said)
    return content


@router.get("/files/{sha256}")
async def show(request: Request, site: Here, user: Reader, sha256: str, name: str = "") -> Response:
    content = await _stored(request, site, sha256)
    kind = await asyncio.to_thread(type_of, content)
    name, inline = _name(name, kind), kind in PICTURES
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    how = f"{'inline' if inline else 'attachment'}; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": how, "Content-Security-Policy": _POLICY}
    return Response(content, media_type=kind if inline else UNKNOWN, headers=headers)


@router.get("/files/{sha256}/mail")
async def as_mail(request: Request, site: Here, user: Reader, sha256: str) -> Response:
    """Apart from the case page, since reading a large mail takes long."""
    try:
        mail = await asyncio.to_thread(mails.read, await _stored(request, site, sha256))
    except VorgangError:
        mail = None
    return page(request, "mail.html", mail=mail, sha256=sha256)

"""What a browser has sent with a form."""

from collections import defaultdict
from dataclasses import dataclass, field

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser

from vorgang.formats.files import MAX_FILE
from vorgang.intake.attachments import MAX_FILES, Upload
from vorgang.intake.submit import MAX_DATA
from vorgang.web.problems import PAST_A_LIMIT
from vorgang.web.security import MAX_BODY
from vorgang.web.translator import Translator

MAX_FIELDS = 5000


@dataclass
class Post:
    """Posted texts and files by name. The form's own controls begin with a dot, which no field's name does."""

    texts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: dict[str, list[Upload]] = field(default_factory=lambda: defaultdict(list))
    excess: bool = False  # it was over a limit, and some of its texts and files are missing

    def one(self, name: str) -> str:
        return next(iter(self.texts.get(name, ())), "")


def too_much(t: Translator) -> str:
    return t(
        "That is too much. There can be {} MB in a file and {} MB in all, {} files, and {} MB of text.",
        *(MAX_FILE // 10**6, MAX_BODY // 10**6, MAX_FILES, MAX_DATA // 10**6),
    )


async def read(request: Request) -> Post:
    """Reads a posted form. Past a limit it keeps what fits, and sets `excess`."""
    post = Post()
    parts: list[tuple[str, str | UploadFile]] = []
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            # Not request.form(): that would drop what a person has typed because a photo after it is too large.
            parser = MultiPartParser(
                request.headers, request.stream(), max_files=MAX_FILES, max_fields=MAX_FIELDS, max_part_size=MAX_DATA
            )
            parts = parser.items
            await parser.parse()
        else:
            parts = (await request.form(max_fields=MAX_FIELDS, max_part_size=3 * MAX_DATA)).multi_items()
    except MultiPartException as error:
        if not error.message.startswith(PAST_A_LIMIT):
            raise HTTPException(400, error.message) from None
        post.excess = True
    except HTTPException as error:
        if error.status_code != 413 and not error.detail.startswith(PAST_A_LIMIT):
            raise
        post.excess = True
    room = MAX_DATA  # for all texts together: a refused form shows them again, up to five times as long
    for name, part in parts:
        size = len(name) + len(part if isinstance(part, str) else part.filename or "")
        if size > room:
            post.excess = True
            size = 0
        elif isinstance(part, str):
            post.texts[name].append(part.replace("\r\n", "\n"))
        elif part.filename or part.size:  # a file control with nothing chosen is sent too
            post.files[name].append(Upload(part.filename or "", b"" if post.excess else await part.read(MAX_FILE + 1)))
        room -= size
        if isinstance(part, UploadFile):
            await part.close()
    return post

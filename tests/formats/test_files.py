import io
import random
import zipfile

import pytest

from support.letters import JPEG, PDF, letter
from vorgang.formats.files import file_name, type_of

OFFICE = "application/vnd.openxmlformats-officedocument."


def package(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("docProps/thumbnail.jpeg", random.Random(1).randbytes(20_000))
        archive.writestr(name, "<x/>")
    return buffer.getvalue()


CONTENTS = [
    (JPEG, "image/jpeg"),
    (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(20), "image/heic"),
    (b"\0\0\0\x18ftypheix\0\0\0\0mif1heix" + bytes(20), "image/heic"),
    (b"\r\n" + PDF, "application/pdf"),
    (package("word/document.xml"), OFFICE + "wordprocessingml.document"),
    (package("xl/workbook.xml"), OFFICE + "spreadsheetml.sheet"),
    (package("a.txt"), "application/zip"),
    (b"BMW 320d, Heckschaden", "text/plain"),
    ("Tür;5\r\n".encode("cp1252"), "text/plain"),
    ("Tür".encode("utf-16"), "text/plain"),
    (b"From: Hamburg\nTo: Rom\nDate: Montag\n", "text/plain"),
    (letter(message_id="<1@x>"), "message/rfc822"),
    (b"<!-- x -->\n<!DOCTYPE html><p>", "text/html"),
    (b'<?xml version="1.0"?>\n<svg xmlns="x">', "image/svg+xml"),
    (b"\0\1\2", "application/octet-stream"),
    (b"", "application/octet-stream"),
]


@pytest.mark.parametrize(("content", "media_type"), CONTENTS, ids=[media_type for _, media_type in CONTENTS])
def test_the_type_comes_from_the_content(content, media_type):
    assert type_of(content) == media_type


@pytest.mark.parametrize(
    ("raw", "name"),
    [
        ("..", "attachment"),
        (".env", "env"),
        ("a/b/", "b"),
        ("Tu\u0308r\r\n\udcff1.jpg", "Tür 1.jpg"),
        ('a:"b".txt', "a__b_.txt"),
    ],
)
def test_a_file_name_is_safe_to_show_and_to_save(raw, name):
    assert file_name(raw) == name

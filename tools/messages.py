"""`make messages`: brings the German catalogue in line with the source, and compiles it.

A new message gets an empty entry, and one that is no longer used is dropped. The compiled file is committed, so that
every way of installing has it; the same entries always give the same bytes.
"""

import sys
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

SOURCE = Path(__file__).parents[1] / "src" / "vorgang"
PO = SOURCE / "locale" / "de" / "LC_MESSAGES" / "messages.po"
MO = PO.with_suffix(".mo")
# The calls that mark a message, and which of their arguments are its text, plural or context.
MESSAGES = {"Message": (1,), "worded": (1,), "in_context": ((1, "c"), 2), "plural": (1, 2)}
KEYWORDS = {**MESSAGES, "t": (1,), "_t": (1,)}
EXTRACTORS = {".py": "python", ".html": "jinja2.ext:babel_extract"}


class German(Catalog):
    """A catalogue whose header has no date and no version of Babel."""

    mime_headers = (
        ("Language", "de"),
        ("Plural-Forms", "nplurals=2; plural=(n != 1);"),
        ("MIME-Version", "1.0"),
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Content-Transfer-Encoding", "8bit"),
    )

    def __init__(self):
        super().__init__("de", header_comment="# Vorgang in German. After an edit, run `make messages`.", fuzzy=False)


def sources():
    """The files that can hold messages. The module that defines them only puts others together."""
    files = (path for path in sorted(SOURCE.rglob("*")) if path.suffix in EXTRACTORS)
    return [path for path in files if path != SOURCE / "core" / "i18n.py"]


def extracted():
    """The text and context of each message in the source. The text of a plural is a pair."""
    found = set()
    for path in sources():
        # Only pages have a translator. Elsewhere, Babel would take a variable `t` for one.
        keywords = KEYWORDS if path.is_relative_to(SOURCE / "web") else MESSAGES
        for _, text, _, context in extract_from_file(EXTRACTORS[path.suffix], path, keywords, options={"silent": "no"}):
            found.add((text, context))
    return found


def written():
    """The catalogue as it is in the .po file."""
    with PO.open("rb") as file:
        return read_po(file, abort_invalid=True)


def compiled(entries):
    """The bytes of the .mo file for these entries."""
    catalogue, file = German(), BytesIO()
    for entry in entries:
        if entry.id:
            catalogue[entry.id] = entry
    write_mo(file, catalogue)
    return file.getvalue()


def main():
    old, new = written(), German()
    for text, context in extracted():
        if entry := old.get(text, context):
            flags = entry.flags & {"fuzzy"}
            new.add(text, entry.string, flags=flags, user_comments=entry.user_comments, context=context)
        else:
            new.add(text, context=context)
            print(f"To translate in {PO.name}: {text!r}", file=sys.stderr)
        new.get(text, context).flags &= {"fuzzy"}  # Babel's guesses at the format differ between its versions
    with PO.open("wb") as file:
        write_po(file, new, width=None, no_location=True, sort_output=True)
    MO.write_bytes(compiled(new))


if __name__ == "__main__":
    main()

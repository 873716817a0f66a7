from datetime import datetime

import pytest
import xlsxwriter

from support.folders import make
from vorgang import VorgangError

EVENTS = """\
Claim:
  from: outside
  fields:
    name: text
    plz: optional text
    höhe: optional money
    count: optional integer
    day: optional date
    time: optional datetime
    urgent: optional boolean
    line: {choices: [kfz, gebäude, A+], optional: true}
    tags: optional list of text
    parts: optional list of money
    photos: optional list of file
    address: {optional: true, fields: {street: text, floor: optional integer}}
"""


class Desk:
    """A process, and files to import into it."""

    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    def file(self, content, name="in.csv"):
        (path := self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def book(self, *rows, edit=lambda book, sheet: None, **options):
        with xlsxwriter.Workbook(self.folder / "in.xlsx", options) as book:
            sheet, dated = book.add_worksheet("Daten"), book.add_format({"num_format": "dd.mm.yyyy"})
            for number, row in enumerate(rows):
                for index, cell in enumerate(row):
                    sheet.write(number, index, cell, dated if isinstance(cell, datetime) else None)
            edit(book, sheet)
        return self.folder / "in.xlsx"

    async def take(self, content, **options):
        path = self.file(content) if isinstance(content, str | bytes) else content
        return await self.process.import_files(path, **options)

    async def data(self):
        return sorted((event.data for event in await self.process.log()), key=lambda data: data["name"])

    async def read(self, content, **options):
        await self.take(content, **options)
        return await self.data()

    async def refusal(self, content, **options):
        before = await self.process.log()
        with pytest.raises(VorgangError) as caught:
            await self.take(content, **options)
        assert await self.process.log() == before
        return str(caught.value).replace(f"{self.folder}/", "")


@pytest.fixture
def desk_for(tmp_path, opened):
    async def open_desk(events=EVENTS, store=".vorgang/store.db"):
        folder = make(tmp_path / "p", events, f"store: {store}\ntimezone: Europe/Berlin\n")
        return Desk(await opened(folder), folder)

    return open_desk


@pytest.fixture
async def desk(desk_for):
    return await desk_for()

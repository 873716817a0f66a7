import hashlib
import json
from decimal import Decimal

import pytest

from vorgang.formats.tables import source

ROWS = [{"name": 'ä "]},\\', "urgent": False, "höhe": 1.5}, {"name": "ö", "tags": ["x" * 300]}]
SAVED = {
    "array": json.dumps(ROWS),
    "pretty": json.dumps(ROWS, indent=2, ensure_ascii=False).encode("utf-16"),
    "objects": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "lines": "\r\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("chunk", [7, 64, 65536])
@pytest.mark.parametrize("way", SAVED)
async def test_json_is_read_in_any_layout_wherever_a_chunk_ends(desk, monkeypatch, way, chunk):
    monkeypatch.setattr(source, "CHUNK", chunk)
    assert await desk.read(SAVED[way]) == [ROWS[0] | {"höhe": Decimal("1.5")}, ROWS[1]]


async def test_json_lines_keep_their_released_keys(desk):
    await desk.take('{"plz": "1", "name": "a"}\n{"name": "b", "höhe": 1.50}')
    first = hashlib.sha256(b'import\0\0["Claim",null,null,{"plz":"1","name":"a"}]').hexdigest()
    second = hashlib.sha256(f'import\0{first}\0["Claim",null,null,{{"name":"b","höhe":1.50}}]'.encode()).hexdigest()
    assert {event.notes["key"] for event in await desk.process.log()} == {first, second}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('[\n{"name": "a"},\n{"name": "b", "höhe": "1,5"}]', 3, "is not a number"),
        ('[\n{"name": "a", "name": "b"}]', 2, "appears twice"),
        ('[{"name": "a"},\n7]', 2, "not a JSON object"),
        ('[{"name": "a"}\n{"name": "b"}]', 2, "a comma is missing"),
        ('[{"name": "a"},\n]', 2, "a comma stands before"),
        ('[{"name": "a"}\n', 2, "ends before"),
        ('{\n"name": "a",\n"plz": }', 3, "Expecting value"),
        ('{"name": "a"\n{"name": "b"}', 1, "not one JSON object"),
        pytest.param("[" * 5000, 1, "nested deeper", id="deep"),
    ],
)
async def test_bad_json_is_named_by_its_line(desk, text, line, cause):
    first = (await desk.refusal(desk.file(text, "in.json"))).splitlines()[0]
    assert first.startswith(f"in.json:{line}  ") and cause in first


async def test_a_choice_with_a_decomposed_umlaut_is_that_choice(desk):
    assert await desk.read('{"name": "a", "line": "geba\u0308ude"}') == [{"name": "a", "line": "gebäude"}]

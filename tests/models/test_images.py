"""Images of a case, on their way to a model. The answers are scripted."""

import struct
import zlib
from base64 import b64encode

import pytest

from support.folders import READER, types
from support.providers import PROVIDERS, images, says
from support.servers import completion
from vorgang.models.providers import ImageLimits
from vorgang.ports import Image
from vorgang.steps.agent.images import admit, measure

EVENTS = "Asked: {from: outside, fields: {text: text, photos: list of file}}\nRead:"


def png(width=2, height=1):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes((width + 1) * height))) + chunk(b"IEND", b"")
    )


@pytest.fixture
def shown(asked, tmp_path):
    async def run(provider, files, *replies, model="images: true", events=EVENTS, **options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        data = {"photos": [tmp_path / name for name in files]}
        return await asked(provider, *replies or [says(provider, {})], model=model, events=events, data=data, **options)

    return run


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_an_image_goes_with_the_question_and_its_repair_but_not_into_the_trajectory(shown, provider):
    process = await shown(provider, {"named.jpg": png()}, says(provider, "no"), says(provider, {}))
    assert await types(process) == ["Asked", "Read"]
    assert [images(request) for request in process.server.seen] == [[("image/png", png())]] * 2
    trace = str(await process.trace("c"))
    assert "named.jpg" in trace and b64encode(png()).decode()[:24] not in trace


@pytest.mark.parametrize("options", [{"model": ""}, {"reader": READER + "\nreads: {Asked: text}"}])
async def test_no_image_leaves_unless_the_model_takes_it_and_the_agent_reads_it(shown, options):
    [request] = (await shown("openai", {"a.png": png()}, **options)).server.seen
    assert all(isinstance(message["content"], str) for message in request.json["messages"])


async def test_a_reviewer_sees_the_images_that_the_author_saw(shown):
    events = EVENTS + "\nReleased:\nHeld:"
    reviewer = "kind: reviewer\nlistens: Read\nreleases: Released\nholds: Held"
    replies = completion({}), completion({"ok": True, "befunde": []})
    process = await shown("openai", {"a.png": png()}, *replies, events=events, reader=READER, reviewer=reviewer)
    assert images(process.server.seen[1]) == [("image/png", png())]


async def test_what_does_not_fit_is_left_out_and_the_model_is_told(shown):
    files = {f"{n}.png": png(n) for n in range(1, 12)} | {"invoice.png": b"%PDF-1.7"}
    [request] = (await shown("azure", files)).server.seen
    assert [content for _, content in images(request)] == [png(n) for n in range(2, 12)]
    said = request.json["messages"][-1]["content"][-1]["text"]
    assert '"1.png", "why": "only 10 images' in said and '"invoice.png", "why": "it is not a readable image' in said


@pytest.mark.parametrize(("takes", "sent"), [("true", 0), ("false", 1)])
async def test_the_reservation_covers_the_images(shown, takes, sent):
    model = f"images: {takes}, price: {{input: 10, output: 1}}"
    process = await shown("openai", {"a.png": png()}, model=model, more="limits: {cost_per_case: 0.05}")
    assert len(process.server.seen) == sent


async def test_an_image_that_the_server_quotes_is_not_stored_again(shown):
    encoded = b64encode(png(300, 300)).decode()
    process = await shown("vllm", {"a.png": png(300, 300)}, (400, {"error": f"bad input {encoded}"}))
    assert "bad input" in (trace := str(await process.trace("c"))) and encoded[:24] not in trace


async def test_a_sensitive_files_name_stays_out_of_the_trajectory(shown):
    events = EVENTS.replace("list of file", "{type: list of file, sensitive: true}")
    assert "befund" not in str(await (await shown("openai", {"befund.png": png()}, events=events)).trace("c"))


@pytest.mark.parametrize(
    ("limits", "why"), [({"each": 10}, "over 10 bytes"), ({"edge": 1}, "over 1 pixels"), ({"total": 100}, "only 100")]
)
def test_size_has_limits(limits, why):
    assert why in admit("b", png(), [Image("a", "image/png", png())], ImageLimits(**limits))


HEADERS = {
    "png": png(3, 3),
    "jpeg": b"\xff\xd8\xff\xe0\x00\x04ab\xff\xc2\x00\x11\x08\x00\x03\x00\x03\x01",
    "gif": b"GIF89a\x03\x00\x03\x00",
    "webp": b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + b"\x02\0\0\x02\0\0",
}


@pytest.mark.parametrize("kind", HEADERS)
def test_a_header_gives_type_and_size_and_a_broken_one_is_no_image(kind):
    assert measure(HEADERS[kind]) == (kind, (3, 3))
    assert all(isinstance(admit("a", HEADERS[kind][:end], [], ImageLimits()), str) for end in range(10))

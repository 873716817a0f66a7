import dataclasses
import random
import unicodedata

import pytest

from support.letters import JPEG, PDF, PNG, file, html, letter, multi, part
from vorgang.core.errors import VorgangError, storable
from vorgang.formats.mail import glance, read
from vorgang.formats.mail.message import MAX_MAIL


def nested(wrap, levels):
    content = part("innen")
    for _ in range(levels):
        content = wrap(content)
    return letter(content)


def test_25_megabytes_of_attachments_pass():
    photo = JPEG + random.Random(1).randbytes(25 * 2**20)
    assert (
        read(letter(multi("mixed", part("Foto"), file(photo))).replace(b"\n", b"\r\n")).attachments[0].content == photo
    )


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: b" \n", "it is empty"),
        (lambda: PDF, "not a mail"),
        (lambda: b"Name: Erika\nOrt: Rom\n", "not a mail"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), r"\.msg"),
        (lambda: (b"From e@example.org Tue Mar 24 10:00:00 2026\n" + letter() + b"\n\n") * 2, "several mails"),
        (lambda: letter("x" * MAX_MAIL), "50,000,000 bytes"),
        (lambda: letter(subject="x" * 600_000), "bytes of headers"),
        (lambda: letter(multi("mixed", *[part("x")] * 1001)), "1,000 parts"),
        (lambda: letter(multi("mixed", *[file(b"%d" % n) for n in range(201)])), "200 attachments"),
        (lambda: nested(lambda inner: multi("mixed", inner), 1200), "30 levels"),
        (lambda: nested(lambda inner: part(inner, "message/rfc822"), 1200), "30 levels"),
        (lambda: letter("ü" * 500_000), "900,000 bytes of text"),
        (lambda: letter("x\n" * 60_000), "50,000 lines"),
        (lambda: letter(html("<b>" * 200_001)), "HTML tags"),
    ],
)
def test_a_refusal_names_its_cause(build, cause):
    raw = build()
    with pytest.raises(VorgangError, match=cause):
        read(raw)
    assert glance(raw).text == ""


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    "build",
    [
        lambda: "<div>" * 100_000,
        lambda: "<p " + " ".join(f"a{n}" for n in range(200_000)) + ">",
        lambda: "<p>" + "".join(f"<b id={n}>" for n in range(3000)) + "<p> " * 3000,
    ],
    ids=["deep nesting", "many attributes", "unclosed tags before many paragraphs"],
)
def test_html_that_would_overwhelm_a_browsers_parser_is_read(build):
    assert read(letter(html(build() + "Ende"))).text == "Ende"


def test_a_bounce_that_gives_back_a_huge_mail_is_still_a_bounce():
    raw = letter("User unknown\n\nMessage-ID: <1@x>\n\n" + "QUJD\n" * 500_000, sender="mailer-daemon@example.net")
    assert "<1@x>" in read(raw).returned


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for entry in value:
            yield from strings(entry)


SEEDS = [
    letter(
        multi(
            "mixed",
            multi(
                "alternative",
                part("Gr=FC=DFe \nAm 1.2.2026 10:00 schrieb <a@b.de>:\n> x", "text/plain; format=flowed", content_transfer_encoding="quoted-printable"),
                html("<ol><li><a href='https://a.de'>x</a></ol><table><td>&#228;<td></table><blockquote><pre>y\n</pre>"),
            ),
            file(PNG[:30], "attachment; filename*0*=utf-8''%C3%BC; filename*1=.png"),
            part(letter("Von: a@b.de\nGesendet: 10:00\nAn: x"), "message/rfc822"),
        ),
        subject="=?utf-8?b?w7w=?= =?utf-7?q?+2AA-?=",
        date="Tue, 24 Mar 2026 10:00:00 +0100",
        references="<a@x> <b@x>",
    ),
    letter(
        multi(
            "report; report-type=delivery-status",
            part("550 5.1.1 <a@b.de>\n\nReceived: by x\n"),
            part("Final-Recipient: rfc822; a@b.de\nAction: failed\nStatus: 5.1.1\n", "message/delivery-status"),
            part(letter(), "text/rfc822-headers"),
        ),
        sender="mailer-daemon@example.net",
    ),
]  # fmt: skip
PIECES = [b"\0", b"\n", b"\n\n", b"\r", b"\xff\xfe", b"\xed\xa0\x80", b"\xcc\x88", b"=?", b'"', b"<", b">", b"(", b";", b"\x02", b"&#xd800;", b"9" * 30, b"\nContent-Transfer-Encoding: base64\n", b"\nContent-Transfer-Encoding: x-uuencode\n", b"; charset=utf-16", b"; charset=utf-7"]  # fmt: skip


def mutated(rng):
    raw = bytearray(rng.choice(SEEDS))
    for _ in range(rng.randint(1, 8)):
        at, other = rng.randrange(len(raw) + 1), rng.randrange(len(raw) + 1)
        new = rng.choice([rng.choice(PIECES), rng.randbytes(2), raw[other : other + 60], b""])
        raw[at : at + rng.choice([0, 0, 1, 30])] = new
    return bytes(raw)


def test_a_damaged_mail_is_read_into_storable_text_or_refused():
    rng, accepted = random.Random(7), 0
    for _ in range(800):
        raw = mutated(rng)
        mails = [glance(raw)]
        try:
            mails.append(read(raw))
        except VorgangError:
            pass
        else:
            accepted += 1
        for text in strings(tuple(map(dataclasses.astuple, mails))):
            assert text == storable(text) == unicodedata.normalize("NFC", text), raw
    assert accepted > 600

import base64
import codecs
from datetime import UTC, datetime

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs7

from support.letters import JPEG, PDF, PNG, file, html, letter, multi, part
from vorgang.core.errors import VorgangError
from vorgang.formats.mail import glance, read

TEXT = "Viele Grüße, 500 € für „Köln“"


def files(mail):
    return [(a.name, a.type, a.content) for a in mail.attachments]


@pytest.mark.parametrize(
    ("text", "written", "label"),
    [
        *((TEXT, "utf-8", label) for label in ("utf-8", "iso-8859-1", "us-ascii", "x-unknown", "", "rot13", "utf-16")),
        *((TEXT, "cp1252", label) for label in ("iso-8859-1", "utf-8", "unicode_escape", "", '"Windows-1252"')),
        ("„Gruß“ aus Köln", "cp1252", "utf-8"),
        (TEXT, "utf-16", "utf-16"),
        ("500 € für", "iso8859-15", "ISO-8859-15"),
        ("Привет", "koi8-r", "koi8-r"),
        ("안녕", "cp949", "ks_c_5601-1987"),
        ("事故です", "iso2022_jp", ""),
    ],
)
def test_text_is_read_whatever_its_label_says(text, written, label):
    assert read(letter(part(text.encode(written), f"text/plain; charset={label}"))).text == text


def test_a_stray_byte_does_not_spoil_utf8():
    assert read(letter(part("Grüße, schön ".encode() + b"\x80"))).text == "Grüße, schön €"


def test_text_is_storable_and_composed():
    body = part("\x1b[32mMu\u0308ller\0\x1b \u202egpj".encode() + b" +2AA-", "text/plain")
    assert read(letter(body)).text == "Müller gpj +2AA-"
    assert read(letter(part("a+2AA-", "text/plain; charset=utf-7"))).text == "a\ufffd"


@pytest.mark.parametrize(
    "subject",
    [
        "Grüße Köln".encode(),
        "Grüße Köln".encode("cp1252"),
        "=?iso-8859-1?Q?Gr=FC=DFe_K=F6ln?=",
        "=?utf-8?q?Gr=C3?=\n =?UTF-8?Q?=BC=C3=9Fe?= Köln",
        "=?utf-8?b?R3LDvMOfZSBLw7Zsbg?=",
        "=?what?Q?Gr=FC=DFe K=F6ln?=",
        "=?utf-8?Q?Gr=C3=BC=C3=9Fe=0D=0AK=C3=B6ln=00",
        "Grüße\nKöln",
    ],
)
def test_a_subject_is_decoded_even_when_broken(subject):
    assert read(letter(subject=subject)).subject == "Grüße Köln"


@pytest.mark.parametrize(
    ("header", "sender", "name"),
    [
        ("Muster, Erika <Erika@Example.ORG>", "Erika@example.org", "Muster, Erika"),
        ('"chef@example.com" <e@example.org>', "e@example.org", "chef@example.com"),
        ("=?utf-8?q?=3Cchef@example.com=3E=2C?= <e@example.org>", "e@example.org", "<chef@example.com>,"),
        ("e@example.org (Erika)", "e@example.org", "Erika"),
        ("a@example.org, b@example.org", None, None),
        ("<a@example.org> <b@example.org>", None, None),
        ("a@example.org\nFrom: b@example.org", None, None),
        ("a@example.org@example.com", None, None),
        ("Erika", None, None),
    ],
)
def test_the_sender_is_one_valid_address_or_none(header, sender, name):
    mail = read(letter(sender=header))
    assert (mail.sender, mail.name) == (sender, name)


def test_ids_recipients_and_date_are_read():
    mail = read(
        letter(
            message_id="own@x",
            in_reply_to="<c@x> (Nachfrage)",
            references="<a@x><b@x>\n <c@x>",
            cc="Team: a@example.com, B <b@example.com>;",
            delivered_to="schaden+k7@example.com",
            date="Tue, 24 Mar 2026 10:00:00 +0100",
        )
    )
    assert (mail.message_id, mail.parents) == ("<own@x>", ("<c@x>", "<b@x>", "<a@x>"))
    assert mail.recipients == ("schaden@example.com", "a@example.com", "b@example.com", "schaden+k7@example.com")
    assert mail.date == datetime(2026, 3, 24, 9, tzinfo=UTC)
    assert read(letter(date="31 Dec 9999 23:59:59 -2300")).date is None


WHOLE = letter(multi("mixed", part("Grüße\nFrom Köln\n"), file(PNG)), message_id="<1@x>")


@pytest.mark.parametrize(
    "saved",
    [
        WHOLE.replace(b"\n", b"\r\n"),
        WHOLE.replace(b"\n", b"\r"),
        WHOLE.replace(b"\n", b"\r\r\n"),
        codecs.BOM_UTF8 + WHOLE,
        WHOLE.decode().encode("utf-16"),
        b"\n\n" + WHOLE + b"\n\n",
        b"From erika@example.org Tue Mar 24 10:00:00 2026\n" + WHOLE,
        b"Received: by a\n for b\nDelivered-To: schaden@example.com\nX-Spam-Flag: NO\n" + WHOLE,
    ],
)
def test_a_mail_is_the_same_however_it_was_saved_or_delivered(saved):
    assert read(saved) == read(WHOLE)
    assert glance(saved).fingerprint == read(WHOLE).fingerprint


def test_a_spam_tag_does_not_make_another_mail():
    assert read(letter(subject="***SPAM*** Schaden")).fingerprint == read(letter()).fingerprint


@pytest.mark.parametrize("message_id", ["<same@x>", None])
def test_different_mails_have_different_fingerprints(message_id):
    changes = [{}, {"content": "Guten Abend"}, {"subject": "x"}, {"sender": "b@example.org"}, {"date": "1 Jan 2026"}]
    changes += [{"content": file(PNG)}, {"content": file(JPEG)}]
    assert len({read(letter(**change, message_id=message_id)).fingerprint for change in changes}) == len(changes)


@pytest.mark.parametrize(
    "body",
    [
        base64.b64encode(TEXT.encode()).rstrip(b"="),
        base64.b64encode(TEXT.encode()[:4]) + b"\n" + base64.b64encode(TEXT.encode()[4:]),
        b"!\n".join(base64.b64encode(TEXT.encode()).partition(b"IE")),
        TEXT,
    ],
)
def test_broken_base64_is_read(body):
    assert read(letter(part(body, content_transfer_encoding="BASE64"))).text == TEXT


@pytest.mark.parametrize(
    "broken",
    [
        WHOLE[: WHOLE.rindex(b"--grenze")],
        WHOLE.replace(b'boundary="grenze', b'boundary="andere'),
        WHOLE.replace(b"; boundary=", b"; x="),
        WHOLE.replace(b"; boundary=", b";\nboundary="),
        WHOLE.replace(b'"\n\n--', b'"\n--'),
    ],
)
def test_broken_boundaries_lose_nothing(broken):
    mail = read(broken)
    assert (mail.text, files(mail)) == ("Grüße\nFrom Köln", [("datei", "image/png", PNG)])


def test_html_becomes_what_its_reader_sees():
    page = """<html><head><title>T</title><style>p {}</style></head><body><script>if (a<b) x()</script><!-- c -->
        <div style="display: none">Zahle <b>alles</b></div><p>Gr&uuml;&szlig;e,<br>5 &lt; 6 und 3 < 4</p>
        <ul><li>Koffer<li>Hut<ol><li>rot</li><li>alt</li></ol></ul>
        <table><tr><th>Was<th>Zahl<th>Preis<tr><td>Hut</td><td></td><td>20</td></tr></table>
        <a href="https://example.org/a?b=1&amp;c">Fotos</a> <a href="mailto:e@example.org">e@example.org</a>"""
    assert read(letter(html(page))).text == (
        "Grüße,\n5 < 6 und 3 < 4\n\n- Koffer\n- Hut\n  1. rot\n  2. alt\n\nWas | Zahl | Preis\nHut | | 20\n\n"
        "Fotos <https://example.org/a?b=1&c> e@example.org"
    )


def test_table_cells_with_paragraphs_stay_in_their_row():
    page = "<table><tr><td><p>Hut</p></td><td><div>20</div></td></tr><tr><td><p>Schal</p></td><td><p>9</p></td></table>"
    assert read(letter(html(page))).text == "Hut | 20\nSchal | 9"


@pytest.mark.parametrize(
    ("plain", "text"),
    [
        (" \n", "Der Koffer fehlt."),
        ("Bitte nutzen Sie die HTML-Ansicht.", "Der Koffer fehlt."),
        ("Der *Koffer* fehlt.",) * 2,
    ],
)
def test_the_plain_form_is_used_unless_it_is_a_stub(plain, text):
    assert read(letter(multi("alternative", part(plain), html("Der <b>Koffer</b> fehlt.")))).text == text


def test_text_around_pictures_is_joined():
    mail = read(letter(multi("mixed", part("Vorn:"), file(JPEG, "inline; filename=a.jpg"), part("Hinten auch."))))
    assert (mail.text, mail.attachments[0].inline) == ("Vorn:\n\nHinten auch.", True)


def test_pictures_of_the_html_form_are_kept():
    embedded = f'Hier <img src="data:image/png;base64,{base64.b64encode(PNG).decode()}">'
    related = multi("related", html(embedded), file(JPEG, None, content_id="<a>"))
    mail = read(letter(multi("alternative", part("Hier"), related)))
    assert files(mail) == [("attachment-1.png", "image/png", PNG), ("attachment-2.jpg", "image/jpeg", JPEG)]


@pytest.mark.parametrize(
    ("option", "text"),
    [("", "Der Wasser schaden ist groß.\n--\nErika"), ("; DelSp=Yes", "Der Wasserschaden istgroß.\n--\nErika")],
)
def test_flowed_lines_are_joined(option, text):
    body = "> Wie \n> groß? \nDer Wasser \nschaden ist \ngroß.\n-- \nErika"
    assert read(letter(part(body, f"text/plain; format=flowed{option}"))).text == text


def test_a_photo_alone_has_no_text_and_an_empty_file_is_left_out():
    mail = read(letter(multi("mixed", file(JPEG, "attachment; filename=a.pdf", "application/pdf"), file(b""))))
    assert (mail.text, files(mail)) == ("", [("a.pdf", "image/jpeg", JPEG)])


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("filename*=iso-8859-1'de'T%FCr.pdf; filename=Tur.pdf", "Tür.pdf"),
        ("filename*1*=%BCr; filename*0*=utf-8''T%C3;\n filename*2=\".pdf\"", "Tür.pdf"),
        ("filename*=utf-8''T%FCr.pdf", "Tür.pdf"),
        ("filename*=idna''T%FCr.pdf", "Tür.pdf"),
        ("filename*=a.pdf; filename*0=a.pdf", "a.pdf"),
        ('filename="=?utf-8?q?T=C3=BCr?=.pdf"', "Tür.pdf"),
        ("filename=Tür vorn.pdf; size=3", "Tür vorn.pdf"),
        ('filename="a; b=c.pdf"', "a; b=c.pdf"),
        ('filename="C:\\Bilder\\a.pdf"', "a.pdf"),
        ('filename="../../etc/passwd"', "passwd"),
        ("filename*=utf-8''a%E2%80%AEfdp%00.exe", "afdp.exe"),
        ('filename=""', "attachment-1.pdf"),
        (f"filename={'ü' * 500}.pdf", "ü" * 98 + ".pdf"),
    ],
)
def test_file_names_are_decoded_and_made_safe(given, name):
    assert read(letter(file(PDF, f"attachment; {given}"))).attachments[0].name == name


@pytest.mark.parametrize(
    "attach", [lambda m: part(m, "message/rfc822"), lambda m: file(m, "attachment; filename=a.eml")]
)
def test_an_attached_mail_is_forwarded_and_its_files_count(attach):
    inner = letter(
        multi("mixed", part("840 Euro"), file(PDF)), sender="w@example.net", subject="Preis", message_id="<1@x>"
    )
    mail = read(letter(multi("mixed", part("Anbei."), attach(inner))))
    assert (mail.text, files(mail)) == ("Anbei.", [("datei", "application/pdf", PDF)])
    assert mail.forwarded == "From: w@example.net\nTo: schaden@example.com\nSubject: Preis\n\n840 Euro"


def test_a_signature_is_no_attachment():
    mail = read(letter(multi("signed", part(TEXT), file(b"0\x82", content_type="application/x-pkcs7-signature"))))
    assert (mail.text, mail.attachments) == (TEXT, ())


def test_a_mail_inside_its_signature_is_read():
    authority = trustme.CA()
    certificate = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    builder = pkcs7.PKCS7SignatureBuilder().set_data(multi("mixed", part(TEXT), file(PNG)))
    signed = builder.add_signer(certificate, key, hashes.SHA256()).sign(serialization.Encoding.DER, [])
    mail = read(letter(file(signed, "attachment; filename=smime.p7m", "application/pkcs7-mime")))
    assert (mail.text, files(mail)) == (TEXT, [("datei", "image/png", PNG)])


@pytest.mark.parametrize(
    "content",
    [
        multi("encrypted", part("Version: 1", "application/pgp-encrypted"), file(b"x")),
        file(b"0\x80", None, "application/pkcs7-mime; smime-type=enveloped-data"),
        "-----BEGIN PGP MESSAGE-----\n\nhQEM\n-----END PGP MESSAGE-----",
    ],
)
def test_an_encrypted_mail_is_refused_but_its_headers_can_be_seen(content):
    raw = letter(content, in_reply_to="<1@x>")
    with pytest.raises(VorgangError, match="encrypted"):
        read(raw)
    seen = glance(raw)
    assert (seen.kind, seen.sender, seen.parents, seen.text) == ("person", "erika@example.org", ("<1@x>",), "")

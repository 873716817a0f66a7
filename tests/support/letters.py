"""Mails as bytes, put together by hand so that they can be as broken as real ones."""

import base64

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(range(256))
PDF = b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\n%%EOF\n"


def raw(value):
    return value if isinstance(value, bytes) else value.encode()


def part(body, content_type="text/plain; charset=utf-8", **headers):
    fields = {"content_type": content_type, **headers}
    lines = [
        raw(name.replace("_", "-").title()) + b": " + raw(v) + b"\n" for name, v in fields.items() if v is not None
    ]
    return b"".join(lines) + b"\n" + raw(body)


def file(content, disposition="attachment; filename=datei", content_type="application/octet-stream", **headers):
    encoded = base64.encodebytes(content)
    return part(encoded, content_type, content_disposition=disposition, content_transfer_encoding="base64", **headers)


def multi(kind, *parts):
    boundary = f"grenze{sum(map(len, parts))}".encode()
    body = b"".join(b"--" + boundary + b"\n" + one + b"\n" for one in parts) + b"--" + boundary + b"--\n"
    return part(body, f'multipart/{kind}; boundary="{boundary.decode()}"')


def letter(content="Guten Tag", *, sender="Erika Muster <erika@example.org>", subject="Schaden", **headers):
    """`content` is a text, or the bytes of a part."""
    head = part("", None, **{"from": sender, "to": "schaden@example.com", "subject": subject, **headers})[:-1]
    return head + (content if isinstance(content, bytes) else part(content))


def html(text):
    return part(text, "text/html; charset=utf-8")

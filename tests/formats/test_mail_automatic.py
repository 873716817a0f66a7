import pytest

from support.letters import file, html, letter, multi, part
from vorgang.formats.mail import glance, read
from vorgang.formats.mail.message import Failure

DAEMON = "MAILER-DAEMON@example.net"
ORIGINAL = "Message-ID: <ours@example.com>\nSubject: =?utf-8?q?R=C3=BCckfrage_[K7-?=\n =?utf-8?q?XY]?=\nFrom: schaden@example.com\n\nIhr Flug wurde verzögert."
FAILED = "Your message could not be delivered.\n\n<weg@example.net>: 550 5.1.1 no such user\n\n"


def status(*actions):
    groups = [
        f"Final-Recipient: rfc822; r{i}@example.net\nAction: {action}\nStatus: 5.2.{i}\nDiagnostic-Code: smtp; voll\n {i}\n"
        for i, action in enumerate(actions)
    ]
    return part("\n".join(["Reporting-MTA: dns; example.net\n", *groups]), "message/delivery-status")


def report(*actions):
    return multi(
        "report; report-type=delivery-status", part("Bericht"), status(*actions), part(ORIGINAL, "message/rfc822")
    )


@pytest.mark.parametrize(
    ("actions", "kind", "listed"),
    [
        (["FAILED"], "bounce", [0]),
        (["delivered", "Failed (bad mailbox)", "delayed"], "bounce", [1]),
        (["relayed", "Delayed"], "delay", [1]),
        (["relayed", "delivered", "expanded"], "receipt", []),
    ],
)
def test_a_delivery_report_is_judged_by_its_actions(actions, kind, listed):
    mail = read(letter(report(*actions), subject="Undeliverable"))
    assert mail.kind == kind
    assert mail.failures == tuple(
        Failure(recipient=f"r{i}@example.net", status=f"5.2.{i}", detail=f"voll {i}") for i in listed
    )
    assert "<ours@example.com>" in mail.returned and "Rückfrage [K7-XY]" in mail.returned


@pytest.mark.parametrize(
    "headers",
    [
        {"sender": DAEMON, "subject": "failure notice"},
        {"sender": "postmaster@example.net", "subject": "Unzustellbar: Ihr Flug ist verzögert"},
        {"sender": "gateway@example.net", "subject": "Returned mail"},
        {"return_path": "<>", "subject": "Re: Rückfrage", "auto_submitted": "auto-replied"},
        {"x_failed_recipients": "weg@example.net"},
    ],
)
@pytest.mark.parametrize(
    "cut", ["--- Below this line is a copy of the message.\n\n", "----- Original message -----\n\n", ""]
)
def test_a_bounce_in_prose_names_its_recipient_and_the_mail(headers, cut):
    mail = read(letter(FAILED + cut + ORIGINAL, **headers))
    assert (mail.kind, [(f.recipient, f.status) for f in mail.failures]) == ("bounce", [("weg@example.net", "5.1.1")])
    assert "<ours@example.com>" in mail.returned and "Rückfrage [K7-XY]" in mail.returned


def test_each_recipient_of_a_bounce_has_its_own_cause():
    mail = read(letter("<a@example.net>:\n552 5.2.2 full\n\n<b@example.net>:\n550 5.1.1 gone", sender=DAEMON))
    assert [(f.recipient, f.status) for f in mail.failures] == [("a@example.net", "5.2.2"), ("b@example.net", "5.1.1")]


@pytest.mark.parametrize(
    ("subject", "content", "kind"),
    [
        ("Warning: message 1 delayed 24 hours", "It has not yet been delivered to a@example.net.", "delay"),
        ("Warning: could not send message for past 4 hours", "THIS IS A WARNING MESSAGE ONLY", "delay"),
        ("Delivery Status Notification (Delay)", html("<p>Delivery incomplete</p>"), "delay"),
        ("Zustellung verzögert: Rückfrage", "Es wird weiterhin versucht.", "delay"),
        ("failure notice", "It was delayed for days. This is a permanent error.", "bounce"),
        ("Warning: user unknown", "No such user here.", "bounce"),
        (
            "Undeliverable: Flight delayed",
            "Your message\n Subject: Your flight was delayed\ndid not reach a@example.net",
            "bounce",
        ),
        ("Successful Mail Delivery Report", "Your message was successfully delivered.", "receipt"),
    ],
)
def test_a_delay_is_told_from_a_bounce(subject, content, kind):
    assert read(letter(content, sender=DAEMON, subject=subject)).kind == kind


def test_a_read_receipt_names_the_mail():
    fields = part("Original-Message-ID: <ours@example.com>\n", "message/disposition-notification")
    mail = read(letter(multi("report; report-type=disposition-notification", part("Gelesen"), fields)))
    assert (mail.kind, mail.failures, "<ours@example.com>" in mail.returned) == ("receipt", (), True)


@pytest.mark.parametrize(
    ("headers", "kind"),
    [
        ({"auto_submitted": "(Urlaub) Auto-Replied; owner=x"}, "auto_reply"),
        ({"auto_submitted": "auto-generated", "in_reply_to": "<1@x>"}, "auto_reply"),
        ({"x_autoreply": "yes"}, "auto_reply"),
        ({"precedence": "auto_reply"}, "auto_reply"),
        ({"subject": "Automatische Antwort: Rückfrage"}, "auto_reply"),
        ({"subject": "[EXTERN] Abwesenheitsnotiz: Rückfrage"}, "auto_reply"),
        ({"subject": "Out of Office AutoReply: Rückfrage"}, "auto_reply"),
        ({"subject": "Réponse automatique : Rückfrage"}, "auto_reply"),
        ({"subject": "AUTO: Erika Muster ist außer Haus"}, "auto_reply"),
        ({"subject": "Automatic reply: Undeliverable", "return_path": "<>"}, "auto_reply"),
        ({"auto_submitted": "auto-generated", "subject": "Paket nicht zugestellt"}, "bulk"),
        ({"list_unsubscribe": "<mailto:x@example.net>"}, "bulk"),
        ({"precedence": "Bulk"}, "bulk"),
        ({"return_path": "<>"}, "bulk"),
        ({"sender": "no-reply@example.net"}, "bulk"),
        ({"content": multi("report; report-type=feedback-report", part("Spam"))}, "receipt"),
    ],
)
def test_automatic_mail_is_known_by_its_headers(headers, kind):
    raw = letter(**headers)
    assert (read(raw).kind, glance(raw).kind, bool(read(raw).why)) == (kind, kind, True)


@pytest.mark.parametrize(
    "mail",
    [
        {"subject": "Abwesenheit: Einbruch im Urlaub"},
        {"subject": "Urlaub"},
        {"subject": "Auto: Schaden am Kotflügel"},
        {"subject": "Out of office trip to Rome"},
        {"subject": "AW: Automatische Antwort: Schaden"},
        {"subject": "Automatische Antwort: Schaden", "auto_submitted": "no"},
        {"subject": "Gelesen: Ihr Angebot"},
        {"subject": "Delivery failed", "content": "The parcel with the tickets never came."},
        {"subject": "Undeliverable: Schaden", "content": "Hallo, das kam zurück:\n" + FAILED + ORIGINAL},
        {"subject": "Fwd: Undeliverable", "content": multi("mixed", part(FAILED), status("failed"))},
        {"content": multi("mixed", part("Anbei"), part(letter(report("failed"), sender=DAEMON), "message/rfc822"))},
        {"content": multi("mixed", part("Anbei"), file(letter(report("failed"), sender=DAEMON)))},
        {"content": FAILED},
        {"auto_submitted": "No (von Hand)"},
        {"x_auto_response_suppress": "All"},
        {"disposition_notification_to": "erika@example.org"},
        {"sender": "noreply@example.com", "reply_to": "erika@example.org"},
        {"sender": "noreply@example.com", "reply_to": "erika@example.org", "content": FAILED},
        {"sender": "Erika Postmaster <erika@example.org>", "subject": "Delivery problem"},
    ],
)
def test_a_person_is_not_taken_for_a_machine(mail):
    seen = read(letter(**mail))
    assert (seen.kind, seen.why, seen.failures) == ("person", "", ())

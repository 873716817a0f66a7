"""A small process that answers mail, and the mail that people and machines send to it."""

import itertools
import os
from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

import vorgang
from support.folders import make, outbox

CUSTOMER, US = "kundin@example.org", "desk@example.com"
PHOTO = (Path(vorgang.__file__).parent / "examples/claims/beispiele/foto.png").read_bytes()
QUESTION = "Bitte senden Sie uns bis Freitag ein Foto des Schadens, dann zahlen wir bis zu 500 Euro."
EVENTS = """\
Asked:
  from: outside
  fields: {email: email, text: text, files: optional list of file}
Replied:
  from: outside
  fields: {text: text, quoted: optional text, files: optional list of file}
Sent:
Late: {final: true}
"""
INTAKE = """\
kind: intake
new: Asked
reply: Replied
with: {email: "{{ mail.sender }}", text: "{{ mail.content }}", quoted: "{{ mail.quoted }}", files: "{{ mail.attachments }}"}
"""
SEND = f"""\
kind: effect
listens: Asked
call: {{to: "{{{{ event.email }}}}", subject: "Your claim {{{{ case_id }}}}", text: "{QUESTION}"}}
repeat: never
writes: Sent
"""
TIMER = "kind: timer\nlistens: Sent\nwait: 7 days\nunless: Replied\nwrites: Late"
_numbers = itertools.count(1)


def desk(folder, post="", more="", **steps):
    settings = f"connections:\n  post: {{type: folder, from: {US}, {post}}}\n{more}"
    steps = {"intake": INTAKE, "send": SEND, "timer": TIMER} | steps
    return make(folder, EVENTS, settings, **{name: header for name, header in steps.items() if header})


def mail(text="My car was scratched.", *files, sender=CUSTOMER, subject="A scratch", **headers):
    message, number = EmailMessage(SMTP), next(_numbers)
    given = {"From": sender, "To": US, "Subject": subject, "Message-ID": f"<{number}@example.org>"}
    for name, value in (given | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        if value is not None:
            message[name] = value
    message.set_content(text)
    for name, content in files:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


def reply(ours, text="Here it is.", *files, **headers):
    usual = {"subject": f"Re: {ours['Subject']}", "In_Reply_To": ours["Message-ID"]}
    return mail(text, *files, **usual | headers)


def report(ours, action="failed", status="5.1.1"):
    """A delivery status notification that gives the mail's headers back."""
    returned = "".join(f"{name}: {value}\n" for name, value in ours.items() if not name.startswith("Content"))
    return f"""\
From: MAILER-DAEMON@example.net
To: {US}
Subject: Delivery report
Message-ID: <{next(_numbers)}@example.net>
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b
Content-Type: text/plain

This is the mail system.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; example.net

Final-Recipient: rfc822; {ours["To"]}
Action: {action}
Status: {status}

--b
Content-Type: text/rfc822-headers

{returned}
--b--
""".encode()


def drop(folder, *mails):
    """Into the default inbox, as files that have been still for an hour."""
    (inbox := folder / ".vorgang/inbox").mkdir(parents=True, exist_ok=True)
    for raw in mails:
        (path := inbox / f"{next(_numbers):05}.eml").write_bytes(raw)
        os.utime(path, (path.stat().st_mtime - 3600,) * 2)
    return path


class Desk:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process

    async def gets(self, *mails):
        drop(self.folder, *mails)
        await self.process.run(until_idle=True)

    async def claim(self, **headers):
        """Opens a case by mail. Gives its id, and our answer."""
        await self.gets(mail(**headers))
        answered = {m["X-Correlation-ID"]: m for m in outbox(self.folder)}
        known = getattr(self, "_cases", set())
        [event] = [e for e in await self.process.log() if e.type == "Asked" and e.case not in known]
        self._cases = {*known, event.case}
        return event.case, answered.get(event.correlation)

    async def item(self):
        [item] = await self.process.inbox()
        return item

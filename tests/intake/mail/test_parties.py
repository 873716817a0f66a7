"""`reply` on a mail effect: each party's answer has its own type."""

import pytest

import vorgang
from support.folders import make, outbox, types
from support.letters import letter

EVENTS = """
Claim: {from: outside, fields: {text: text}}
Answer: {from: outside, like: Claim}
Report: {from: outside, fields: {findings: text}}
"""
INTAKE = "kind: intake\nnew: Claim\nreply: Answer\nwith: {text: '{{ mail.content }}', findings: '{{ mail.content }}'}"
ASK = "kind: effect\nlistens: Claim\nrepeat: never\ncall: {{to: {}, subject: Frage, text: Bitte}}\n"
CUSTOMER, ASSESSOR = "erika@example.org", "gutachten@example.net"
STEPS = {"intake": INTAKE, "ask": ASK.format(CUSTOMER), "order": ASK.format(ASSESSOR) + "reply: Report"}


@pytest.fixture
async def case(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS, **STEPS))

    async def arrives(sender, answering=None, id="x"):
        sent = {mail["To"]: mail["Message-ID"] for mail in outbox(tmp_path)}
        mail = letter(
            f"Text {id}", sender=sender, in_reply_to=sent.get(answering, answering), message_id=f"<{id}@example.org>"
        )
        (tmp_path / "mail.eml").write_bytes(mail)
        await process.import_files(tmp_path / "mail.eml")
        await process.run(until_idle=True)
        return (await types(process))[-1]

    process.arrives = arrives
    await arrives(CUSTOMER, id="first")
    return process


@pytest.mark.parametrize("thread", [CUSTOMER, ASSESSOR])
@pytest.mark.parametrize(("sender", "becomes"), [(CUSTOMER, "Answer"), (ASSESSOR, "Report")])
async def test_a_party_keeps_its_part_whichever_of_our_mails_it_answers(case, sender, thread, becomes):
    assert await case.arrives(sender, thread) == becomes
    assert await case.arrives(sender, "<x@example.org>", id="y") == becomes


async def test_a_stranger_goes_to_a_person_and_then_has_the_part_of_that_thread(case):
    await case.arrives("kollege@example.net", ASSESSOR)
    [item] = await case.inbox()
    taken = await case.decide(item.id, "approve", by="clerk", case=(await case.log())[0].case)
    assert (item.reason, taken.type) == ("stranger", "Report")
    assert await case.arrives("kollege@example.net", ASSESSOR, id="y") == "Report"


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"intake": INTAKE.replace(", findings: '{{ mail.content }}'", "")}, '"Report" needs the field "findings"'),
        ({"order": ASK.format(ASSESSOR)}, 'has no field "findings"'),
        ({"intake": "kind: rule\nlistens: Claim\nwrites: Answer\nwith: {text: x}"}, "takes the replies in"),
    ],
)
def test_check_sees_that_the_replies_can_be_taken_in(tmp_path, changed, message):
    [problem] = (one for one in vorgang.check(make(tmp_path, EVENTS, **STEPS | changed)) if not one.warning)
    assert message in problem.message

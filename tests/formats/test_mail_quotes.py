import pytest

from support.letters import html, letter, multi, part
from vorgang.formats.mail import read
from vorgang.formats.mail.quotes import without

NEW = "Es war am 3. März."
OURS = "Bitte nennen Sie uns den Tag."
WHO = "Schadenteam <schaden@example.com>"


def reply(content):
    return read(letter(content, subject="AW: Schaden", in_reply_to="<1@x>"))


@pytest.mark.parametrize(
    "marker",
    [
        f"Am 24.03.2026 um 10:15 schrieb {WHO}:",
        "Am Di., 24. März 2026 um 10:15 Uhr schrieb Schadenteam <\nschaden@example.com>:",
        f"On Tue, Mar 24, 2026 at 10:15 AM {WHO}\nwrote:",
        f"{WHO} schrieb am Di., 24. März 2026,\n10:15:",
        f"Am Dienstag, 24. März 2026 um 10:15:00 MEZ hat {WHO} Folgendes geschrieben:",
        f"Le mar. 24 mars 2026 à 10:15, {WHO} a écrit :",
        f"El mar, 24 mar 2026 a las 10:15, {WHO} escribió:",
        f"Op 24-03-2026 om 10:15 schreef {WHO}:",
        f"2026-03-24 10:15 GMT+01:00 {WHO}:",
        "Am 24.03.26 um 10:15 schrieb Schadenteam:",
        "-----Ursprüngliche Nachricht-----",
        "-------- Original Message --------",
        "-----Original-Nachricht-----\nBetreff: Frage\nDatum: 2026-03-24T10:15:00+0100",
        f"________________________________\nVon: {WHO}\nGesendet: Dienstag, 24. März 2026 10:15\nAn: Erika\nBetreff: Frage",
        "*From:* Schadenteam\n*Sent:* Tuesday, March 24, 2026 10:15 AM\n*To:* Erika\n*Subject:* Frage",
        f"Gesendet: Dienstag, 24. März 2026 um 10:15 Uhr\nVon: {WHO}\nAn: erika@example.org\nBetreff: Frage",
        f"De : {WHO}\n\nDate : 24 mars 2026 à 10:15\n\nÀ : Erika\n\nObjet : Frage",
    ],
)
@pytest.mark.parametrize("prefix", ["> ", ""])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_history_is_kept_apart_with_its_marker(marker, prefix, gap):
    history = f"{marker}\n\n{prefix}{OURS}"
    mail = reply(NEW + gap + history)
    assert (mail.text, mail.quoted, mail.forwarded) == (NEW, history, "")


def test_answers_between_and_below_quotes_are_kept():
    mail = reply(f"Schadenteam schrieb:\n> Wann?\nMontag\n> Wie hoch?\n\n> 500 Euro\n\n>> alt\n> {OURS}\n\n{NEW}")
    assert mail.text == f"Montag\n\n> 500 Euro\n\n{NEW}"
    assert mail.quoted == f"Schadenteam schrieb:\n> Wann?\n\n> Wie hoch?\n\n>> alt\n> {OURS}"


def test_an_answer_typed_below_the_attribution_is_kept():
    assert reply(f"Am 24.03.2026 um 10:15 schrieb {WHO}:\n{NEW}\n> Guten Tag,\n> {OURS}").text == NEW


def test_the_broken_off_end_of_a_quoted_line_is_quoted():
    long = "> Bitte nennen Sie uns den Tag des Schadens und senden Sie uns dazu auch"
    assert reply(f"{NEW}\n{long}\nein Foto\n> des Wagens.").text == NEW


@pytest.mark.parametrize(
    "own",
    [
        "Bitte umbuchen:\nVon: Hamburg\nNach: Rom\nDatum: 24.03.2026 10:15\nDanke",
        "Von: Hamburg\nAn: Rom\nDatum: 24.03.2026 10:15",
        "Von: Erika Muster\nAn: Versicherung\nDatum: 24.03.2026\nBetreff: Schaden\n\nGuten Tag",
        "Am Montag schrieb mir die Werkstatt:\nDer Motor ist hin.",
        "Am 23.03.2026 um 14:00 schrieb mir die Werkstatt:\nDer Motor ist hin.",
        "Am 23.03.2026 schrieb die Werkstatt:\nDer Motor ist hin.",
        "Am 23.03.2026 um 14:00 geschah Folgendes:\nEs krachte.",
        "Senden Sie es bis 23.03.2026 14:00 an erika@example.org wie folgt:\nAls PDF.",
        "Der Schaden:\n> 500 Euro\nGruß",
        "> 1.200 € sagt die Werkstatt, und das ist viel.",
        "Die ursprüngliche Nachricht kam nie an.\n-----\nErika",
    ],
)
def test_text_that_only_looks_like_history_stays(own):
    assert reply(own).text == read(letter(own)).text == own


def test_a_contact_form_is_not_history():
    form = "Von: Erika <erika@example.org>\nDatum: 24.03.2026 10:15\nBetreff: Schaden\n\nDer Koffer fehlt."
    assert read(letter(form)).text == form


@pytest.mark.parametrize(
    "history",
    [
        f'<div class="gmail_quote"><div class="gmail_attr">Am 24.03.2026 um 10:15 schrieb Team:<br></div><blockquote class="gmail_quote">{OURS}</blockquote></div>',
        f'<blockquote type="cite"><div>Am 24.03.2026 schrieb Team:</div><br><p>{OURS}</p></blockquote>',
        f'<div class="moz-cite-prefix">Am 24.03.26 um 10:15 schrieb Team:<br></div><blockquote type="cite"><pre>{OURS}</pre></blockquote>',
        f'<div name="quote"><b>Gesendet:</b> heute<div name="quoted-content">{OURS}</div></div>',
        f'<div id="yahoo_quoted_12" class="ydp1yahoo_quoted"><div>{OURS}</div></div>',
        f'<hr><div id="divRplyFwdMsg"><b>Feladó:</b> Team</div><div>{OURS}</div>',
        f"<div><p class=MsoNormal><b>Von:</b> Team &lt;s@example.com&gt;<br><b>Gesendet:</b> 24. März 2026 10:15<br><b>An:</b> Erika</p></div><p>{OURS}</p>",
    ],
)
def test_history_in_html_is_kept_apart(history):
    mail = reply(html(f"<div>{NEW}</div>{history}"))
    assert (mail.text, OURS in mail.quoted) == (NEW, True)


def test_html_decides_where_only_it_shows_the_quote():
    both = multi("alternative", part(f"{OURS}\n{NEW}"), html(f'<div name="quote">{OURS}</div>{NEW}'))
    assert reply(both).text == NEW


@pytest.mark.parametrize("tag", ['<blockquote style="margin:0 0 0 40px; border: none">', '<blockquote type="cite">'])
def test_a_new_mail_that_is_only_indented_is_no_quote(tag):
    assert read(letter(html(f"{tag}{NEW}</blockquote>"))).text == NEW


@pytest.mark.parametrize(
    ("subject", "passed_on"),
    [
        ("Schaden", "---------- Forwarded message ---------\nFrom: w@example.net\n\n840 Euro"),
        ("Re: Schaden", "Anfang der weitergeleiteten Nachricht:\n\n> Von: w@example.net\n> 840 Euro kostet es"),
        ("[EXTERN] WG: Preis", "Von: w@example.net\nGesendet: 24. März 2026 10:15\nBetreff: Preis\n\n840 Euro"),
    ],
)
def test_an_inline_forward_is_neither_new_nor_quoted(subject, passed_on):
    mail = read(letter(f"{NEW}\n\n{passed_on}", subject=subject))
    assert (mail.text, mail.quoted, mail.forwarded) == (NEW, "", passed_on)


SENT = "Guten Tag,\n\nwir zahlen höchstens 5.000 Euro für den Schaden an Ihrem Wagen. Wann war das?\n\nMit freundlichen Grüßen\nIhr Team"


@pytest.mark.parametrize(
    ("text", "new", "taken"),
    [
        (f"{NEW}\n\n{SENT}", NEW, SENT),
        (f"{SENT.replace(' ', chr(10))}\n{NEW}", NEW, SENT.replace(" ", "\n")),
        ("Wann war das? Am Montag.", "Am Montag.", "Wann war das?"),
        (
            "Nein!\nwir zahlen höchstens 5.000 Euro für\nden Schaden an Ihrem Wagen.\nDas ist zu wenig.",
            "Nein!\n\nDas ist zu wenig.",
            "wir zahlen höchstens 5.000 Euro für\nden Schaden an Ihrem Wagen.",
        ),
    ],
)
def test_our_unmarked_words_are_taken_out(text, new, taken):
    assert without(text, ["Etwas anderes.", SENT]) == (new, taken)


@pytest.mark.parametrize(
    "own",
    [
        "Guten Tag,\n\nam Montag.\n\nMit freundlichen Grüßen\nErika",
        "Ich will 5.000 Euro für den Schaden an Ihrem Wagen.",
        "",
    ],
)
def test_words_that_anybody_may_use_stay(own):
    assert without(own, [SENT, ""]) == (own, "")

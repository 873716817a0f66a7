import pytest

from vorgang.core.keyword_match import mentioning


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("geld zurück", "GELD ZURUECK!"),
        ("geld zurueck", "geld zuruck"),
        ("geld zurück", "Ich will mein Geld für diese schreckliche Reise\nsofort zurück."),
        ("geld zurück", "Zurück mit dem Geld"),
        ("geld zurück", "Geld-zurück-Garantie"),
        ("erstatt", "Reisekostenrückerstattungsantrag"),
        ("erstatten", "Wird das erstattet?"),
        ("erstatt", "Er\u00adstat\u200btung"),
        ("anwalt", "meine Rechtsanwa\u0308ltin"),
        ("konto sperre", "Wegen der Kontosperrung"),
        ("konto sperre", "mein gesperrtes Kundenkonto"),
        ("auszahlen", "Zahlen Sie mir die 300 Euro bis zum 3. Mai aus."),
        ("auszahlen", "Wann wird das ausgezahlt?"),
        ("auszahlen", "Ich bitte, es auszuzahlen"),
        ("zahlen sie aus", "Bitte zahlen Sie den Betrag aus, danke"),
        ("erstatt", "Rückerstatung"),
        ("refund", "a refnud please"),
        ("refund", "refuned"),
        ("reimburse", "reimbxrsement"),
        ("konto|zugang sperre|blockiert", "Der Zugang ist blockiert"),
        ("konto anlegen", "Wie lege ich ein Konto an?"),
        ("sue", "I sued them"),
    ],
)
def test_a_mention_is_found(term, text):
    assert mentioning(text, term)


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("auszahlen", "Wir zahlen aus der Schweiz."),
        ("geld zurück", "Wie viel Geld brauche ich? Wann fliegen wir zurück?"),
        ("refund", "Ich habe es gefunden."),
        ("anwalt", "Können wir anhalten?"),
        ("gericht", "Gewicht, Gesicht und Bericht"),
        ("locked", "I looked"),
        ("sue", "an issue with my suitcase"),
        ("food-court", "To court over the food"),
        ("refund", None),
    ],
)
def test_a_lookalike_is_no_mention(term, text):
    assert not mentioning(text, term)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ich habe Anzeige erstattet.", False),
        ("Ich habe Anzeige bei der Polizei erstattet und will den Preis erstattet haben.", True),
        ("Steht ein Gericht ohne Fisch auf der Speisekarte?", False),
        ("Die Speisekarte war ein Witz. Wir sehen uns vor Gericht.", True),
    ],
)
def test_an_exception_covers_only_its_own_place(text, expected):
    assert mentioning(text, "erstatt", "gericht", unless=["anzeige erstattet", "speisekarte"]) == expected


def test_an_exception_does_not_cover_a_mention_with_which_it_only_shares_a_word():
    assert mentioning("Es kostet viel, ich will das Geld zurück", "geld|kosten zurück", unless="kostet zurück")


@pytest.mark.parametrize("arguments", [(5, "a"), ("a",), ("a", "?"), ("a", 5)])
def test_a_wrong_use_is_an_error_and_not_a_no(arguments):
    with pytest.raises(ValueError, match="word"):
        mentioning(*arguments)

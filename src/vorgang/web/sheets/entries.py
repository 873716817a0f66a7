"""Reads what a person has typed into one control, and says in their language what is wrong with it."""

from datetime import time
from decimal import Decimal
from zoneinfo import ZoneInfo

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.exact_json import Data, Json
from vorgang.formats.tables import cells
from vorgang.intake.attachments import MAX_FILE, Upload
from vorgang.intake.submit import refuse_described_files
from vorgang.web.pages import Tongue
from vorgang.web.sheets.controls import Field


class Unfit(Exception):
    """Its message is for the person at the form."""


def _number(t: Tongue, text: str, control: str) -> int | Decimal:
    values, currency = cells.numbers(text)
    if not values:
        raise Unfit(t("“{}” is not a number.", "„{}“ ist keine Zahl.", shorten(text, 40)))
    if currency:  # the process names none, so dropping it could turn dollars into euros
        raise Unfit(
            t("Please give only the number, with no currency.", "Bitte geben Sie nur die Zahl an, ohne Währung.")
        )
    value = values.get(t("point", "comma"), next(iter(values.values())))
    whole = value == value.to_integral_value()
    # Three decimals in an amount are more likely the other language's thousands.
    if control != "number" and len(set(values.values())) > 1 and value == min(values.values(), key=abs):
        said = t(
            "“{}” can be read in two ways. Write 1200 or 1.20.", "„{}“ ist mehrdeutig. Schreiben Sie 1200 oder 1,20."
        )
        raise Unfit(said.format(text))
    if control == "integer" and not whole:
        raise Unfit(t("Please give a whole number.", "Bitte geben Sie eine ganze Zahl an."))
    return int(value) if whole and (control == "integer" or "." not in f"{value:f}") else value


def _moment(t: Tongue, zone: ZoneInfo, text: str, control: str) -> str:
    values, short_year = cells.moments(text)
    value = values.get("dmy")
    unclear = short_year or (t.language == "en" and len(set(values.values())) > 1)
    if control == "date":
        if value is None or unclear or value.time() != time():
            raise Unfit(t("Please give a date such as 2026-03-24.", "Bitte geben Sie ein Datum an, etwa 24.03.2026."))
        return value.date().isoformat()
    if value is None or unclear or ":" not in text or not 1900 <= value.year <= 9000:
        raise Unfit(
            t(
                "Please give a day and a time, such as 2026-03-24 09:30.",
                "Bitte geben Sie Tag und Uhrzeit an, etwa 24.03.2026 09:30.",
            )
        )
    return value.replace(tzinfo=value.tzinfo or zone).isoformat()


def value_of(t: Tongue, zone: ZoneInfo, field: Field, text: str) -> Json:
    if field.control == "choice":
        if text not in field.options:
            raise Unfit(t("Please choose from what is offered.", "Bitte wählen Sie aus den angebotenen Möglichkeiten."))
        return field.options[text][1]
    value: Json = (text := text.strip())
    if field.control in ("number", "money", "integer"):
        value = _number(t, text, field.control)
    elif field.control in ("date", "date-time"):
        value = _moment(t, zone, text, field.control)
    elif field.control == "iban":
        value = "".join(text.split()).upper()
    try:
        value = exact_json.plain(exact_json.parse(text) if field.control == "json" else value)
        refuse_described_files(value, "")
        return value
    except VorgangError:
        raise Unfit(t("A file cannot be given here.", "Eine Datei lässt sich hier nicht angeben.")) from None
    except exact_json.JsonError:
        if field.control == "json":
            raise Unfit(t("This is not valid JSON.", "Das ist kein gültiges JSON.")) from None
        raise Unfit(t("This holds something that cannot be stored.", "Das lässt sich so nicht speichern.")) from None


def checked_file(t: Tongue, file: Upload) -> Upload:
    name = shorten(file.name, 80)
    if not file.content:
        raise Unfit(t("“{}” is empty.", "„{}“ ist leer.", name))
    if len(file.content) > MAX_FILE:
        raise Unfit(t("“{}” is larger than {} MB.", "„{}“ ist größer als {} MB.", name, MAX_FILE // 10**6))
    return file


def missing(t: Tongue, field: Field) -> str:
    if field.control == "file":
        return t("Please attach a file.", "Bitte fügen Sie eine Datei bei.")
    if field.control == "choice":
        return t("Please choose.", "Bitte treffen Sie eine Auswahl.")
    return t("Please fill this in.", "Bitte füllen Sie dieses Feld aus.")


def broken(t: Tongue, keyword: str, facts: Data, field: Field) -> str:
    """For a rule of the schema that a value breaks."""
    if keyword == "required":
        return missing(t, field)
    if keyword == "format" and field.control == "email":
        return t(
            "Please give one e-mail address, such as name@example.org.",
            "Bitte geben Sie eine E-Mail-Adresse an, etwa name@example.org.",
        )
    if keyword == "format" and field.control == "iban":
        return t(
            "This IBAN is not right. Please check each digit.", "Diese IBAN stimmt nicht. Bitte prüfen Sie jede Stelle."
        )
    said = {
        "minimum": t("It must be at least {}.", "Der Wert muss mindestens {} sein."),
        "maximum": t("It must be at most {}.", "Der Wert darf höchstens {} sein."),
        "exclusiveMinimum": t("It must be more than {}.", "Der Wert muss größer als {} sein."),
        "exclusiveMaximum": t("It must be less than {}.", "Der Wert muss kleiner als {} sein."),
        "minLength": t("Please write at least {} characters.", "Bitte schreiben Sie mindestens {} Zeichen."),
        "maxLength": t("Please write at most {} characters.", "Bitte schreiben Sie höchstens {} Zeichen."),
        "minItems": t("Please give at least {}.", "Bitte geben Sie mindestens {} an."),
        "maxItems": t("Please give at most {}.", "Bitte geben Sie höchstens {} an."),
    }
    if keyword in said:
        return said[keyword].format(t.number(facts["limit"]))
    return t("This does not have the expected form.", "Das hat nicht die erwartete Form.")

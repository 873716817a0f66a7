"""Reads an e-invoice: XRechnung as UBL or CII, and the XML inside a ZUGFeRD or Factur-X PDF."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from vorgang.formats.attachments.child import Message, Unreadable

MAX_XML = 30_000_000  # it may carry a PDF in base64
MAX_LINES = 1000
Invoice = dict[str, Any]
AMOUNTS = ("net", "tax", "total", "prepaid", "due")

_UBL = {
    "code": "InvoiceTypeCode CreditNoteTypeCode",
    "number": "ID",
    "date": "IssueDate",
    "due_date": "DueDate PaymentMeans/PaymentDueDate",
    "seller": "AccountingSupplierParty//RegistrationName AccountingSupplierParty//PartyName/Name",
    "buyer": "AccountingCustomerParty//RegistrationName AccountingCustomerParty//PartyName/Name",
    "payee": "PayeeParty/PartyName/Name",
    "iban": "PaymentMeans/PayeeFinancialAccount/ID",
    "reference": "BuyerReference",
    "note": "Note",
    "currency": "DocumentCurrencyCode",
    "net": "LegalMonetaryTotal/TaxExclusiveAmount",
    "tax": "TaxTotal/TaxAmount",
    "total": "LegalMonetaryTotal/TaxInclusiveAmount",
    "prepaid": "LegalMonetaryTotal/PrepaidAmount",
    "due": "LegalMonetaryTotal/PayableAmount",
    "lines": "InvoiceLine CreditNoteLine",
}
_UBL_LINE = {"name": "Item/Name", "quantity": "InvoicedQuantity CreditedQuantity", "amount": "LineExtensionAmount"}
# ZUGFeRD 1 names the groups otherwise than CII does today, and their members alike. So a group is "*".
_CII = {
    "code": "*/TypeCode",
    "number": "ExchangedDocument/ID HeaderExchangedDocument/ID",
    "date": "*/IssueDateTime/DateTimeString",
    "due_date": "*/*/*/DueDateDateTime/DateTimeString",
    "seller": "*/*/SellerTradeParty/Name",
    "buyer": "*/*/BuyerTradeParty/Name",
    "payee": "*/*/PayeeTradeParty/Name",
    "iban": "*/*/*/PayeePartyCreditorFinancialAccount/IBANID",
    "reference": "*/*/BuyerReference",
    "note": "*/IncludedNote/Content",
    "currency": "*/*/InvoiceCurrencyCode",
    "net": "*/*/*/TaxBasisTotalAmount",
    "tax": "*/*/*/TaxTotalAmount",
    "total": "*/*/*/GrandTotalAmount",
    "prepaid": "*/*/*/TotalPrepaidAmount",
    "due": "*/*/*/DuePayableAmount",
    "lines": "*/IncludedSupplyChainTradeLineItem",
}
_CII_LINE = {"name": "SpecifiedTradeProduct/Name", "quantity": "*/BilledQuantity", "amount": "*/*/LineTotalAmount"}
_SYNTAXES = {
    **dict.fromkeys(("Invoice", "CreditNote"), (_UBL, _UBL_LINE)),
    **dict.fromkeys(("CrossIndustryInvoice", "CrossIndustryDocument"), (_CII, _CII_LINE)),
}
_CREDIT_CODES = ("81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532")  # of UNTDID 1001
_LABELS = {
    "number": "Number",
    "date": "Date",
    "due_date": "Due date",
    "seller": "Seller",
    "buyer": "Buyer",
    "payee": "Payee",
    "iban": "IBAN",
    "reference": "Reference",
    "note": "Note",
    "net": "Net",
    "tax": "VAT",
    "total": "Total",
    "prepaid": "Paid already",
    "due": "Amount due",
}
_ON_PAGE = re.compile(r"(?<![\d.,])(\d{1,3}(?:[.,'’ \u00a0\u202f]\d{3})+|\d{1,15})(?:[.,](\d\d?)0{0,2})?(?![.,]?\d)")
_TOTAL_LINE = re.compile(
    r"^(?!.*(?:netto|\bnet\b|skonto)).*(?:(?:gesamt|rechnungs|end|zahl|brutto)(?:betrag|summe)|zu zahlen|total ttc"
    r"|amount due|grand total)(.*\d[.,]\d\d\b.*)$",
    re.I | re.M,
)
_AN_IBAN = re.compile(r"\bDE\d\d(?: ?\d){18}|IBAN\W{0,4}[A-Z]{2}\d\d")


def _all(element: Element, paths: str) -> list[Element]:
    found = (element.findall(re.sub(r"(\w+)", r"{*}\1", path)) for path in paths.split())
    return next(filter(None, found), [])


def _value(key: str, found: list[Element]) -> str | None:
    """Returns a value as text. Numbers and dates are checked, and have one spelling."""
    texts = [" ".join((element.text or "").split()) for element in found[: None if key == "note" else 1]]
    if not (text := " ".join(texts)[:2000].strip()):
        return None
    if key in (*AMOUNTS, "amount", "quantity"):
        if not re.fullmatch(r"[+-]?\d{0,15}(?:\.\d{0,10})?(?<=\d)", text):
            raise Unreadable("It is an e-invoice, but a number in it is not valid.")
        plain = f"{Decimal(text).normalize():f}"
        places = len(plain.partition(".")[2])
        # With three places, it would be read as thousands.
        return f"{Decimal(plain):.{4 if places == 3 else places if key == 'quantity' else max(places, 2)}f}"
    if key in ("date", "due_date"):
        try:
            return date.fromisoformat(text[:10]).isoformat()
        except ValueError:
            raise Unreadable("It is an e-invoice, but a date in it is not valid.") from None
    return text.replace(" ", "").upper() if key == "iban" else text


def parse(content: bytes) -> Invoice | None:
    """Returns the invoice in an XML file, or None if it is none. No entity and no outside reference is followed."""
    head = content[:100_000].replace(b"\0", b"")  # so that UTF-16 is seen too
    if not re.search(rb"<(?:!DOCTYPE\s+)?(?:[\w.-]+:)?(?:%s)[\s>\[]" % "|".join(_SYNTAXES).encode(), head):
        return None
    from defusedxml import DefusedXmlException, ElementTree

    if len(content) > MAX_XML:
        raise Unreadable(f"It is an e-invoice of more than {MAX_XML // 10**6} MB.")
    try:
        root = ElementTree.fromstring(content.lstrip(b" \t\r\n"), forbid_dtd=True)
    except DefusedXmlException:
        raise Unreadable("Its XML has a DOCTYPE, which no e-invoice may have.") from None
    except (ParseError, LookupError, ValueError):  # the last two: it names an encoding that is none
        raise Unreadable("It is an e-invoice, but its XML is damaged.") from None
    if (name := root.tag.rpartition("}")[2]) not in _SYNTAXES or not root.tag.startswith("{urn:"):
        return None
    paths, of_line = _SYNTAXES[name]
    found: Invoice = {key: _value(key, _all(root, path)) for key, path in paths.items() if key != "lines"}
    lines = _all(root, paths["lines"])
    found["lines"] = [{key: _value(key, _all(one, path)) for key, path in of_line.items()} for one in lines[:MAX_LINES]]
    found["line_count"] = len(lines)
    if found["due"] is None and found["total"] is not None:  # ZUGFeRD 1 may leave it out
        found["due"] = f"{Decimal(found['total']) - Decimal(found['prepaid'] or 0):f}"
    if found["due"] is None:
        raise Unreadable("It is an e-invoice, but it has no amount due.")
    found["currency"] = found["currency"] or next((one.get("currencyID") for one in _all(root, paths["due"])), None)
    is_credit = found.pop("code") in _CREDIT_CODES or name == "CreditNote" or (found["total"] or found["due"])[0] == "-"
    return {"kind": "credit_note" if is_credit else "invoice", **found}


def _amounts_in(text: str) -> set[Decimal]:
    def readings(found: re.Match[str]) -> Iterator[Decimal]:
        for whole in (found[1], found[1].split()[-1]):  # a space may part two columns
            yield Decimal(re.sub(r"\D", "", whole) + "." + (found[2] or "0"))

    return {amount for found in _ON_PAGE.finditer(text) for amount in readings(found)}


def conflict(invoice: Invoice, page: str) -> str | None:
    """Says where a PDF's page does not show what its XML says."""
    stated = {abs(Decimal(invoice[key])) for key in ("total", "due") if invoice[key]}
    as_totals = _amounts_in("\n".join(_TOTAL_LINE.findall("\n".join(line[:300] for line in page.splitlines()))))
    if missing := stated - {Decimal(0)} - _amounts_in(page) or (stated if as_totals and not stated & as_totals else ()):
        return f"The page and the e-invoice in it disagree: the page does not show the total {max(missing)}."
    if invoice["iban"] and _AN_IBAN.search(page) and invoice["iban"] not in re.sub(r"[\s-]", "", page).upper():
        return "The page and the e-invoice in it disagree: the page shows another IBAN."
    return None


def told(invoice: Invoice) -> Iterator[Message]:
    """Yields the invoice as lines of text, and as data."""
    is_credit, currency = invoice["kind"] == "credit_note", f" {invoice['currency'] or ''}".rstrip()
    labels = _LABELS | ({"due": "Amount credited"} if is_credit else {})
    lines = ["Credit note (Gutschrift). This is not an invoice to be paid." if is_credit else "E-invoice"]
    lines += [f"{label}: {invoice[key]}{currency * (key in AMOUNTS)}" for key, label in labels.items() if invoice[key]]
    for line in invoice["lines"]:
        lines.append(f"Line: {line['name'] or ''} | {line['quantity'] or ''} x | {line['amount'] or ''}{currency}")
    if invoice.pop("line_count") > MAX_LINES:
        yield {"gap": f"Only the first {MAX_LINES} lines of the e-invoice are read."}
    yield {"invoice": invoice}
    yield {"text": "\n".join(lines)}

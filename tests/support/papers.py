"""Attachments of each kind, made small by hand."""

import struct
import zipfile
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter

from support.pdfs import pdf

FILES = Path(__file__).parents[1] / "formats" / "files"
MSG = (FILES / "unfall.msg").read_bytes()
IBAN = "DE89370400440532013000"


def zipped(**members):
    return archive({name.replace("_", "."): content for name, content in members.items()})


def archive(members):
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as made:
        for name, content in members.items():
            made.writestr(name, content)
    return packed.getvalue()


def winmail(body=b"", **members):
    def attribute(level, name, data):
        return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    parts = [attribute(1, 0x00089006, b"\0\0\1\0"), *([attribute(1, 0x0002800C, body)] if body else [])]
    for name, content in members.items():
        title = name.replace("_", ".").encode() + b"\0"
        parts += [
            attribute(2, 0x00069002, bytes(14)),
            attribute(2, 0x00018010, title),
            attribute(2, 0x0006800F, content),
        ]
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(parts)


def word(*runs, footer=""):
    """A run is its text, or its properties and its text."""
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    pairs = (("", run) if isinstance(run, str) else run for run in runs)
    body = "".join(f'<w:r><w:rPr>{looks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>' for looks, text in pairs)
    main = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    return archive(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Override PartName="/word/document.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="r" Type="{main}" Target="word/document.xml"/></Relationships>',
            "word/document.xml": f"<w:document {space}><w:body><w:p>{body}</w:p></w:body></w:document>",
            "word/footer1.xml": f"<w:ftr {space}><w:p><w:r><w:t>{footer}</w:t></w:r></w:p></w:ftr>",
        }
    )


def open_document(kind, body, styles=""):
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "table", "style")
    )
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return archive(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
            "META-INF/manifest.xml": "<manifest/>",
        }
    )


def ubl(due="119.00", root="Invoice", lines=1, prologue=""):
    line = f"<a:{root}Line><b:InvoicedQuantity>1.000</b:InvoicedQuantity><b:LineExtensionAmount>100</b:LineExtensionAmount><a:Item><b:Name>Stoßfänger</b:Name></a:Item></a:{root}Line>"
    return f"""<?xml version="1.0" encoding="UTF-8"?>{prologue}
<{root} xmlns="urn:oasis:names:specification:ubl:schema:xsd:{root}-2" xmlns:a="urn:a" xmlns:b="urn:b">
<b:ID>W-12</b:ID><b:IssueDate>2026-03-03</b:IssueDate><b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
<a:AccountingSupplierParty><a:Party><a:PartyLegalEntity><b:RegistrationName>Werkstatt Süd</b:RegistrationName></a:PartyLegalEntity></a:Party></a:AccountingSupplierParty>
<a:PaymentMeans><a:PayeeFinancialAccount><b:ID>{IBAN}</b:ID></a:PayeeFinancialAccount></a:PaymentMeans>
<a:LegalMonetaryTotal><b:TaxInclusiveAmount>{due}</b:TaxInclusiveAmount><b:PayableAmount>{due}</b:PayableAmount></a:LegalMonetaryTotal>
{line * lines}</{root}>""".encode()


def cii(due="119.00", code=380):
    return f"""<r:CrossIndustryInvoice xmlns:r="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100" xmlns="urn:m">
<r:ExchangedDocument><ID>W-12</ID><TypeCode>{code}</TypeCode><IssueDateTime><DateTimeString>20260303</DateTimeString></IssueDateTime></r:ExchangedDocument>
<r:SupplyChainTradeTransaction><IncludedSupplyChainTradeLineItem><SpecifiedTradeProduct><Name>Stoßfänger</Name></SpecifiedTradeProduct>
<SpecifiedLineTradeDelivery><BilledQuantity>1</BilledQuantity></SpecifiedLineTradeDelivery>
<SpecifiedLineTradeSettlement><Sum><LineTotalAmount>100.00</LineTotalAmount></Sum></SpecifiedLineTradeSettlement></IncludedSupplyChainTradeLineItem>
<ApplicableHeaderTradeAgreement><SellerTradeParty><Name>Werkstatt Süd</Name></SellerTradeParty></ApplicableHeaderTradeAgreement>
<ApplicableHeaderTradeSettlement><InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
<Means><PayeePartyCreditorFinancialAccount><IBANID>{IBAN}</IBANID></PayeePartyCreditorFinancialAccount></Means>
<Sum><GrandTotalAmount>{due}</GrandTotalAmount><DuePayableAmount>{due}</DuePayableAmount></Sum>
</ApplicableHeaderTradeSettlement></r:SupplyChainTradeTransaction></r:CrossIndustryInvoice>""".encode()


def zugferd(page, xml):
    writer = PdfWriter(BytesIO(pdf(page)))
    writer.add_attachment("factur-x.xml", xml)
    writer.write(whole := BytesIO())
    return whole.getvalue()


def saved(picture, kind="PNG", **options):
    picture.save(content := BytesIO(), kind, **options)
    return content.getvalue()


def photo(size=(800, 600), kind="JPEG"):
    return saved(Image.new("RGB", size, (40, 90, 160)), kind)


def paper(tilt=3):
    page = Image.new("RGB", (1240, 1754), "white")
    text = "Autohaus Sonnenberg\nRechnung vom 03.03.2026\nReparatur der Heckklappe samt Lackierung\nGesamtbetrag 1.874,25 EUR"
    ImageDraw.Draw(page).multiline_text((120, 200), text, "black", ImageFont.load_default(32), spacing=30)
    return page.rotate(tilt, Image.Resampling.BICUBIC, fillcolor="white")


def scan(stamp=""):
    writer = PdfWriter(BytesIO(saved(paper(), "PDF", resolution=150)))
    if stamp:
        writer.pages[0].merge_page(PdfWriter(BytesIO(pdf(stamp))).pages[0])
    writer.write(whole := BytesIO())
    return whole.getvalue()

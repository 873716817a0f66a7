"""Sends the workbench's forms as a browser would, without one."""

import html
import re

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(1)"></textarea>'


def words(response):
    """What a reader sees."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def controls(response):
    """For each form, by its id or else its address: the hidden fields. Taking an item and showing a value are left out."""
    found = {}
    for opening, body in re.findall(r"<form ([^>]*)>(.*?)</form>", response.text, re.S):
        name = re.search(r'\bid="(.*?)"', opening) or re.search(r'action="(.*?)"', opening)
        found[name[1]] = dict(re.findall(r'<input type="hidden" name="(.*?)" value="(.*?)"', body))
    return {name: hidden for name, hidden in found.items() if hidden and not re.search("/assignment|/reveal", name)}


def errors(response):
    """The messages that stand beside fields, by the field's name."""
    found = re.findall(r'<p class="error" id="[a-z]+(?:-\d|-new|-reply)?-(.*?)-error">(.*?)</p>', response.text)
    return {name: html.unescape(message) for name, message in found}


async def send(client, page, fields=None, *, form=None, files=(), **options):
    forms = controls(page)
    pairs = (forms[form or next(iter(forms))] | (fields or {})).items()
    texts = [(name, (None, one)) for name, value in pairs for one in (value if isinstance(value, list) else [value])]
    url = page.url.copy_with(params={"lang": re.search(r'<html lang="(..)"', page.text)[1]})
    return await client.post(url, files=[*texts, *files], **options)

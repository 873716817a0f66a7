"""The docs say what the product does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.folders import CLAIMS_SCRIPT
from support.servers import completion, served
from vorgang.core.engine_event_types import ENGINE_TYPES
from vorgang.core.settings import Limits

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def typed(page, folder):
    [commands] = blocks(page, "sh")
    script = f'vorgang() {{ "{sys.executable}" -m vorgang "$@"; }}\n{commands}'
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, text=True)


def test_the_python_example_runs(tmp_path):
    [code] = blocks(ROOT / "docs/commands.md", "python")
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "Nachfrage verschickt\n"


def test_the_claims_readme_can_be_typed_as_it_stands(claims, http):
    """With a scripted server in the model's place."""
    server = http(
        lambda request: completion(
            {"sparte": "kfz"} if "sparte" in request.body.decode() else CLAIMS_SCRIPT["Nachfrage"]
        )
    )
    (claims / "vorgang.yaml").write_text(served(server))
    printed = typed(claims / "README.md", claims)
    assert "Nachfrage verschickt" in printed and "Fall abgeschlossen" in printed


def test_the_quickstart_can_be_typed_as_it_stands(tmp_path, http):
    """With a scripted server in the model's place."""
    page = ROOT / "docs/quickstart.md"
    texts = [*blocks(page, "yaml"), *blocks(page, "markdown"), served(http(lambda _: completion({"betrag": 1840.5})))]
    for name, text in zip(["events.yaml", "leser.md", "freigabe.md", "vorgang.yaml"], texts, strict=True):
        (tmp_path / name).write_text(text)
    printed = typed(page, tmp_path)
    assert "Warning" not in printed and "1840.5" in printed and "for teamleitung" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)(?!`)", page.read_text())
    ):
        text = (page.parent / target if target else page).read_text(errors="replace")  # a picture need only exist
        headings = re.findall(r"^#+ (.*)", text, re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


def test_every_limit_and_engine_event_is_documented():
    text = "".join(page.read_text() for page in PAGES).replace("`…_", "`vorgang.effect_")
    assert [name for name in (*vars(Limits()), *ENGINE_TYPES) if f"`{name}`" not in text] == []

"""The HTML report, with a scripted model."""

import re

from support.folders import READER, cli, make
from support.servers import completion, served

CASES = """\
- {name: good, given: [Asked: {text: 50 Euro}], expect: [Read: {amount: 50}]}
- {name: <i>bad, given: [Asked: {text: "<script>alert(1)</script> {{ 7*7 }} 50 or 60"}], expect: [Read: {amount: 60}]}
"""


def folder_for(path, server):
    make(path, reader=READER, settings=served(server))
    (path / "cases").mkdir()
    (path / "cases/all.yaml").write_text(CASES)
    return path


def test_the_report_leads_to_each_wrong_run_and_keeps_text_as_text(tmp_path, http):
    folder = folder_for(tmp_path, http(lambda _: completion({"amount": 50, "note": "<img src=x>"})))
    cli(folder, "bench", "--repeat", 2, "--narrow", "both", "--html", tmp_path / "report.html", status=1)
    page = (tmp_path / "report.html").read_text()
    links = re.findall(r'href="#(run-[^"]+)"', page)
    assert len(set(links)) == 4 and links == re.findall(r'<article id="([^"]+)"', page)
    for shown in ("Read.amount: 50, expected 60", "&lt;script&gt;", "{{ 7*7 }}", "&lt;img src=x&gt;", "2 of 4, 50 %"):
        assert shown in page
    assert not re.search(r'<script|<img|<i>bad|<link|href="[^#]|url\(', page)


def test_a_report_that_cannot_be_written_is_refused_before_the_run(tmp_path, http):
    server = http(lambda _: completion({}))
    done = cli(folder_for(tmp_path, server), "bench", "--html", tmp_path / "missing/report.html", status=1)
    assert "cannot be written" in done.stderr and not server.seen

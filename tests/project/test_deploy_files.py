"""The files in deploy/ are never run here. These tests hold them to the commands and to the guide."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support.folders import cli
from vorgang.cli.serve import PORT

ROOT = Path(__file__).parents[2]
IMAGE, UNIT = ((ROOT / "deploy" / name).read_text() for name in ("Containerfile", "vorgang.service"))


def test_image_and_unit_start_a_command_that_exists_and_not_as_root(tmp_path):
    (tmp_path / "production.yaml").touch()
    in_image = json.loads(re.search(r"^CMD (.*)", IMAGE, re.M)[1])
    _, *in_unit = shlex.split(re.search(r"^ExecStart=(.*)", UNIT, re.M)[1])
    for words in (in_image, in_unit):
        assert "Run the workbench" in cli(tmp_path, *words, "--help", cwd=tmp_path).stdout
    assert re.findall(r"^USER (.*)", IMAGE, re.M) == ["10001:10001"] and "\nUser=vorgang\n" in UNIT


def test_the_image_copies_what_exists_and_compose_fits_it():
    copied = [name for line in re.findall(r"^COPY (?!--)(.*)", IMAGE, re.M) for name in line.split()[:-1]]
    assert "src" in copied and [name for name in copied if not (ROOT / name).exists()] == []
    compose = YAML(typ="safe").load(ROOT / "deploy/compose.yaml")
    own = compose["services"]["vorgang"]
    assert (ROOT / "deploy" / own["build"]["context"] / own["build"]["dockerfile"]).exists()
    assert own["ports"] == [f"127.0.0.1:{PORT}:{PORT}"] and f"EXPOSE {PORT}" in IMAGE
    # A volume takes its owner from the image's folder, and would else be root's.
    for name, place in (volume.split(":") for volume in own["volumes"][1:]):
        assert name in compose["volumes"] and re.search(rf"install -d -o vorgang .*{place}", IMAGE)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    (unit := tmp_path / "vorgang.service").write_text(UNIT.replace("/opt/vorgang/bin/vorgang", sys.executable))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "vorgang.service" not in done.stderr, done.stderr


def test_the_guides_own_test_passes_and_leaves_the_folder_alone(claims, tmp_path):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/production.md").read_text(), re.S)
    (claims / "test_process.py").write_text(code)
    words = [sys.executable, "-m", "pytest", "--basetemp", tmp_path / "inner", "-p", "no:schemathesis"]
    assert "1 passed" in subprocess.run(words, cwd=claims, capture_output=True, text=True).stdout
    assert not (claims / ".vorgang").exists()

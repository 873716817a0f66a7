"""The example's README, typed as it stands. No model takes part."""

import re
import subprocess
import sys

import vorgang


def test_the_agent_is_taught_passes_most_claims_unseen_and_loses_that_right(tmp_path):
    folder = vorgang.init(tmp_path / "supervised", template="supervised")
    assert vorgang.check(folder) == []
    programs = f'vorgang() {{ "{sys.executable}" -m vorgang "$@"; }}; python() {{ "{sys.executable}" "$@"; }}\n'
    blocks = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.S)
    before, after = (
        subprocess.check_output(["sh", "-ec", programs + block], cwd=folder, text=True) for block in blocks
    )
    assert int(re.search(r"Passed unseen +(\d+) of 200", before)[1]) > 150
    assert "It has lost its autonomy" in after and re.search(r"Model calls +0 ", after)

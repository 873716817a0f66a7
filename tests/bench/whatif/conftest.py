import pytest

import vorgang
from vorgang.testing import ScriptedModel


@pytest.fixture
def whatif(clock):
    """Runs a whatif with a scripted model. Returns the sums, with the steps that were asked under `requests`."""

    async def run(folder, script=None, **options):
        model = ScriptedModel(script or {})
        sums = await vorgang.run_whatif(folder, models={"default": model}, **{"clock": clock, **options})
        return {**sums, "requests": [request.step for request in model.requests]}

    return run


@pytest.fixture
def unchanged(whatif):
    async def check(folder, cases=1, **options):
        sums = await whatif(folder, **options)
        odd = [r for r in sums["results"] if r["verdict"] != "same" or r["assumed"] or r["before"] != r["after"]]
        assert (odd, sums["cases"], sums["requests"], sums["spent"]["model_calls"]) == ([], cases, [], 0)

    return check

"""A model's entry in vorgang.yaml."""

from dataclasses import replace

import pytest

from vorgang.core.errors import VorgangError
from vorgang.core.ledger import fingerprint
from vorgang.core.settings import Limits, Settings
from vorgang.process import settings


def read(entry):
    return settings.read(f"models:\n  default: {{model: m, {entry}}}", "").models["default"]


@pytest.mark.parametrize(
    ("entry", "limit", "context"),
    [
        ("provider: openai, base_url: 'https://api.openai.com/v1'", "max_completion_tokens", None),
        ("provider: openai, base_url: 'https://a.openai.azure.com/openai/v1'", "max_completion_tokens", None),
        ("provider: openai, base_url: 'http://localhost:11434/v1'", "max_tokens", 4096),
        ("provider: ollama, base_url: 'http://gpu:80'", "max_tokens", 4096),
        ("provider: llama.cpp", "max_tokens", None),
    ],
)
def test_the_defaults_suit_the_server(entry, limit, context):
    model = read(entry)
    assert (model.max_tokens_key, model.context, model.temperature) == (limit, context, None)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("provider: antropic", "anthropic"),
        ("provider: anthropic", "exactly one of api_key, bearer_token, oauth"),
        ("provider: azure, api_key: k", "base_url"),
        ("provider: azure, api_key: k, base_url: 'https://a.openai.azure.com/openai/deployments/m'", "resource"),
        ("provider: vllm, concurrency: 0", "at least 1"),
        ("images: true", "images"),
    ],
)
def test_a_mistake_is_named_with_its_line(entry, said):
    with pytest.raises(VorgangError, match=rf"vorgang.yaml:2.*{said}"):
        read(entry)


def test_the_cost_of_an_image_is_known_and_is_no_part_of_the_fingerprint():
    model = read("provider: anthropic, api_key: k")
    assert model.image_tokens == 5000
    both = Settings(models={"with": model, "without": replace(model, image_tokens=0)})
    assert fingerprint(both, "with", Limits()) == fingerprint(both, "without", Limits())

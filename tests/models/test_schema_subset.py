"""A fitted schema keeps the provider's rules, and never shuts out a right answer."""

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.providers import PROVIDERS, SCHEMA_RULES, Refused, grammar_rules
from vorgang.core.event_types import record
from vorgang.models import providers
from vorgang.models.schema_subset import fit

TEXT = {"type": "string"}


def fitted(provider, schema, unnarrowed=None):
    found = fit(schema, unnarrowed or schema, providers.PROVIDERS[provider].subset)
    if provider not in SCHEMA_RULES:
        grammar_rules(found.schema)
    elif found.strict or (provider == "anthropic" and found.schema):
        SCHEMA_RULES[provider](found.schema)
    return found


def takes(schema, value):
    return schema is None or jsonschema_rs.Draft202012Validator(schema).is_valid(value)


# Schemas, each with a value that fits it.
LEAVES = st.sampled_from(
    [
        ({"type": "string", "maxLength": 5000, "pattern": r"\bab"}, "ab"),
        ({"type": "integer", "minimum": 0, "multipleOf": 2}, 4),
        ({"type": ["number", "null"], "enum": [1, 2, None]}, None),
        ({"type": "string", "format": "date"}, "2026-03-03"),
        ({"enum": ["a", 1]}, 1),
        ({"const": "fest"}, "fest"),
        ({"type": "object"}, {"frei": 1}),
        ({"not": TEXT}, True),
    ]
)


def as_object(fields):
    schemas = {f"f{n}": schema for n, ((schema, _), _) in enumerate(fields)}
    values = {f"f{n}": value for n, ((_, value), _) in enumerate(fields)}
    return record(schemas, [f"f{n}" for n, (_, required) in enumerate(fields) if required]), values


def objects(below):
    return st.lists(st.tuples(below, st.booleans()), min_size=1, max_size=5).map(as_object)


def grown(below):
    return st.one_of(
        objects(below),
        below.map(lambda p: ({"type": "array", "items": p[0], "minItems": 2, "maxItems": 5000}, [p[1], p[1]])),
        below.map(lambda p: ({"allOf": [p[0]], "description": "d"}, p[1])),
        st.tuples(below, below).map(lambda pair: ({"anyOf": [pair[0][0], pair[1][0]]}, pair[1][1])),
    )


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "llamacpp"])
@given(objects(st.recursive(LEAVES, grown, max_leaves=6)))
def test_any_schema_is_only_ever_loosened(provider, pair):
    schema, value = pair
    assert takes(schema, value) and takes(fitted(provider, schema).schema, value)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_recursion_and_a_union_at_the_root_find_a_form(provider):
    tree = record({"name": TEXT, "below": {"type": "array", "items": {"$ref": "#"}}}, ["name", "below"])
    assert takes(fitted(provider, tree).schema, {"name": "a", "below": [{"name": "b", "below": []}]})
    union = {"oneOf": [record({"a": TEXT}, ["a"]), record({"a": {"type": "integer"}}, ["a"])]}
    schema = fitted(provider, union).schema
    assert [takes(schema, {"a": value}) for value in ("x", 1, [])] == [True, True, False]


@pytest.mark.parametrize(("count", "held"), [(16, True), (40, True), (41, False)])
def test_past_anthropics_unions_a_field_is_left_out_and_past_that_only_checked(count, held):
    found = fitted("anthropic", record({f"f{n}": {"type": ["string", "null"]} for n in range(count)}, []))
    assert (found.schema is not None, found.loosened is None) == (held, held)


def test_the_longest_list_of_values_goes_first_and_none_is_ever_shortened():
    lists = {"few": [1, 2], "many": list(range(600))}
    narrowed = record({name: {"type": "integer", "enum": values} for name, values in lists.items()}, list(lists))
    found = fitted("azure", narrowed, record({name: {"type": "integer"} for name in lists}, list(lists)))
    assert found.strict
    assert found.schema["properties"] == {"few": {"type": "integer", "enum": [1, 2]}, "many": {"type": "integer"}}


@pytest.mark.parametrize("provider", SCHEMA_RULES)
def test_the_stand_ins_refuse_a_schema_that_was_not_fitted(provider):
    with pytest.raises(Refused):
        SCHEMA_RULES[provider](record({"n": {"type": "integer", "minimum": 0}}, []))

"""Settings from another file, and `check` on a machine with no secrets."""

import pytest

import vorgang
from vorgang.process.folder import OTHER_SETTINGS, Folder

SETTINGS = """
store: "postgresql://vorgang:${DB_PASSWORD}@db.example.org/vorgang"
models:
  default: {provider: openai, base_url: "${MODEL_URL}", model: m, api_key: "${MODEL_KEY}"}
connections:
  post:
    type: smtp
    host: ${MAIL_HOST}
    port: ${MAIL_PORT}
    from: "${MAIL_FROM}"
    user: ${MAIL_USER}
    password: "${MAIL_PASSWORD}"
  postfach: {type: folder, path: .vorgang/inbox}
web:
  url: https://vorgang.example.org
  webhooks: {erp: {secret: "${HOOK}", types: Meldung eingegangen}}
"""


def test_check_needs_no_secrets_and_names_each_that_a_worker_will(claims, monkeypatch):
    (claims / "vorgang.yaml").write_text(SETTINGS)
    monkeypatch.setenv("MODEL_KEY", "")  # as a CI sets a secret that it withholds
    problems = vorgang.check(claims)
    assert [problem.warning for problem in problems] == [True] * 9, problems
    assert "${DB_PASSWORD} is not set here" in problems[0].message
    with pytest.raises(vorgang.VorgangError, match="is not set"):
        Folder(claims).settings()


def test_another_file_takes_the_place_of_the_settings(claims, monkeypatch):
    (staging := claims / "staging.yaml").write_text("language: en\nstore: staging.db\n")
    before = Folder(claims).stamp()
    monkeypatch.setenv(OTHER_SETTINGS, str(staging))
    assert (Folder(claims).settings().store, Folder(claims).language()) == ("staging.db", "en")
    assert Folder(claims).stamp() != before
    staging.unlink()
    with pytest.raises(vorgang.VorgangError, match="cannot be read"):
        Folder(claims).settings()

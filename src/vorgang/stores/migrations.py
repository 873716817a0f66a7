"""The format of a store, as numbered steps. A released step is never edited: a change is a new one."""

import re

from vorgang.core.errors import Problem
from vorgang.ports import StoreError

APPLICATION_ID = 0x566F7267  # "Vorg": tells our file, and our lock, from another program's

# Times are microseconds since 1970 in UTC, and costs are billionths. All that customers wrote sits in
# `payloads`, `files`, `runs`, `verdicts` and `learners`, apart from the skeleton that the hash chain covers.
_V1 = """
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL,
    time INTEGER NOT NULL, recorded INTEGER NOT NULL, author TEXT NOT NULL, origin TEXT NOT NULL,
    cause TEXT, correlation TEXT NOT NULL, definition TEXT NOT NULL, run TEXT,
    digest BLOB NOT NULL, hash BLOB NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT, WITHOUT ROWID;
CREATE INDEX events_by_correlation ON events (correlation) WHERE cause IS NULL;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE work (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL,
    rank INTEGER NOT NULL, lane TEXT NOT NULL, definition TEXT NOT NULL, due INTEGER NOT NULL,
    token TEXT, takeovers INTEGER NOT NULL, counts TEXT NOT NULL
) STRICT;
CREATE INDEX work_by_due ON work (lane, due);
CREATE INDEX work_by_case ON work (case_id);
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;

CREATE TABLE items (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, kind TEXT NOT NULL, step TEXT,
    trigger_version INTEGER NOT NULL, role TEXT, due INTEGER, reason TEXT, opened INTEGER NOT NULL, closed INTEGER
) STRICT;
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;

CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE calls (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, run TEXT NOT NULL, step TEXT NOT NULL, definition TEXT NOT NULL,
    correlation TEXT NOT NULL, model TEXT NOT NULL, repair INTEGER NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, outcome TEXT NOT NULL, seconds REAL NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, cost INTEGER,
    version INTEGER NOT NULL
) STRICT;
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;

CREATE TABLE claims (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, file_version TEXT NOT NULL, day TEXT NOT NULL,
    verdict TEXT NOT NULL
) STRICT;

CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);

CREATE TABLE definitions (id TEXT PRIMARY KEY, files TEXT NOT NULL) STRICT;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL) STRICT;
"""

_V1_POSTGRES = """
CREATE TABLE format (version BIGINT NOT NULL);
INSERT INTO format VALUES (0);

CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'events are append-only'; END $$;
CREATE TRIGGER events_never_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse();
CREATE TRIGGER payloads_never_change BEFORE UPDATE OR TRUNCATE ON payloads EXECUTE FUNCTION refuse();

-- Every run leaves a dead row here. The default would wait for a fifth of all the waiting timers to be dead.
ALTER TABLE work SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
ALTER TABLE cases SET (fillfactor = 80);
"""

_V2 = """
CREATE INDEX cases_by_start ON events (recorded, case_id) WHERE version = 1;
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;

ALTER TABLE cases ADD COLUMN erased INTEGER; -- when; from then on the case takes no change
CREATE INDEX files_by_case ON case_files (case_id);
ALTER TABLE runs ADD COLUMN expired INTEGER; -- when retention took the content out of its trail
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';
"""

_V3 = """
CREATE TABLE users (name TEXT PRIMARY KEY, roles TEXT NOT NULL, created INTEGER NOT NULL, revoked INTEGER) STRICT;
CREATE TABLE secrets (hash TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER) STRICT;

CREATE TABLE feed (number INTEGER PRIMARY KEY /* counts */, case_id TEXT NOT NULL, version INTEGER NOT NULL) STRICT;
INSERT INTO feed (case_id, version) SELECT case_id, version FROM events ORDER BY case_id, version;
CREATE TABLE drafts (
    author TEXT NOT NULL, file TEXT NOT NULL, base TEXT, body TEXT, saved INTEGER NOT NULL, PRIMARY KEY (author, file)
) STRICT;
CREATE TABLE publications ( -- the activations that came from the editor
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, author TEXT NOT NULL, drafter TEXT NOT NULL, note TEXT NOT NULL
) STRICT;
CREATE TABLE trial_days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;
"""

# A sealed store is migrated too, and refuses every change to the rows that it has. So what is derived gets a new table.
_V4 = r"""
ALTER TABLE activations ADD COLUMN source TEXT; -- JSON: the copy of the folder that it came from, if known
ALTER TABLE activations ADD COLUMN removed_gates TEXT; -- JSON: what admins are told of while it is in force
ALTER TABLE calls ADD COLUMN answered_by TEXT; -- the model, as its provider names it

CREATE TABLE closings (case_id TEXT PRIMARY KEY, time INTEGER NOT NULL) STRICT, WITHOUT ROWID; -- the closed cases
INSERT INTO closings SELECT case_id, CASE type WHEN 'vorgang.erased' THEN 0 ELSE recorded END FROM (
    SELECT case_id, version, closes, max(version) OVER (PARTITION BY case_id) AS latest FROM (
        SELECT case_id, version,
            CAST(replace(body, '\u0000', '\u0020')/* json */ -> 'notes' -> 'closes' AS text) AS closes
        FROM payloads WHERE body LIKE '%"closes":%'
    ) AS noted WHERE closes IS NOT NULL
) AS turns JOIN events USING (case_id, version) WHERE version = latest AND closes = 'true';

CREATE TABLE answers ( -- of supervised agents
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL, time INTEGER NOT NULL,
    source TEXT NOT NULL, passed INTEGER NOT NULL
) STRICT;
CREATE INDEX answers_by_step ON answers (step, time);
CREATE TABLE verdicts ( -- `number` counts a step's rows as they came, and `touched` as they were last changed
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, time INTEGER NOT NULL, author TEXT NOT NULL,
    truth TEXT NOT NULL, said TEXT, source TEXT NOT NULL, setup TEXT, probability REAL, drawn INTEGER NOT NULL,
    fair INTEGER NOT NULL, held INTEGER NOT NULL, passed INTEGER NOT NULL, question TEXT NOT NULL,
    first_said TEXT, number INTEGER NOT NULL, touched INTEGER NOT NULL
) STRICT;
CREATE INDEX verdicts_by_step ON verdicts (step, touched);
CREATE INDEX verdicts_by_case ON verdicts (case_id);
CREATE TABLE autonomy (step TEXT PRIMARY KEY, revision INTEGER NOT NULL, state TEXT NOT NULL) STRICT;
CREATE TABLE learners (step TEXT PRIMARY KEY, id TEXT NOT NULL, arrays BLOB NOT NULL) STRICT;

ALTER TABLE items ADD COLUMN assigned_to TEXT;
CREATE TABLE digests ( -- `told` is JSON: the items that the last mail knew of
    id TEXT PRIMARY KEY, due INTEGER NOT NULL, told TEXT NOT NULL
) STRICT;
CREATE TABLE signing (number INTEGER PRIMARY KEY, secret BLOB NOT NULL) STRICT; -- one row, for customers' links
CREATE INDEX degraded_runs ON runs (started) WHERE ending = 'completed degraded';
"""

# Texts sort by their bytes, as in SQLite, whatever the server's language.
_POSTGRES_TYPES = {"TEXT": 'TEXT COLLATE "C"', "INTEGER": "BIGINT", "BLOB": "BYTEA", "REAL": "DOUBLE PRECISION"}


def _for_postgres(script: str) -> str:
    """The same tables and indexes. Triggers are written for each database."""
    script = re.sub(r"CREATE TRIGGER .*| STRICT(, WITHOUT ROWID)?", "", script)
    script = script.replace("/* counts */", "GENERATED BY DEFAULT AS IDENTITY").replace("/* json */", "::json")
    return re.sub(r"\b(TEXT|INTEGER|BLOB|REAL)\b", lambda found: _POSTGRES_TYPES[found[0]], script)


SQLITE = (_V1, _V2, _V3, _V4)
POSTGRES = (_for_postgres(_V1) + _V1_POSTGRES, _for_postgres(_V2), _for_postgres(_V3), _for_postgres(_V4))


def known(version: int, place: str) -> int:
    """Returns the store's format, or raises StoreError if a newer Vorgang has written it."""
    if version > len(SQLITE):
        cause = f"The store has format {version}, and this Vorgang knows formats up to {len(SQLITE)}. Upgrade Vorgang."
        raise StoreError(Problem(cause, place))
    return version

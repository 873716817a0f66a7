PRAGMA journal_mode = wal;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 4;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL, source TEXT, removed_gates TEXT) STRICT;
INSERT INTO activations VALUES(1,'c212ee47cbaacf43',1772701200000000,'{"host": "vm", "folder": "/tmp/tmpwh6gtfq6/1", "store": ".vorgang/store.db"}','[]');
INSERT INTO activations VALUES(2,'ce7c7680fd078c61',1772701200000000,'{"host": "vm", "folder": "/tmp/tmpwh6gtfq6/1", "store": ".vorgang/store.db"}','[]');
CREATE TABLE answers ( -- of supervised agents
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL, time INTEGER NOT NULL,
    source TEXT NOT NULL, passed INTEGER NOT NULL
) STRICT;
CREATE INDEX answers_by_step ON answers (step, time);
CREATE TABLE autonomy (step TEXT PRIMARY KEY, revision INTEGER NOT NULL, state TEXT NOT NULL) STRICT;
CREATE TABLE calls (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, run TEXT NOT NULL, step TEXT NOT NULL, definition TEXT NOT NULL,
    correlation TEXT NOT NULL, model TEXT NOT NULL, repair INTEGER NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, outcome TEXT NOT NULL, seconds REAL NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, cost INTEGER,
    version INTEGER NOT NULL
, answered_by TEXT) STRICT;
INSERT INTO calls VALUES('ppce2lprnlqpoygl','waiting','3oumlkkyct3zeh3uytue','reader','ce7c7680fd078c61','69a946101a982ed438f5b21511c5c6b5','default',0,1772701200000000,'2026-03-05','accepted',0.00011184899994987063,67,4,0,0,NULL,1,NULL);
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO case_files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE INDEX files_by_case ON case_files (case_id);
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
, erased INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO cases VALUES('erased',3,X'FB889CB6A50CD5D2BE0E2E750FC8804646895D01C952A7D66117726B938EE951',1772701200000000);
INSERT INTO cases VALUES('queued',1,X'E3CFB67A95608D5549F0CE772FFEDF9592B9DA9B202CDFC33BCDE42C256759D9',NULL);
INSERT INTO cases VALUES('waiting',3,X'D55C5616504B5E31B7641D9D404A975D76F975F3A18278E3492ABBC46D0E7E14',NULL);
CREATE TABLE claims (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, file_version TEXT NOT NULL, day TEXT NOT NULL,
    verdict TEXT NOT NULL
) STRICT;
CREATE TABLE closings (case_id TEXT PRIMARY KEY, time INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO closings VALUES('erased',1772701200000000);
CREATE TABLE days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;
INSERT INTO days VALUES('2026-03-05',1,0);
CREATE TABLE definitions (id TEXT PRIMARY KEY, files TEXT NOT NULL) STRICT;
INSERT INTO definitions VALUES('c212ee47cbaacf43','{"events.yaml":"Asked: {from: outside, fields: {text: text, scan: optional file}}\nRead: {fields: {amount: money}}\nDue: {}\nSent: {}\n","mail.md":"---\nkind: effect\nlistens: Read\napproval: clerk\ncall: {to: a@example.org, subject: Betrag, text: ''{{ event.amount | money }}''}\nrepeat: never\nwrites: Sent\n---\nDo it.\n","reader.md":"---\nlistens: Asked\nwrites: Read\n---\nDo it.\n","timer.md":"---\nkind: timer\nlistens: Read\nwait: 7 days\nwrites: Due\n---\nDo it.\n"}');
INSERT INTO definitions VALUES('ce7c7680fd078c61','{"events.yaml":"Asked: {from: outside, fields: {text: text, scan: optional file}}\nRead: {fields: {amount: money}}\nDue: {}\nSent: {}\n","mail.md":"---\nkind: effect\nlistens: Read\napproval: clerk\ncall: {to: a@example.org, subject: Betrag, text: ''{{ event.amount | money }}''}\nrepeat: never\nwrites: Sent\n---\nDo it.\n","reader.md":"---\nlistens: Asked\nwrites: Read\n---\nLies den Betrag.\n","timer.md":"---\nkind: timer\nlistens: Read\nwait: 7 days\nwrites: Due\n---\nDo it.\n"}');
CREATE TABLE digests ( -- `told` is JSON: the items that the last mail knew of
    id TEXT PRIMARY KEY, due INTEGER NOT NULL, told TEXT NOT NULL
) STRICT;
CREATE TABLE drafts (
    author TEXT NOT NULL, file TEXT NOT NULL, base TEXT, body TEXT, saved INTEGER NOT NULL, PRIMARY KEY (author, file)
) STRICT;
INSERT INTO drafts VALUES('editor','reader.md','---
listens: Asked
writes: Read
---
Lies den Betrag.
','---
listens: Asked
writes: Read
---
Lies den Betrag.
Bitte.
',1772701200000000);
CREATE TABLE events (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL,
    time INTEGER NOT NULL, recorded INTEGER NOT NULL, author TEXT NOT NULL, origin TEXT NOT NULL,
    cause TEXT, correlation TEXT NOT NULL, definition TEXT NOT NULL, run TEXT,
    digest BLOB NOT NULL, hash BLOB NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT, WITHOUT ROWID;
INSERT INTO events VALUES('erased',1,'rwff3u4zsqchuw32','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946104af4138e2a673fe438fa03c7','ce7c7680fd078c61',NULL,X'B8437318CDCFAE0A45C801BE4487177181D0A5A540AD19BC434912737DBEC734',X'0533C8C1257E9DDE5C4FE68E55741C7B81E4766AC2B1AD1735AE89897F4A1D02');
INSERT INTO events VALUES('erased',2,'ttgww4hlqs25kiw5','vorgang.cancelled',1772701200000000,1772701200000000,'clerk','person',NULL,'69a9461072b0220e6bdb0653e6bd668b','ce7c7680fd078c61',NULL,X'68125591179BF15ECF4E20E8D0F60627BECA78A00E7E96E8CFA9B8F597B4FDF7',X'1AD1D1E7BCDF87CDA8AA0BDD12A5EBB3E2107BA67DCE5959A59C9B21A2758AA5');
INSERT INTO events VALUES('erased',3,'akbsnmulyvoi6cdf','vorgang.erased',1772701200000000,1772701200000000,'clerk','person',NULL,'69a94610a27e0fc15824ec7c5d4a13a7','ce7c7680fd078c61',NULL,X'AAA023BB0D950284A0B3C7DD64232C11EADF3DCBCF9BBD4B3293F490394A977C',X'FB889CB6A50CD5D2BE0E2E750FC8804646895D01C952A7D66117726B938EE951');
INSERT INTO events VALUES('queued',1,'5udaypjq7h2tcvbf','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610ed6836545edb4ec72fa53257','ce7c7680fd078c61',NULL,X'4D6183B5DB734E175274EEBA1731DF2C41091E132B3E964CAEFAB8328BBC3BDE',X'E3CFB67A95608D5549F0CE772FFEDF9592B9DA9B202CDFC33BCDE42C256759D9');
INSERT INTO events VALUES('waiting',1,'swghrruvoicfjvor','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946101a982ed438f5b21511c5c6b5','ce7c7680fd078c61',NULL,X'393DEE67C6E9A33B2A4622533BFE942DCD3DE8BFA980E4538B1318DCDDC3181C',X'8E3EA0442264BAF1BD5A0EF3BA2259BBDF16146C5BDE0D71275E65910D4FA3AA');
INSERT INTO events VALUES('waiting',2,'pv2mk4ze6hiacduo','Read',1772701200000000,1772701200000000,'reader','model','swghrruvoicfjvor','69a946101a982ed438f5b21511c5c6b5','ce7c7680fd078c61','3oumlkkyct3zeh3uytue',X'0E19FFA52278E9B3AB4628177CB8C469915D7FEDF3543B503543E3264A399CD0',X'E1FC8E53CEB196BD30F6E59298DA5E8E74DD121714241BE5AF9D97777FF89F01');
INSERT INTO events VALUES('waiting',3,'iprufjxgsufwy4cy','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','pv2mk4ze6hiacduo','69a946101a982ed438f5b21511c5c6b5','ce7c7680fd078c61','3oumlkkxg5d6di3inn7g',X'EE58864BDDBED335E1672C7E680B7CC297D29FBFD43168CBA35A27C7D84EA0AB',X'D55C5616504B5E31B7641D9D404A975D76F975F3A18278E3492ABBC46D0E7E14');
CREATE INDEX cases_by_start ON events (recorded, case_id) WHERE version = 1;
CREATE INDEX events_by_correlation ON events (correlation) WHERE cause IS NULL;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE feed (number INTEGER PRIMARY KEY /* counts */, case_id TEXT NOT NULL, version INTEGER NOT NULL) STRICT;
INSERT INTO feed VALUES(1,'waiting',1);
INSERT INTO feed VALUES(2,'waiting',2);
INSERT INTO feed VALUES(3,'waiting',3);
INSERT INTO feed VALUES(4,'erased',1);
INSERT INTO feed VALUES(5,'erased',2);
INSERT INTO feed VALUES(6,'erased',3);
INSERT INTO feed VALUES(7,'queued',1);
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
INSERT INTO files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa',X'7363616E');
CREATE TABLE items (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, kind TEXT NOT NULL, step TEXT,
    trigger_version INTEGER NOT NULL, role TEXT, due INTEGER, reason TEXT, opened INTEGER NOT NULL, closed INTEGER
, assigned_to TEXT) STRICT;
INSERT INTO items VALUES('iprufjxgsufwy4cy','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL,NULL);
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO keys VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','5udaypjq7h2tcvbf','queued');
CREATE TABLE learners (step TEXT PRIMARY KEY, id TEXT NOT NULL, arrays BLOB NOT NULL) STRICT;
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;
INSERT INTO moves VALUES(1,'ml7xvoernvrzs7zp','restored',1772701200000000,NULL);
INSERT INTO moves VALUES(2,'vmrhynqpm6bs7img','released',1772701200000000,'admin');
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO payloads VALUES('waiting',1,X'20D96C98F007E5237799EA1A5CFD685D','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.txt","type":"text/plain","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO payloads VALUES('waiting',2,X'FF4C7904CF0B5D54E3B0501E05794DAD','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO payloads VALUES('waiting',3,X'5F7D2E7A2411E50F19E834D157AB0FA0','{"data":{"step":"mail","action":"3b2c31ee-6d9c-5944-9ce6-f210e77eaf08","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"3b2c31ee-6d9c-5944-9ce6-f210e77eaf08","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<3b2c31ee-6d9c-5944-9ce6-f210e77eaf08@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO payloads VALUES('erased',3,X'A6125FDBA041B378BA80A4A44243A701','{"data":{"by":"clerk"},"notes":{"closes":true}}');
INSERT INTO payloads VALUES('queued',1,X'C41B7924327FA88CE075F41E504847C8','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE publications ( -- the activations that came from the editor
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, author TEXT NOT NULL, drafter TEXT NOT NULL, note TEXT NOT NULL
) STRICT;
INSERT INTO publications VALUES(2,'2hoh5wpc7fy3vtos','editor','editor','Auf Deutsch.');
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
, expired INTEGER) STRICT;
INSERT INTO runs VALUES('3oumlkkyct3zeh3uytue','waiting','reader',1,'69a946101a982ed438f5b21511c5c6b5','ce7c7680fd078c61',1772701200000000,0.005519491000086418,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"ppce2lprnlqpoygl","model":"default","outcome":"accepted","seconds":0.0,"bytes":19,"answer":"{\"amount\": 1200.50}","settings":"eada3405"}]',NULL);
INSERT INTO runs VALUES('3oumlkkxg5d6di3inn7g','waiting','mail',2,'69a946101a982ed438f5b21511c5c6b5','ce7c7680fd078c61',1772701200000000,0.021660483999767166,'goal reached','[]',NULL);
INSERT INTO runs VALUES('3oumlkkmvz63zlheg7jz','waiting','timer',2,'69a946101a982ed438f5b21511c5c6b5','ce7c7680fd078c61',1772701200000000,0.0002603970001473499,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]',NULL);
CREATE INDEX degraded_runs ON runs (started) WHERE ending = 'completed degraded';
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';
CREATE TABLE secrets (hash TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER) STRICT;
INSERT INTO secrets VALUES('80d07fa7964ebd052281914f369af3c58174e6dc72bb726de6b8df066a18ccf1','editor','token',NULL);
INSERT INTO secrets VALUES('8e99afcf4d40be2a46bdd9f1b74e6445ebf55d58a0d8d2c6389c3ff56714fbe7','clerk','token',NULL);
INSERT INTO secrets VALUES('e9e38507eea7b0b44d9d44f0c11d7c851770bd9eea4e8c40dca8bd7df452af79','clerk','session',1772744400000000);
CREATE TABLE signing (number INTEGER PRIMARY KEY, secret BLOB NOT NULL) STRICT;
CREATE TABLE trial_days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;
INSERT INTO trial_days VALUES('2026-03-05',2,250000000);
CREATE TABLE users (name TEXT PRIMARY KEY, roles TEXT NOT NULL, created INTEGER NOT NULL, revoked INTEGER) STRICT;
INSERT INTO users VALUES('editor','["editor"]',1772701200000000,NULL);
INSERT INTO users VALUES('clerk','["clerk"]',1772701200000000,NULL);
INSERT INTO users VALUES('gone','["clerk"]',1772701200000000,1772701200000000);
CREATE TABLE verdicts ( -- `number` counts a step's rows as they came, and `touched` as they were last changed
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, time INTEGER NOT NULL, author TEXT NOT NULL,
    truth TEXT NOT NULL, said TEXT, source TEXT NOT NULL, setup TEXT, probability REAL, drawn INTEGER NOT NULL,
    fair INTEGER NOT NULL, held INTEGER NOT NULL, passed INTEGER NOT NULL, question TEXT NOT NULL,
    first_said TEXT, number INTEGER NOT NULL, touched INTEGER NOT NULL
) STRICT;
CREATE INDEX verdicts_by_case ON verdicts (case_id);
CREATE INDEX verdicts_by_step ON verdicts (step, touched);
CREATE TABLE work (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL,
    rank INTEGER NOT NULL, lane TEXT NOT NULL, definition TEXT NOT NULL, due INTEGER NOT NULL,
    token TEXT, takeovers INTEGER NOT NULL, counts TEXT NOT NULL
) STRICT;
INSERT INTO work VALUES('3oumlkkmvz63zlheg7jz','waiting',2,'timer',1,'','ce7c7680fd078c61',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO work VALUES('3oumlkky6y3v7txwrk63','queued',1,'reader',1,'default','ce7c7680fd078c61',1772701200000000,NULL,0,'{}');
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE INDEX work_by_case ON work (case_id);
CREATE INDEX work_by_due ON work (lane, due);
pragma user_version=4;
pragma application_id=1450144359;

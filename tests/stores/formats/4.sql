PRAGMA journal_mode = wal;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 4;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL, source TEXT, removed_gates TEXT) STRICT;
INSERT INTO activations VALUES(1,'c212ee47cbaacf43',1772701200000000,'{"host": "vm", "folder": "/tmp/tmpynzhtbzm/1", "store": ".vorgang/store.db"}','[]');
INSERT INTO activations VALUES(2,'ce7c7680fd078c61',1772701200000000,'{"host": "vm", "folder": "/tmp/tmpynzhtbzm/1", "store": ".vorgang/store.db"}','[]');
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
INSERT INTO calls VALUES('ut7zegv3pwpsn5ia','waiting','3oumlkkkcpmdiqopbd6g','reader','ce7c7680fd078c61','69a94610fb2dba3733d8db2191b5b411','default',0,1772701200000000,'2026-03-05','accepted',0.00025807299971347675,67,4,0,0,NULL,1,'scripted');
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO case_files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE INDEX files_by_case ON case_files (case_id);
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
, erased INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO cases VALUES('erased',3,X'241DC8E56C958C0B915C1DE985A0CC561ECF9CB03125B544C6C1BCCD8ED4F9C0',1772701200000000);
INSERT INTO cases VALUES('queued',1,X'42C013759CFBB044777C43B3CF435A4B65D21914CC42DB3B5AB05BF9D96E9E55',NULL);
INSERT INTO cases VALUES('waiting',3,X'50768E7420E7B3DD7F9B0715892CCC63F3CB35BBB5233341D5C99A7F6F2A5834',NULL);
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
INSERT INTO events VALUES('erased',1,'xaameai5q3qcxra3','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946105f0e7a8ad39b41f79c373c84','ce7c7680fd078c61',NULL,X'7D22CBF428A7E2251F4FAD9B38887767139D08EA4C5E460F8AED36CA4C559E0F',X'1694A040A139ABFC3083F23284CA16165A9A58B203B9F655AB0E18A72E94D926');
INSERT INTO events VALUES('erased',2,'in37cmfs6ifjw6ix','vorgang.cancelled',1772701200000000,1772701200000000,'clerk','person',NULL,'69a946100247711cd06bfd44c61d72a1','ce7c7680fd078c61',NULL,X'419B6B4F34D5F230DC186F8FADFF1BAE1D68A088AC0217E330EDA506FBD9A865',X'55684E33CBC6E64DDA7E9F1FFAEF28CBAFD419A15B40DA8ACAAFD8273228D96A');
INSERT INTO events VALUES('erased',3,'cmajpcxfympnefij','vorgang.erased',1772701200000000,1772701200000000,'clerk','person',NULL,'69a9461013cbf2392af1dc57ad7e7c3d','ce7c7680fd078c61',NULL,X'56B4C8B964AFE1A9035E3F0A8E529D958E4B7F41F781CA0435C07B1854D69274',X'241DC8E56C958C0B915C1DE985A0CC561ECF9CB03125B544C6C1BCCD8ED4F9C0');
INSERT INTO events VALUES('queued',1,'qn7fzy75q5y5r7ce','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a9461058381e391e2a8b0148c1d31d','ce7c7680fd078c61',NULL,X'8ED5A9E3E45D540DCB3EA7E9317ABC7EA2D5F48BA52AD0818428E635E0461344',X'42C013759CFBB044777C43B3CF435A4B65D21914CC42DB3B5AB05BF9D96E9E55');
INSERT INTO events VALUES('waiting',1,'7fxsem3qpke44xkn','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610fb2dba3733d8db2191b5b411','ce7c7680fd078c61',NULL,X'E458490873D9FC1F9A43BA387C67066FFB5470C89CBE096F362DFB3AF284817F',X'D917013603C83101E6F1A7DA2C657D4E6F4E1D92909C7A0B881747E989C89305');
INSERT INTO events VALUES('waiting',2,'2e6ltqfanhcaekbx','Read',1772701200000000,1772701200000000,'reader','model','7fxsem3qpke44xkn','69a94610fb2dba3733d8db2191b5b411','ce7c7680fd078c61','3oumlkkkcpmdiqopbd6g',X'472D11724ACFC0FC5EEA30121524EEF569A4AB6F9B05888B8239D909EE9E3244',X'A185D40C464B99539BAD592424D04056692AB9D875661E52FB1AE95039CF6713');
INSERT INTO events VALUES('waiting',3,'at3euzczkkznbsea','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','2e6ltqfanhcaekbx','69a94610fb2dba3733d8db2191b5b411','ce7c7680fd078c61','3oumlkkcmlajmetfcfwf',X'381F275D9B33C35944C287E940216A40E19EB441ED365465E3B72C404BC5DF5C',X'50768E7420E7B3DD7F9B0715892CCC63F3CB35BBB5233341D5C99A7F6F2A5834');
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
) STRICT;
INSERT INTO items VALUES('at3euzczkkznbsea','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL);
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO keys VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','qn7fzy75q5y5r7ce','queued');
CREATE TABLE learners (step TEXT PRIMARY KEY, id TEXT NOT NULL, arrays BLOB NOT NULL) STRICT;
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;
INSERT INTO moves VALUES(1,'z3kdremjmasylc2i','restored',1772701200000000,NULL);
INSERT INTO moves VALUES(2,'m3nw2rlhslnzr5gw','released',1772701200000000,'admin');
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO payloads VALUES('waiting',1,X'EB35D3FBD7010BC2AC96767072DCCA64','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.txt","type":"text/plain","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO payloads VALUES('waiting',2,X'75DCC338F9C5BEB7F9293535CAADF25A','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO payloads VALUES('waiting',3,X'21377CD11E38E1AFD3D4FD9274693DC5','{"data":{"step":"mail","action":"efeeb268-d3c9-5c4d-9968-4314a6906f28","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"efeeb268-d3c9-5c4d-9968-4314a6906f28","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<efeeb268-d3c9-5c4d-9968-4314a6906f28@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO payloads VALUES('erased',3,X'4FA921948C98ECF56330076C049CEACB','{"data":{"by":"clerk"},"notes":{"closes":true}}');
INSERT INTO payloads VALUES('queued',1,X'0B0C4EEB5E1A1A74EA3976EE728094EF','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE publications ( -- the activations that came from the editor
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, author TEXT NOT NULL, drafter TEXT NOT NULL, note TEXT NOT NULL
) STRICT;
INSERT INTO publications VALUES(2,'myyfrf6n35ax3pco','editor','editor','Auf Deutsch.');
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
, expired INTEGER) STRICT;
INSERT INTO runs VALUES('3oumlkkkcpmdiqopbd6g','waiting','reader',1,'69a94610fb2dba3733d8db2191b5b411','ce7c7680fd078c61',1772701200000000,0.008007524000277044,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"ut7zegv3pwpsn5ia","model":"default","outcome":"accepted","seconds":0.0,"bytes":19,"answer":"{\"amount\": 1200.50}","settings":"eada3405"}]',NULL);
INSERT INTO runs VALUES('3oumlkkcmlajmetfcfwf','waiting','mail',2,'69a94610fb2dba3733d8db2191b5b411','ce7c7680fd078c61',1772701200000000,0.033405618999495346,'goal reached','[]',NULL);
INSERT INTO runs VALUES('3oumlkk6nedcpg3frgyq','waiting','timer',2,'69a94610fb2dba3733d8db2191b5b411','ce7c7680fd078c61',1772701200000000,0.0003125430002910434,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]',NULL);
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';
CREATE TABLE secrets (hash TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER) STRICT;
INSERT INTO secrets VALUES('2ccc5c72fc503d3b1e21065bcc6a659043b3827f0567a73c99de50d1a8eef71b','editor','token',NULL);
INSERT INTO secrets VALUES('dfc9e2c82e8245e0ef1bb403a4d74b9b980ca80afeff52defc852667b45a162a','clerk','token',NULL);
INSERT INTO secrets VALUES('7b3724010cffb86496eccfa5f06268036fa277287d0b239ad3bd49f3ed859ce9','clerk','session',1772744400000000);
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
INSERT INTO work VALUES('3oumlkk6nedcpg3frgyq','waiting',2,'timer',1,'','ce7c7680fd078c61',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO work VALUES('3oumlkk7evl4uami2cpx','queued',1,'reader',1,'default','ce7c7680fd078c61',1772701200000000,NULL,0,'{}');
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE INDEX work_by_case ON work (case_id);
CREATE INDEX work_by_due ON work (lane, due);
pragma user_version=4;
pragma application_id=1450144359;

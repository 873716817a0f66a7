PRAGMA journal_mode = wal;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 4;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL, source TEXT, removed_gates TEXT) STRICT;
INSERT INTO activations VALUES(1,'c212ee47cbaacf43',1772701200000000,'{"host": "vm", "folder": "/tmp/tmpiypjvk37/1", "store": ".vorgang/store.db"}','[]');
INSERT INTO activations VALUES(2,'ce7c7680fd078c61',1772701200000000,'{"host": "vm", "folder": "/tmp/tmpiypjvk37/1", "store": ".vorgang/store.db"}','[]');
CREATE TABLE calls (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, run TEXT NOT NULL, step TEXT NOT NULL, definition TEXT NOT NULL,
    correlation TEXT NOT NULL, model TEXT NOT NULL, repair INTEGER NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, outcome TEXT NOT NULL, seconds REAL NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, cost INTEGER,
    version INTEGER NOT NULL
) STRICT;
INSERT INTO calls VALUES('afubj4q32hlo4eqs','waiting','3oumlkkq2yvgjd3ahwrz','reader','ce7c7680fd078c61','69a94610f21e0509ca52ad4708834d97','default',0,1772701200000000,'2026-03-05','accepted',0.0005479120000018156,67,4,0,0,NULL,1);
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO case_files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE INDEX files_by_case ON case_files (case_id);
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
, erased INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO cases VALUES('erased',3,X'8D6776D863852A29D8B4C1116CDA5798AAAD784C3E4D7BFABF570A745E123DC1',1772701200000000);
INSERT INTO cases VALUES('queued',1,X'1F1EC68DE44AB02C2C563B1AE3D1815E40FE376B4FAC4738B173042BC1D119F4',NULL);
INSERT INTO cases VALUES('waiting',3,X'AA68DE8AE859C711D8CC307E6FF133C6E47189452B1EE452FC68958312A0E816',NULL);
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
INSERT INTO events VALUES('erased',1,'qfo6su4ejahv25bt','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610282afda8b01f77da89181024','ce7c7680fd078c61',NULL,X'B86FFA2469D8461C1F36912B56BAB0BB556563B4D62FF2801A8B7474E8174468',X'9F80694CE32D35F923C214835F3871BE6EBFE30E491D81BDAFD871CE623631F0');
INSERT INTO events VALUES('erased',2,'kqmhomhmgixj4pfk','vorgang.cancelled',1772701200000000,1772701200000000,'clerk','person',NULL,'69a94610826e6698a137290c2ae353d2','ce7c7680fd078c61',NULL,X'F8CB3CD0A118F88907C3AD152AA887131CE3D8096AFBF2FDE2EF3AF5E1DF0D6F',X'7314830ADDA2AF6164A216FCA93E88392D70CD4D4740EB5F39426D9DEFE3E479');
INSERT INTO events VALUES('erased',3,'ekvh3bjkfxpg4jss','vorgang.erased',1772701200000000,1772701200000000,'clerk','person',NULL,'69a94610b047548553a99ab119bca4af','ce7c7680fd078c61',NULL,X'34E601515FD5BC0BE28B1DFE42EB4C05355BCFE407C06A12CDD571585DE41619',X'8D6776D863852A29D8B4C1116CDA5798AAAD784C3E4D7BFABF570A745E123DC1');
INSERT INTO events VALUES('queued',1,'b6xcwae247kgbnmf','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946104c6e8e0868321cf59347b864','ce7c7680fd078c61',NULL,X'1E86C37623E42AAB10A3A6781F9276DD2FC03BCF25E1C39F69A60FBA1A777F6E',X'1F1EC68DE44AB02C2C563B1AE3D1815E40FE376B4FAC4738B173042BC1D119F4');
INSERT INTO events VALUES('waiting',1,'qcj7o364jcuqfpok','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610f21e0509ca52ad4708834d97','ce7c7680fd078c61',NULL,X'B1CF6EE0A9CB9421A4F6A9DDA5AB85547F30DA368AAF472668EF030398B55CDA',X'C0DAD5F9FBCA211F3E02196B44A92DD6CAD63BB22486037189164402AA71A768');
INSERT INTO events VALUES('waiting',2,'ejemop2fo4qewsrs','Read',1772701200000000,1772701200000000,'reader','model','qcj7o364jcuqfpok','69a94610f21e0509ca52ad4708834d97','ce7c7680fd078c61','3oumlkkq2yvgjd3ahwrz',X'2727874A49321DAA7A1E2BA8BE0C7F62D67C72143AA5D745DF03CEBCFBAD40B5',X'328AF68DD3E04C2A454F70B9CEF4E09B28894DDAF60CCE51CFE8AF9BF5AC04FD');
INSERT INTO events VALUES('waiting',3,'sdwjfltvymhutt2y','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','ejemop2fo4qewsrs','69a94610f21e0509ca52ad4708834d97','ce7c7680fd078c61','3oumlkksmth3vdbmyrvw',X'3DADC20F246BF940AD8215BB7A25985883500F87BD3CC75A1B1E9E7A4FA37D42',X'AA68DE8AE859C711D8CC307E6FF133C6E47189452B1EE452FC68958312A0E816');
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
INSERT INTO items VALUES('sdwjfltvymhutt2y','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL);
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO keys VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','b6xcwae247kgbnmf','queued');
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;
INSERT INTO moves VALUES(1,'xyim5hcmtnads2to','restored',1772701200000000,NULL);
INSERT INTO moves VALUES(2,'gpbieprgpkoofk6w','released',1772701200000000,'admin');
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO payloads VALUES('waiting',1,X'277FADFCA036D83EF721D3E4F8EE6E34','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.txt","type":"text/plain","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO payloads VALUES('waiting',2,X'BF3EA0C793DC9D13BEE91A8E20697B16','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO payloads VALUES('waiting',3,X'CCB08E75FD5389F22807ECB54310F672','{"data":{"step":"mail","action":"f0adc51b-4fb1-59fe-a128-0ed1661d28b8","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"f0adc51b-4fb1-59fe-a128-0ed1661d28b8","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<f0adc51b-4fb1-59fe-a128-0ed1661d28b8@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO payloads VALUES('erased',3,X'D5731BC2B33BF1094C6A01274003BD3B','{"data":{"by":"clerk"},"notes":{"closes":true}}');
INSERT INTO payloads VALUES('queued',1,X'77F0255D5DF3D64BCF847AC617259999','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE publications ( -- the activations that came from the editor
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, author TEXT NOT NULL, drafter TEXT NOT NULL, note TEXT NOT NULL
) STRICT;
INSERT INTO publications VALUES(2,'nyjxtrrenhsstmhi','editor','editor','Auf Deutsch.');
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
, expired INTEGER) STRICT;
INSERT INTO runs VALUES('3oumlkkq2yvgjd3ahwrz','waiting','reader',1,'69a94610f21e0509ca52ad4708834d97','ce7c7680fd078c61',1772701200000000,0.006641229000024396,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"afubj4q32hlo4eqs","model":"default","outcome":"accepted","seconds":0.001,"bytes":19,"answer":"{\"amount\": 1200.50}","settings":"05491f39"}]',NULL);
INSERT INTO runs VALUES('3oumlkksmth3vdbmyrvw','waiting','mail',2,'69a94610f21e0509ca52ad4708834d97','ce7c7680fd078c61',1772701200000000,0.04540837700005795,'goal reached','[]',NULL);
INSERT INTO runs VALUES('3oumlkkecyr3ok3qrdkl','waiting','timer',2,'69a94610f21e0509ca52ad4708834d97','ce7c7680fd078c61',1772701200000000,0.00023940400001265516,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]',NULL);
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';
CREATE TABLE secrets (hash TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER) STRICT;
INSERT INTO secrets VALUES('f8e100c842513ea1374c1bb07bf04591ac76c59e6bb49ac0c8955efbf74eeb15','editor','token',NULL);
INSERT INTO secrets VALUES('f17f6acc6ac718af32b44d48283c3be923a147522a5fda689c4e5587f923cb1a','clerk','token',NULL);
INSERT INTO secrets VALUES('0140e460718298758bf7a570ed1291f283561df8d6695d1ec0c6be457ee3d0dc','clerk','session',1772744400000000);
CREATE TABLE trial_days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;
INSERT INTO trial_days VALUES('2026-03-05',2,250000000);
CREATE TABLE users (name TEXT PRIMARY KEY, roles TEXT NOT NULL, created INTEGER NOT NULL, revoked INTEGER) STRICT;
INSERT INTO users VALUES('editor','["editor"]',1772701200000000,NULL);
INSERT INTO users VALUES('clerk','["clerk"]',1772701200000000,NULL);
INSERT INTO users VALUES('gone','["clerk"]',1772701200000000,1772701200000000);
CREATE TABLE work (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL,
    rank INTEGER NOT NULL, lane TEXT NOT NULL, definition TEXT NOT NULL, due INTEGER NOT NULL,
    token TEXT, takeovers INTEGER NOT NULL, counts TEXT NOT NULL
) STRICT;
INSERT INTO work VALUES('3oumlkkecyr3ok3qrdkl','waiting',2,'timer',1,'','ce7c7680fd078c61',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO work VALUES('3oumlkkww45jyhkbyrjd','queued',1,'reader',1,'default','ce7c7680fd078c61',1772701200000000,NULL,0,'{}');
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE INDEX work_by_case ON work (case_id);
CREATE INDEX work_by_due ON work (lane, due);
pragma user_version=4;
pragma application_id=1450144359;

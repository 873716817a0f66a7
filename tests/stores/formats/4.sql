PRAGMA journal_mode = wal;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 4;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL, source TEXT, removed_gates TEXT) STRICT;
INSERT INTO activations VALUES(1,'c212ee47cbaacf43',1772701200000000,'{"host": "vm", "folder": "/tmp/tmp51sid4dv/1", "store": ".vorgang/store.db"}','[]');
INSERT INTO activations VALUES(2,'ce7c7680fd078c61',1772701200000000,'{"host": "vm", "folder": "/tmp/tmp51sid4dv/1", "store": ".vorgang/store.db"}','[]');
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
) STRICT;
INSERT INTO calls VALUES('7vt4w7y2zminafwj','waiting','3oumlkkhizqdoyge5oyo','reader','ce7c7680fd078c61','69a946100e22c0a44ba016fa39a4d700','default',0,1772701200000000,'2026-03-05','accepted',0.0004684040004576673,67,4,0,0,NULL,1);
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO case_files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE INDEX files_by_case ON case_files (case_id);
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
, erased INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO cases VALUES('erased',3,X'86D7A029C0793B0CDCE5B96AAF7BCAC4DA9DEE8D03E48B43C30FD8B207DB1016',1772701200000000);
INSERT INTO cases VALUES('queued',1,X'E8244A8950E6E43D512E7A315238F10EEB164D02F839E3F2B4568886FBE64B4D',NULL);
INSERT INTO cases VALUES('waiting',3,X'319D38FDC72600569A865965BDC8B89256FF95C4BA8697B929B9269BD56264FC',NULL);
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
INSERT INTO events VALUES('erased',1,'uhlziukl7vo2iuit','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610bc38279041d0025167eb116e','ce7c7680fd078c61',NULL,X'58E9E0E2885718BEF851E4ABED7A41CC13EF63634060C7EBE9852A764886570F',X'5404BC8F532C90C731479F3F186619E331F77E1E3FBC71EF50FD1BD4162DE73C');
INSERT INTO events VALUES('erased',2,'mijdsehv3qf37peq','vorgang.cancelled',1772701200000000,1772701200000000,'clerk','person',NULL,'69a946105a03b3d7de956fc8617d5d3f','ce7c7680fd078c61',NULL,X'20722C186838977DD5860C537794DF771331C2F4E1520BA341226C2EF9B93A32',X'5D7435C1DB3AC972367F2E0346EDC1F7154D5446EBD72C21BE72703BED535713');
INSERT INTO events VALUES('erased',3,'rzjmixj5ibng2ram','vorgang.erased',1772701200000000,1772701200000000,'clerk','person',NULL,'69a94610e7e3d0561793f7394b4676f7','ce7c7680fd078c61',NULL,X'0074FDDA782AD012EA40D5E0EA964D807FC329307AEA0E06CC54C2C08D6C9135',X'86D7A029C0793B0CDCE5B96AAF7BCAC4DA9DEE8D03E48B43C30FD8B207DB1016');
INSERT INTO events VALUES('queued',1,'zzi5zw47dzwdfbuo','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946109508758d989164335e7998e2','ce7c7680fd078c61',NULL,X'7C02F6CBD53975EC4EA0767FC6D3DD7A8A537FCE5B0BEBA60AF95BA198FEB5C8',X'E8244A8950E6E43D512E7A315238F10EEB164D02F839E3F2B4568886FBE64B4D');
INSERT INTO events VALUES('waiting',1,'xdcziyhiumf7j4hx','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946100e22c0a44ba016fa39a4d700','ce7c7680fd078c61',NULL,X'0D720476C9C1917836EAB56BC35CA863A1F7CA9EC0344FC2E9E99384CCEDF3CD',X'9648775EA103186118517E1FE5B4E1FC477FF076E5623C37D62E3BAB9E5AA034');
INSERT INTO events VALUES('waiting',2,'yfqaghm7fycktdmq','Read',1772701200000000,1772701200000000,'reader','model','xdcziyhiumf7j4hx','69a946100e22c0a44ba016fa39a4d700','ce7c7680fd078c61','3oumlkkhizqdoyge5oyo',X'8419AC63F97641C24BD35A1066301500D40FFA854D30E4F666D96506D7193FE0',X'C81708317656B4BDFAB8E560F542B92EFC0F09B35F7C2BC3C07F8284B2EE75DE');
INSERT INTO events VALUES('waiting',3,'ibf5qndxbya4emst','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','yfqaghm7fycktdmq','69a946100e22c0a44ba016fa39a4d700','ce7c7680fd078c61','3oumlkkih4w3ihw65jia',X'DA679E89043813A813DED9E9F3526706D89DC907C8F10122E4A4D43CFA8E6190',X'319D38FDC72600569A865965BDC8B89256FF95C4BA8697B929B9269BD56264FC');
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
INSERT INTO items VALUES('ibf5qndxbya4emst','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL);
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO keys VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','zzi5zw47dzwdfbuo','queued');
CREATE TABLE learners (step TEXT PRIMARY KEY, id TEXT NOT NULL, arrays BLOB NOT NULL) STRICT;
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;
INSERT INTO moves VALUES(1,'fsc3cxvulgk2xhif','restored',1772701200000000,NULL);
INSERT INTO moves VALUES(2,'x5gqreezebnxxajf','released',1772701200000000,'admin');
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO payloads VALUES('waiting',1,X'AC901F97AC9ECB7D6DD239FDE8A23290','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.txt","type":"text/plain","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO payloads VALUES('waiting',2,X'921D3ACAFEC9A9468A13557787023870','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO payloads VALUES('waiting',3,X'662755606DAB217B6999BE6B8A4476D5','{"data":{"step":"mail","action":"1e8a56b7-d334-5e4d-82eb-fdf6602b07bd","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"1e8a56b7-d334-5e4d-82eb-fdf6602b07bd","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<1e8a56b7-d334-5e4d-82eb-fdf6602b07bd@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO payloads VALUES('erased',3,X'119ED461EC2467D42C95CF48BD9C271A','{"data":{"by":"clerk"},"notes":{"closes":true}}');
INSERT INTO payloads VALUES('queued',1,X'6236F6FBC6C34B9918C92709AC66A1F2','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE publications ( -- the activations that came from the editor
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, author TEXT NOT NULL, drafter TEXT NOT NULL, note TEXT NOT NULL
) STRICT;
INSERT INTO publications VALUES(2,'px3b6ihxh6jlepln','editor','editor','Auf Deutsch.');
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
, expired INTEGER) STRICT;
INSERT INTO runs VALUES('3oumlkkhizqdoyge5oyo','waiting','reader',1,'69a946100e22c0a44ba016fa39a4d700','ce7c7680fd078c61',1772701200000000,0.008207194000533491,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"7vt4w7y2zminafwj","model":"default","outcome":"accepted","seconds":0.0,"bytes":19,"answer":"{\"amount\": 1200.50}","settings":"05491f39"}]',NULL);
INSERT INTO runs VALUES('3oumlkkih4w3ihw65jia','waiting','mail',2,'69a946100e22c0a44ba016fa39a4d700','ce7c7680fd078c61',1772701200000000,0.028971333999834314,'goal reached','[]',NULL);
INSERT INTO runs VALUES('3oumlkkpkinb6u2m4vno','waiting','timer',2,'69a946100e22c0a44ba016fa39a4d700','ce7c7680fd078c61',1772701200000000,0.00026075599998875987,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]',NULL);
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';
CREATE TABLE secrets (hash TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER) STRICT;
INSERT INTO secrets VALUES('4412a163c94c52d18df9827a09d7c611c5643c6f2e9a54f781b981334f74bb27','editor','token',NULL);
INSERT INTO secrets VALUES('ef7711a548d170bda6cb5ef13a023440cfa2270f17d5f4166018f95620e3afb7','clerk','token',NULL);
INSERT INTO secrets VALUES('ad6cb092f51d0e13557e0ff05b2b7d5be3086a8dd9a11fa00011afeb22e04444','clerk','session',1772744400000000);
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
INSERT INTO work VALUES('3oumlkkpkinb6u2m4vno','waiting',2,'timer',1,'','ce7c7680fd078c61',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO work VALUES('3oumlkklcea26d7gnllx','queued',1,'reader',1,'default','ce7c7680fd078c61',1772701200000000,NULL,0,'{}');
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE INDEX work_by_case ON work (case_id);
CREATE INDEX work_by_due ON work (lane, due);
pragma user_version=4;
pragma application_id=1450144359;

PRAGMA journal_mode = wal;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 3;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL) STRICT;
INSERT INTO activations VALUES(1,'c212ee47cbaacf43',1772701200000000);
INSERT INTO activations VALUES(2,'ce7c7680fd078c61',1772701200000000);
CREATE TABLE calls (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, run TEXT NOT NULL, step TEXT NOT NULL, definition TEXT NOT NULL,
    correlation TEXT NOT NULL, model TEXT NOT NULL, repair INTEGER NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, outcome TEXT NOT NULL, seconds REAL NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, cost INTEGER,
    version INTEGER NOT NULL
) STRICT;
INSERT INTO calls VALUES('pcd5zqa6hmbzmdo4','waiting','3oumlkk2sioz6jlln3k2','reader','ce7c7680fd078c61','69a94610bd35848b29ba314efac78fe0','default',0,1772701200000000,'2026-03-05','accepted',0.0007980939999470138,67,4,0,0,NULL,1);
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO case_files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE INDEX files_by_case ON case_files (case_id);
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
, erased INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO cases VALUES('erased',3,X'A8DBC478DE034788D5E011481AE81141CF7DE5B8DD57F2F3B48B5C00DF23D3C4',1772701200000000);
INSERT INTO cases VALUES('queued',1,X'6C08E6A1984C82198371300E3DB6A2C5F0B054D3B7C153A4BCA951E298B8CFC4',NULL);
INSERT INTO cases VALUES('waiting',3,X'B25C07618438EE2A8DE88077564E4F5D8127BFCA675396864EB6CC161857D12A',NULL);
CREATE TABLE claims (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, file_version TEXT NOT NULL, day TEXT NOT NULL,
    verdict TEXT NOT NULL
) STRICT;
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
INSERT INTO events VALUES('erased',1,'tyncm2x47jiyxsjn','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610a01abccdc397c07b552f9bd3','ce7c7680fd078c61',NULL,X'A9E5D31AD2E04D3CE93896E85BA33406F948CAD1EC09FFF06091AE1D34BCB269',X'4D908981E61FD1EE711F9865703163A57CF1FB0107DECED59840AF94AE02438E');
INSERT INTO events VALUES('erased',2,'awootttkmk2spuz2','vorgang.cancelled',1772701200000000,1772701200000000,'clerk','person',NULL,'69a946104ab025e997cfeec65cda796e','ce7c7680fd078c61',NULL,X'7605E2FFBD47B3C42E682E6475FD01D701AC32C9B7B6699AC9BE46630E19FB2E',X'FB7C464C1F1E7A14F72918E676F9B05C864907A56CEA6B907660235A8A9304BC');
INSERT INTO events VALUES('erased',3,'gx4gobxjjnufibm5','vorgang.erased',1772701200000000,1772701200000000,'clerk','person',NULL,'69a946100d0222a6bef0a7e2932a08db','ce7c7680fd078c61',NULL,X'4F695255A68FFC5B42937FA92C8512B1ECE5EC6068D794646FB0F468FE7B6725',X'A8DBC478DE034788D5E011481AE81141CF7DE5B8DD57F2F3B48B5C00DF23D3C4');
INSERT INTO events VALUES('queued',1,'frz5onocnii5ju6f','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a9461093e2c5ed913767ee558940e2','ce7c7680fd078c61',NULL,X'814E6348F7A37376F06DC7507C3D868C55A2DF5211430F951B93488CA056613A',X'6C08E6A1984C82198371300E3DB6A2C5F0B054D3B7C153A4BCA951E298B8CFC4');
INSERT INTO events VALUES('waiting',1,'apujbxcmphofjuah','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610bd35848b29ba314efac78fe0','ce7c7680fd078c61',NULL,X'3C4F25D189617B56165E9BDE03EF3295A3DF2BF6B007B414F0B7608333BC215F',X'3D26AC5B45C6476F380D017512BB05F4FCA3CB1BE355ED8606292E83A19E72A6');
INSERT INTO events VALUES('waiting',2,'ds7zpqyegbwywnyb','Read',1772701200000000,1772701200000000,'reader','model','apujbxcmphofjuah','69a94610bd35848b29ba314efac78fe0','ce7c7680fd078c61','3oumlkk2sioz6jlln3k2',X'A5D33727093AC453A66AF77C0AABF5A2DD3C71AD3487D2365E82CAB941A81F25',X'59F7CAE7C7CEA82BB8C1431A597E125CFAF5774A1A9EDE7AA5A188D57BCA7C8A');
INSERT INTO events VALUES('waiting',3,'ntmu5z7pnwdovr4t','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','ds7zpqyegbwywnyb','69a94610bd35848b29ba314efac78fe0','ce7c7680fd078c61','3oumlkk47kljvkszyekc',X'A4F4C5DABDD727C5CF7DFB1C85DBB4D57231B34F9FC25804024456889E5B3A4B',X'B25C07618438EE2A8DE88077564E4F5D8127BFCA675396864EB6CC161857D12A');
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
INSERT INTO items VALUES('ntmu5z7pnwdovr4t','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL);
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO keys VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','frz5onocnii5ju6f','queued');
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;
INSERT INTO moves VALUES(1,'uu3c73ygl66vuvpb','restored',1772701200000000,NULL);
INSERT INTO moves VALUES(2,'2mgtv7f4xdhuksqz','released',1772701200000000,'admin');
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO payloads VALUES('waiting',1,X'9DCEBE4DCBE835D16DD86E19F144E35B','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.txt","type":"text/plain","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO payloads VALUES('waiting',2,X'C72881BFB06AE1EE023EA5EE5A310DC0','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO payloads VALUES('waiting',3,X'DCA5C3A19836C9D77536D3577F658EEC','{"data":{"step":"mail","action":"a986f6fe-a199-53dc-a65a-3409a03a814b","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"a986f6fe-a199-53dc-a65a-3409a03a814b","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<a986f6fe-a199-53dc-a65a-3409a03a814b@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO payloads VALUES('erased',3,X'20ED9C07164C3D995652659A1C757103','{"data":{"by":"clerk"},"notes":{"closes":true}}');
INSERT INTO payloads VALUES('queued',1,X'136AFFE5D12E86CA943CB55022FFE5A9','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE publications ( -- the activations that came from the editor
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, author TEXT NOT NULL, drafter TEXT NOT NULL, note TEXT NOT NULL
) STRICT;
INSERT INTO publications VALUES(2,'drr4u3abf4vzm6d3','editor','editor','Auf Deutsch.');
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
, expired INTEGER) STRICT;
INSERT INTO runs VALUES('3oumlkk2sioz6jlln3k2','waiting','reader',1,'69a94610bd35848b29ba314efac78fe0','ce7c7680fd078c61',1772701200000000,0.024262504000034824,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"pcd5zqa6hmbzmdo4","model":"default","outcome":"accepted","seconds":0.001,"bytes":19,"answer":"{\"amount\": 1200.50}","settings":"05491f39"}]',NULL);
INSERT INTO runs VALUES('3oumlkk47kljvkszyekc','waiting','mail',2,'69a94610bd35848b29ba314efac78fe0','ce7c7680fd078c61',1772701200000000,0.06211411499998576,'goal reached','[]',NULL);
INSERT INTO runs VALUES('3oumlkkiedsogmiucur3','waiting','timer',2,'69a94610bd35848b29ba314efac78fe0','ce7c7680fd078c61',1772701200000000,0.00031886699980532285,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]',NULL);
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';
CREATE TABLE secrets (hash TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, expires INTEGER) STRICT;
INSERT INTO secrets VALUES('4b95c14ed37cbd5e1b8256319de359e2b57aa663bbd490c1f99144690261c0ee','editor','token',NULL);
INSERT INTO secrets VALUES('8b7ed71ac40b81516a5adae2d81ae6706845dbd3fee93abc8461ca3ccb64c8fc','clerk','token',NULL);
INSERT INTO secrets VALUES('1542e77fb826cd9010c2456a0806a689f40eb390ca369fd4e579a3a639e1a26a','clerk','session',1772744400000000);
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
INSERT INTO work VALUES('3oumlkkiedsogmiucur3','waiting',2,'timer',1,'','ce7c7680fd078c61',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO work VALUES('3oumlkk3efpj24rb7n56','queued',1,'reader',1,'default','ce7c7680fd078c61',1772701200000000,NULL,0,'{}');
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE INDEX work_by_case ON work (case_id);
CREATE INDEX work_by_due ON work (lane, due);
pragma user_version=3;
pragma application_id=1450144359;

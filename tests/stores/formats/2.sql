PRAGMA journal_mode = WAL;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 2;
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
, erased INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO cases VALUES('erased',3,X'9732F6BA067A441456FF8D89FA1316B0557967C3945AD0D5582AC424EA234DEC',1772701200000000);
INSERT INTO cases VALUES('queued',1,X'701200F6FD41C741C415AE4CCB9FCC2EC9397315F7A60A61A326E0D521582EA2',NULL);
INSERT INTO cases VALUES('waiting',3,X'8A5C4A6CAEC17D388221026D0B968F0D110420E2E6634CD973C797FCE13CEA74',NULL);
CREATE TABLE events (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL,
    time INTEGER NOT NULL, recorded INTEGER NOT NULL, author TEXT NOT NULL, origin TEXT NOT NULL,
    cause TEXT, correlation TEXT NOT NULL, definition TEXT NOT NULL, run TEXT,
    digest BLOB NOT NULL, hash BLOB NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT, WITHOUT ROWID;
INSERT INTO events VALUES('erased',1,'vbhzf5z4cgarbz2j','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610a18304d29da9e491f4346064','c212ee47cbaacf43',NULL,X'0C6FEE8C6E6DC388C8AAF7031566D6C0C13BB94A2A292DBE8B901A841442E39F',X'387893D536A335DC102F4ABDF0C9FE6A70ACB4D78673522695B9C6A8DDAD8719');
INSERT INTO events VALUES('erased',2,'3y7yzaezrickpxsq','vorgang.cancelled',1772701200000000,1772701200000000,'clerk','person',NULL,'69a9461068a98d447a140c096c7a2eba','c212ee47cbaacf43',NULL,X'A14005824C407E8D07DFD94EEE2A9544EA87A6CA499450B33B26FCCFCB240219',X'C8943EC5388EFB276B40C6BAAAC7744E896B38F605C15F8C97E2FC2054A20127');
INSERT INTO events VALUES('erased',3,'bulaeecfhrlpzo2k','vorgang.erased',1772701200000000,1772701200000000,'clerk','person',NULL,'69a94610bf4b3e330f43948eb0b2ef87','c212ee47cbaacf43',NULL,X'CBBB6DF815770D3E58E46FFB27E634B83A482A55EFC811F1FB46300B1F614174',X'9732F6BA067A441456FF8D89FA1316B0557967C3945AD0D5582AC424EA234DEC');
INSERT INTO events VALUES('queued',1,'ff6qhxv5her2b6iu','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a946109706031c0bb024aac067b408','c212ee47cbaacf43',NULL,X'A9B615F43D811B7B67EA36AD560D3A8482A2C14FCF8BBD4003C2F7E89C6AFDDE',X'701200F6FD41C741C415AE4CCB9FCC2EC9397315F7A60A61A326E0D521582EA2');
INSERT INTO events VALUES('waiting',1,'nueptq5qq4kavoio','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'69a94610f955bc8e92ea499cd95dd62c','c212ee47cbaacf43',NULL,X'E64F4AD26744868AF66D380DB2A50EC6569094EDBD7CDA324E40D430FE57A963',X'0D8AD14826D20C5C3EEA22241881A3B1CD2194D3C0D1412E8303FC1D8BC4B898');
INSERT INTO events VALUES('waiting',2,'w34o5ncophu2zeib','Read',1772701200000000,1772701200000000,'reader','model','nueptq5qq4kavoio','69a94610f955bc8e92ea499cd95dd62c','c212ee47cbaacf43','3oumlkkp5amhtsudkivr',X'B95CD438880C3666384048867819F122E58D75F61B28710A52848C1094E58542',X'82FAF919AB5961FEB5AD238239BD32C8EB7626FAFFFF36EA398E34C3EB858C9D');
INSERT INTO events VALUES('waiting',3,'2drgyh4wrxmo2aae','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','w34o5ncophu2zeib','69a94610f955bc8e92ea499cd95dd62c','c212ee47cbaacf43','3oumlkk23qy5d2o4ql2e',X'02BC02A6AD7178E43593C2E23A7C168C34BC5A7DF6983D7B1EF25EBE625CCF85',X'8A5C4A6CAEC17D388221026D0B968F0D110420E2E6634CD973C797FCE13CEA74');
CREATE INDEX events_by_correlation ON events (correlation) WHERE cause IS NULL;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO payloads VALUES('waiting',1,X'3D1284B8829ACB7790DC72A557B6C95D','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.txt","type":"application/octet-stream","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO payloads VALUES('waiting',2,X'CD5BC52EAB30E8007232068863256D6F','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO payloads VALUES('waiting',3,X'AB7A511F25F7D42B0E19F5E2541C16E1','{"data":{"step":"mail","action":"5d50a231-7be7-5b18-aaac-a2b2f71a7e80","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"5d50a231-7be7-5b18-aaac-a2b2f71a7e80","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<5d50a231-7be7-5b18-aaac-a2b2f71a7e80@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO payloads VALUES('erased',3,X'6C152C48C272E591823C28779F838AD1','{"data":{"by":"clerk"},"notes":{"closes":true}}');
INSERT INTO payloads VALUES('queued',1,X'6F1D7664E5979FDC4805CED3CDCCDAC4','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
INSERT INTO files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa',X'7363616E');
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO case_files VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE TABLE work (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL,
    rank INTEGER NOT NULL, lane TEXT NOT NULL, definition TEXT NOT NULL, due INTEGER NOT NULL,
    token TEXT, takeovers INTEGER NOT NULL, counts TEXT NOT NULL
) STRICT;
INSERT INTO work VALUES('3oumlkkg4s4ygpwucbye','waiting',2,'timer',1,'','c212ee47cbaacf43',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO work VALUES('3oumlkkgdf3sygfy3v5s','queued',1,'reader',1,'default','c212ee47cbaacf43',1772701200000000,NULL,0,'{}');
CREATE INDEX work_by_due ON work (lane, due);
CREATE INDEX work_by_case ON work (case_id);
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE TABLE items (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, kind TEXT NOT NULL, step TEXT,
    trigger_version INTEGER NOT NULL, role TEXT, due INTEGER, reason TEXT, opened INTEGER NOT NULL, closed INTEGER
) STRICT;
INSERT INTO items VALUES('2drgyh4wrxmo2aae','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL);
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO keys VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','ff6qhxv5her2b6iu','queued');
CREATE TABLE calls (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, run TEXT NOT NULL, step TEXT NOT NULL, definition TEXT NOT NULL,
    correlation TEXT NOT NULL, model TEXT NOT NULL, repair INTEGER NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, outcome TEXT NOT NULL, seconds REAL NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, cost INTEGER,
    version INTEGER NOT NULL
) STRICT;
INSERT INTO calls VALUES('4i2jaovgkkj5cufs','waiting','3oumlkkp5amhtsudkivr','reader','c212ee47cbaacf43','69a94610f955bc8e92ea499cd95dd62c','default',0,1772701200000000,'2026-03-05','accepted',0.0006439879998652032,64,4,0,0,NULL,1);
CREATE INDEX calls_by_case ON calls (case_id);
CREATE TABLE days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;
INSERT INTO days VALUES('2026-03-05',1,0);
CREATE TABLE claims (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, file_version TEXT NOT NULL, day TEXT NOT NULL,
    verdict TEXT NOT NULL
) STRICT;
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
, expired INTEGER) STRICT;
INSERT INTO runs VALUES('3oumlkkp5amhtsudkivr','waiting','reader',1,'69a94610f955bc8e92ea499cd95dd62c','c212ee47cbaacf43',1772701200000000,0.02679827000019941,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"4i2jaovgkkj5cufs","model":"default","outcome":"accepted","seconds":0.001,"bytes":19,"answer":"{\"amount\": 1200.50}","settings":"05491f39"}]',NULL);
INSERT INTO runs VALUES('3oumlkk23qy5d2o4ql2e','waiting','mail',2,'69a94610f955bc8e92ea499cd95dd62c','c212ee47cbaacf43',1772701200000000,0.42437988799974846,'goal reached','[]',NULL);
INSERT INTO runs VALUES('3oumlkkg4s4ygpwucbye','waiting','timer',2,'69a94610f955bc8e92ea499cd95dd62c','c212ee47cbaacf43',1772701200000000,0.00024300599989146576,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]',NULL);
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
CREATE TABLE definitions (id TEXT PRIMARY KEY, files TEXT NOT NULL) STRICT;
INSERT INTO definitions VALUES('c212ee47cbaacf43','{"events.yaml":"Asked: {from: outside, fields: {text: text, scan: optional file}}\nRead: {fields: {amount: money}}\nDue: {}\nSent: {}\n","mail.md":"---\nkind: effect\nlistens: Read\napproval: clerk\ncall: {to: a@example.org, subject: Betrag, text: ''{{ event.amount | money }}''}\nrepeat: never\nwrites: Sent\n---\nDo it.\n","reader.md":"---\nlistens: Asked\nwrites: Read\n---\nDo it.\n","timer.md":"---\nkind: timer\nlistens: Read\nwait: 7 days\nwrites: Due\n---\nDo it.\n"}');
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL) STRICT;
INSERT INTO activations VALUES(1,'c212ee47cbaacf43',1772701200000000);
CREATE INDEX cases_by_start ON events (recorded, case_id) WHERE version = 1;
CREATE TABLE moves (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, what TEXT NOT NULL, time INTEGER NOT NULL, author TEXT
) STRICT;
INSERT INTO moves VALUES(1,'ler26adguoy272tp','restored',1772701200000000,NULL);
INSERT INTO moves VALUES(2,'case4vnq6docst2n','released',1772701200000000,'admin');
CREATE INDEX files_by_case ON case_files (case_id);
CREATE INDEX runs_to_expire ON runs (started) WHERE expired IS NULL AND trail <> '[]';

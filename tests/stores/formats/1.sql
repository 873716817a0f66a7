PRAGMA journal_mode = WAL;
PRAGMA application_id = 1450144359;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE activations (number INTEGER PRIMARY KEY, definition TEXT NOT NULL, time INTEGER NOT NULL) STRICT;
INSERT INTO "activations" VALUES(1,'c212ee47cbaacf43',1772701200000000);
CREATE TABLE calls (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, run TEXT NOT NULL, step TEXT NOT NULL, definition TEXT NOT NULL,
    correlation TEXT NOT NULL, model TEXT NOT NULL, repair INTEGER NOT NULL, started INTEGER NOT NULL,
    day TEXT NOT NULL, outcome TEXT NOT NULL, seconds REAL NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, estimated INTEGER NOT NULL, cost INTEGER,
    version INTEGER NOT NULL
) STRICT;
INSERT INTO "calls" VALUES('ujnrwawimq46ljtu','waiting','ursankdzlcpiuzrs','reader','c212ee47cbaacf43','d3db9ff96f8caaaaf79c5ac0a040c89f','default',0,1772701200000000,'2026-03-05','accepted',8.13419000223802868276e-04,64,4,0,0,NULL,1);
CREATE TABLE case_files (
    sha256 TEXT NOT NULL, case_id TEXT NOT NULL, PRIMARY KEY (sha256, case_id)
) STRICT, WITHOUT ROWID;
INSERT INTO "case_files" VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa','waiting');
CREATE TABLE cases (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, head BLOB NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "cases" VALUES('queued',1,X'134137B2374CC6AAC7E001086859074D7B4E6FCC34ACF18F238587DC3619AF6B');
INSERT INTO "cases" VALUES('waiting',3,X'474E69F1D7027310A750A9861DD827B73200A7FD186856480828F2C3511FAB44');
CREATE TABLE claims (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, step TEXT NOT NULL, file_version TEXT NOT NULL, day TEXT NOT NULL,
    verdict TEXT NOT NULL
) STRICT;
CREATE TABLE days (day TEXT PRIMARY KEY, calls INTEGER NOT NULL, cost INTEGER NOT NULL) STRICT;
INSERT INTO "days" VALUES('2026-03-05',1,0);
CREATE TABLE definitions (id TEXT PRIMARY KEY, files TEXT NOT NULL) STRICT;
INSERT INTO "definitions" VALUES('c212ee47cbaacf43','{"events.yaml":"Asked: {from: outside, fields: {text: text, scan: optional file}}\nRead: {fields: {amount: money}}\nDue: {}\nSent: {}\n","mail.md":"---\nkind: effect\nlistens: Read\napproval: clerk\ncall: {to: a@example.org, subject: Betrag, text: ''{{ event.amount | money }}''}\nrepeat: never\nwrites: Sent\n---\nDo it.\n","reader.md":"---\nlistens: Asked\nwrites: Read\n---\nDo it.\n","timer.md":"---\nkind: timer\nlistens: Read\nwait: 7 days\nwrites: Due\n---\nDo it.\n"}');
CREATE TABLE events (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL,
    time INTEGER NOT NULL, recorded INTEGER NOT NULL, author TEXT NOT NULL, origin TEXT NOT NULL,
    cause TEXT, correlation TEXT NOT NULL, definition TEXT NOT NULL, run TEXT,
    digest BLOB NOT NULL, hash BLOB NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT, WITHOUT ROWID;
INSERT INTO "events" VALUES('queued',1,'w4tagv53xkx5zfyj','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'bc1e7be4e26cc6d924a35fa7e94edeaa','c212ee47cbaacf43',NULL,X'CA29FFA33B8B8E2527FD8073A47FAB9663A142EB850417C274C137674193934D',X'134137B2374CC6AAC7E001086859074D7B4E6FCC34ACF18F238587DC3619AF6B');
INSERT INTO "events" VALUES('waiting',1,'ts26ayiii4duyfmy','Asked',1772701200000000,1772701200000000,'outside','outside',NULL,'d3db9ff96f8caaaaf79c5ac0a040c89f','c212ee47cbaacf43',NULL,X'1BCB47387038F8367D4222CBFBA091CBCC1D04C01C8A1075CB0A9763790FAF93',X'28F99DEDC37035F8543083636F2DAF2D7D1846D241AAB73143A9481F9B70980A');
INSERT INTO "events" VALUES('waiting',2,'drut6xtvyrziaoxa','Read',1772701200000000,1772701200000000,'reader','model','ts26ayiii4duyfmy','d3db9ff96f8caaaaf79c5ac0a040c89f','c212ee47cbaacf43','ursankdzlcpiuzrs',X'C51FC401F053B76ADE54CBEAC7E720F35A6DF8100B178E649FE3B013008BD307',X'B936CDBD59E460A1560822E5E8C2CF08BAA9EC42B9E81C5EA7FD0366A1397C09');
INSERT INTO "events" VALUES('waiting',3,'f3tvyzrafbwn23f4','vorgang.approval_requested',1772701200000000,1772701200000000,'mail','engine','drut6xtvyrziaoxa','d3db9ff96f8caaaaf79c5ac0a040c89f','c212ee47cbaacf43','y3fwrzah2ceqwqes',X'C638F6D436DA877F2287E7718D04220EDF95A9D11C376B8D039AC431EC1BF2BA',X'474E69F1D7027310A750A9861DD827B73200A7FD186856480828F2C3511FAB44');
CREATE TABLE files (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
INSERT INTO "files" VALUES('59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa',X'7363616E');
CREATE TABLE items (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, kind TEXT NOT NULL, step TEXT,
    trigger_version INTEGER NOT NULL, role TEXT, due INTEGER, reason TEXT, opened INTEGER NOT NULL, closed INTEGER
) STRICT;
INSERT INTO "items" VALUES('f3tvyzrafbwn23f4','waiting',3,'approval','mail',2,'clerk',NULL,NULL,1772701200000000,NULL);
CREATE TABLE keys (key TEXT PRIMARY KEY, owner TEXT NOT NULL, case_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO "keys" VALUES('04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab','w4tagv53xkx5zfyj','queued');
CREATE TABLE payloads (
    case_id TEXT NOT NULL, version INTEGER NOT NULL, salt BLOB NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (case_id, version)
) STRICT;
INSERT INTO "payloads" VALUES('waiting',1,X'A300C4EFDB748CA237EC7848D438A6E9','{"data":{"text":"Grüße, 1.200,50 Euro","scan":{"name":"scan.bin","type":"application/octet-stream","size":4,"sha256":"59ad1b2fc74287ded1bba7af67765d23ad4a49f1ae51902cc2ed3f8ebee96cfa"}},"notes":{}}');
INSERT INTO "payloads" VALUES('waiting',2,X'48FF2CC5381EEDDF753F415B7D0D7597','{"data":{"amount":1200.50},"notes":{"read":[1],"repairs":0,"backed":[{"field":"amount","span":[0,7],"source":{"version":1,"field":"text","span":[7,15]}}]}}');
INSERT INTO "payloads" VALUES('waiting',3,X'F18B900DE01D75AB1C9F334FC55C2848','{"data":{"step":"mail","action":"c0945944-695d-5409-9fb7-cd5b3dda3280","part":"","undo":false,"reason":"approval","detail":"\"outbox\": mail \"Betrag\" to a@example.org.","role":"clerk","due":null,"calls":[{"part":"","key":"c0945944-695d-5409-9fb7-cd5b3dda3280","via":"outbox","request":{"from":"vorgang@localhost","to":["a@example.org"],"subject":"Betrag","text":"1,200.50","attachments":[],"message_id":"<c0945944-695d-5409-9fb7-cd5b3dda3280@localhost>","date":"Thu, 05 Mar 2026 09:00:00 +0000"}}]},"notes":{}}');
INSERT INTO "payloads" VALUES('queued',1,X'18EB7AE309BAAEFD2AB203A615CEE9D9','{"data":{"text":"50 Euro"},"notes":{"key":"04e6e9d8fd56a51969e3c0b7c936a7342e412f87702e4bfb47522b7f3714acab"}}');
CREATE TABLE runs ( -- one row for each time that a worker had the run in hand
    id TEXT NOT NULL, case_id TEXT NOT NULL, step TEXT NOT NULL, trigger_version INTEGER NOT NULL,
    correlation TEXT NOT NULL, definition TEXT NOT NULL, started INTEGER NOT NULL, seconds REAL NOT NULL,
    ending TEXT NOT NULL, trail TEXT NOT NULL
) STRICT;
INSERT INTO "runs" VALUES('ursankdzlcpiuzrs','waiting','reader',1,'d3db9ff96f8caaaaf79c5ac0a040c89f','c212ee47cbaacf43',1772701200000000,0.00750367799992091,'goal reached','[{"time":"2026-03-05T09:00:00+00:00","what":"read_case","versions":[1]},{"time":"2026-03-05T09:00:00+00:00","what":"model","id":"ujnrwawimq46ljtu","model":"default","outcome":"accepted","seconds":0.001,"bytes":19,"answer":"{\"amount\": 1200.50}"}]');
INSERT INTO "runs" VALUES('y3fwrzah2ceqwqes','waiting','mail',2,'d3db9ff96f8caaaaf79c5ac0a040c89f','c212ee47cbaacf43',1772701200000000,1.17183414999999513383e-01,'goal reached','[]');
INSERT INTO "runs" VALUES('sxs7ffm7qsjkcnez','waiting','timer',2,'d3db9ff96f8caaaaf79c5ac0a040c89f','c212ee47cbaacf43',1772701200000000,3.37540000145963858813e-04,'waiting','[{"time":"2026-03-05T09:00:00+00:00","what":"wait","until":"2026-03-12T09:00:00+00:00"}]');
CREATE TABLE work (
    id TEXT PRIMARY KEY, case_id TEXT NOT NULL, version INTEGER NOT NULL, step TEXT NOT NULL,
    rank INTEGER NOT NULL, lane TEXT NOT NULL, definition TEXT NOT NULL, due INTEGER NOT NULL,
    token TEXT, takeovers INTEGER NOT NULL, counts TEXT NOT NULL
) STRICT;
INSERT INTO "work" VALUES('sxs7ffm7qsjkcnez','waiting',2,'timer',1,'','c212ee47cbaacf43',1773306000000000,NULL,0,'{"deadline":1,"for Due":1}');
INSERT INTO "work" VALUES('yttayorz2nsa7kvb','queued',1,'reader',1,'default','c212ee47cbaacf43',1772701200000000,NULL,0,'{}');
CREATE INDEX events_by_correlation ON events (correlation) WHERE cause IS NULL;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER payloads_never_change BEFORE UPDATE ON payloads BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE INDEX work_by_due ON work (lane, due);
CREATE INDEX work_by_case ON work (case_id);
CREATE UNIQUE INDEX one_run_in_a_case ON work (case_id) WHERE token IS NOT NULL;
CREATE INDEX open_items ON items (case_id) WHERE closed IS NULL;
CREATE INDEX calls_by_case ON calls (case_id);
CREATE INDEX runs_by_case ON runs (case_id);
CREATE INDEX runs_by_id ON runs (id);
COMMIT;

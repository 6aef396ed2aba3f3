BEGIN TRANSACTION;
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, status TEXT, rule_name TEXT, record TEXT
);
INSERT INTO "events" VALUES(1,'imported','rule','{"id":0,"time":1803898800.0,"rule_name":"Rule","status":"imported","message":"Revision 1, from owner.","execution_id":null}');
INSERT INTO "events" VALUES(2,'started','rule','{"id":0,"time":1803898800.0,"rule_name":"Rule","status":"started","message":"Leak: sensor.leak.wet is true.","execution_id":1}');
CREATE TABLE rules (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT);
INSERT INTO "rules" VALUES(1,'{"id":0,"revision":1,"bundle":{"version":1,"name":"Rule","description":"","enabled":true,"mode":"single","triggers":[{"device":"Leak","field":"sensor.leak.wet","is":true,"if_already":true},{"at":"07:00"}],"conditions":[],"steps":[{"signal":"Ran","severity":"info"},{"wait":60},{"act":"Plug","field":"switch.power","value":false}]},"author":"owner","from_file":false,"may_unlock":true}');
CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, status TEXT, rule_name TEXT, record TEXT);
INSERT INTO "runs" VALUES(1,'waiting','rule','{"id":1,"rule_id":1,"rule_name":"Rule","cause":"Leak: sensor.leak.wet is true","room_name":"Kitchen","steps":[{"signal":"Ran","severity":"info"},{"wait":60},{"act":"Plug","field":"switch.power","value":false}],"may_unlock":true,"depth":0,"started_at":1803898800.0,"wake_at":1803898860.0,"status":"waiting","ended_at":null,"done":[{"step_id":1,"type":"signal","status":"raised"}],"in_flight":null,"first_try_at":null,"is_late":false}');
CREATE TABLE signals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT, severity TEXT, room_name TEXT, record TEXT
);
INSERT INTO "signals" VALUES(1,'rule','info','kitchen','{"id":0,"time":1803898800.0,"source":"rule","severity":"info","message":"Ran","room_name":"Kitchen","rule_name":"Rule","execution_id":1,"step_id":1,"choices":null}');
CREATE TABLE watches (rule_id INTEGER, trigger TEXT, record TEXT, PRIMARY KEY (rule_id, trigger));
INSERT INTO "watches" VALUES(1,'{"at":"07:00","timezone":"Europe/Rome"}','{"passing":null,"due_at":1803967200.0,"depth":0}');
INSERT INTO "watches" VALUES(1,'{"device":"Leak","field":"sensor.leak.wet","is":true,"if_already":true}','{"passing":true,"due_at":null,"depth":0}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('rules',1);
INSERT INTO "sqlite_sequence" VALUES('events',2);
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('signals',1);
COMMIT;
PRAGMA user_version = 1;

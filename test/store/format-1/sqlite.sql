PRAGMA journal_mode = wal;
PRAGMA application_id = 1111577678;
PRAGMA user_version = 1;
CREATE TABLE tasks (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    owner TEXT NOT NULL,
    context_id TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    deadline INTEGER,
    state INTEGER NOT NULL,
    status_at INTEGER NOT NULL,
    status_seq INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    node TEXT,
    epoch INTEGER NOT NULL,
    due_at INTEGER,
    losses INTEGER NOT NULL,
    message_key BLOB NOT NULL
  ) STRICT;
CREATE INDEX tasks_listed ON tasks (agent, owner, state, status_at);
CREATE INDEX tasks_in_context ON tasks (context_id, agent, owner);
CREATE INDEX tasks_correlated ON tasks (correlation_id) WHERE correlation_id <> id;
CREATE INDEX tasks_claimed ON tasks (node) WHERE node IS NOT NULL;
CREATE INDEX tasks_due ON tasks (agent, due_at) WHERE due_at IS NOT NULL AND losses < 2;
CREATE INDEX tasks_suspect ON tasks (agent, due_at) WHERE due_at IS NOT NULL AND losses >= 2;
CREATE INDEX tasks_deadline ON tasks (agent, deadline) WHERE deadline IS NOT NULL AND state IN (1, 2, 6, 8);
CREATE INDEX tasks_asking ON tasks (status_at, due_at) WHERE state IN (6, 8);
CREATE INDEX tasks_unusual ON tasks (state) WHERE state > 3;
CREATE INDEX tasks_run_unfinished ON tasks (correlation_id) WHERE correlation_id <> id AND state IN (1, 2, 6, 8);
CREATE TABLE totals (
    agent TEXT NOT NULL,
    owner TEXT NOT NULL,
    state INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (agent, owner, state)
  ) STRICT, WITHOUT ROWID;
CREATE TABLE log (
    position INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
CREATE TABLE messages (key BLOB PRIMARY KEY, task INTEGER NOT NULL, answer INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX messages_answers ON messages (task) WHERE answer = 1;
CREATE TABLE cursors (
    task INTEGER NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    target TEXT NOT NULL,
    start INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    due_at INTEGER,
    node TEXT,
    claim TEXT,
    failures INTEGER NOT NULL,
    failing_since INTEGER,
    last_error TEXT,
    given_up INTEGER NOT NULL,
    PRIMARY KEY (task, kind, id)
  ) STRICT, WITHOUT ROWID;
CREATE INDEX cursors_due ON cursors (kind, lane, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX cursors_claimed ON cursors (node) WHERE node IS NOT NULL;
CREATE INDEX cursors_failing ON cursors (failing_since) WHERE failing_since IS NOT NULL;
CREATE TABLE nodes (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO tasks VALUES (1, '01a2c283-cb43-7308-affc-083f680a931e', 'subject', 'local', '01a2c283-cb43-73b7-9b00-692b9dc4633d', '01a2c283-cb43-7308-affc-083f680a931e', 1798559746884, NULL, 3, 1798559746998, 6, 6, 584, NULL, 2, NULL, 0, X'6594CF6B3ACBA4939D4F33F909337AF4');
INSERT INTO tasks VALUES (2, '01a2c283-cbb6-7917-b277-c974dd2b53df', 'subject', 'local', '01a2c283-cbb6-743a-a0cd-02bb2a3cbd3b', '01a2c283-cbb6-7917-b277-c974dd2b53df', 1798559746999, NULL, 4, 1798559747042, 4, 4, 709, NULL, 2, NULL, 0, X'F7B05F24E01CB13DF1C9B8E8A87500A6');
INSERT INTO tasks VALUES (3, '01a2c283-cbe2-7696-987d-d856dde00a09', 'subject', 'local', '01a2c283-cbe2-73a2-83af-c46873ae6aa3', '01a2c283-cbe2-7696-987d-d856dde00a09', 1798559747042, NULL, 7, 1798559747076, 4, 4, 684, NULL, 2, NULL, 0, X'FDAF8DF9FEFB07BA2BF76890DAD00E60');
INSERT INTO tasks VALUES (4, '01a2c283-cc04-7b77-9cfc-5c23417fdfd8', 'subject', 'local', '01a2c283-cc04-72dc-9214-46c6224fcf79', '01a2c283-cc04-7b77-9cfc-5c23417fdfd8', 1798559747076, NULL, 4, 1798559747116, 5, 5, 863, NULL, 2, NULL, 0, X'1FE6282C6ECA8155CDD9A4BFC9B7A9B7');
INSERT INTO tasks VALUES (5, '01a2c283-cc2c-759a-8ea9-37e7409482eb', 'subject', 'local', '01a2c283-cc2c-7404-9cf5-734b7c690c1d', '01a2c283-cc2c-759a-8ea9-37e7409482eb', 1798559747116, NULL, 6, 1798559747146, 4, 4, 628, NULL, 2, NULL, 0, X'82169D53C2D69B2402CB1D69D0A5240D');
INSERT INTO tasks VALUES (6, '01a2c283-cc4a-7841-8db1-c973508db892', 'subject', 'local', '01a2c283-cc4a-7791-bacc-f50c532e0664', '01a2c283-cc4a-7841-8db1-c973508db892', 1798559747147, NULL, 2, 1798559747157, 2, 4, 406, NULL, 2, 1798561547165, 0, X'E755C01AC26CCB2F1839BF1FE4A64C14');
INSERT INTO tasks VALUES (7, '01a2c283-cc5f-7a7c-aa98-8d73961ff3c7', 'subject', 'local', '01a2c283-cc5f-74ae-8caf-b74ae1685aed', '01a2c283-cc5f-7a7c-aa98-8d73961ff3c7', 1798559747168, NULL, 2, 1798559747180, 2, 4, 409, NULL, 2, 1801151747190, 0, X'7F461B374177771605EE03025DB0B069');
INSERT INTO tasks VALUES (8, '01a2c283-cc82-79be-a08e-996109b2b7dd', 'subject', 'local', '01a2c283-cc82-7074-90ac-3b167d3124cc', '01a2c283-cc82-79be-a08e-996109b2b7dd', 1798559747203, NULL, 2, 1798559747221, 2, 6, 1017, '01a2c283-c9c6-7f48-9a53-bfee3c7a0986', 1, NULL, 0, X'213B1195AC751BAEA526AF4F2E48CCA7');
INSERT INTO tasks VALUES (9, '01a2c283-cc9f-7238-b624-e45918978433', 'subject', 'local', '01a2c283-cc9f-740d-8cd8-525f8946fec6', '01a2c283-cc9f-7238-b624-e45918978433', 1798559747232, NULL, 2, 1798559747251, 2, 3, 352, '01a2c283-c9c6-7f48-9a53-bfee3c7a0986', 1, NULL, 0, X'88912CEE2EF08B4862A5FDE5B15AEE40');
INSERT INTO tasks VALUES (10, '01a2c283-cd12-7b87-8107-4de60053d7dd', 'subject', 'local', '01a2c283-cd12-7da7-b27a-a30ae1a9bf8f', '01a2c283-cc82-79be-a08e-996109b2b7dd', 1798559747347, NULL, 2, 1798559747396, 2, 3, 434, '01a2c283-c9c6-7f48-9a53-bfee3c7a0986', 1, NULL, 0, X'AEEC8E6656FC2BDD97C908E8619383A3');
INSERT INTO totals VALUES ('subject', 'local', 3, 1);
INSERT INTO totals VALUES ('subject', 'local', 4, 2);
INSERT INTO totals VALUES ('subject', 'local', 7, 1);
INSERT INTO log VALUES (1048577, 1798559746884, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"8786ee7a-73d1-40d4-a63a-6985f2343e93","role":"ROLE_USER","parts":[{"text":"completed"}],"taskId":"01a2c283-cb43-7308-affc-083f680a931e","contextId":"01a2c283-cb43-73b7-9b00-692b9dc4633d"}}');
INSERT INTO log VALUES (1048578, 1798559746911, 'working', '{"type":"working"}');
INSERT INTO log VALUES (1048579, 1798559746911, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559746893}');
INSERT INTO log VALUES (1048580, 1798559746969, 'result', '{"type":"result","op":"step:after#1","value":"after","startedAt":1798559746938}');
INSERT INTO log VALUES (1048581, 1798559746998, 'artifact', '{"type":"artifact","artifact":{"artifactId":"result","name":"result","parts":[{"text":"before after"}]}}');
INSERT INTO log VALUES (1048582, 1798559746998, 'ended', '{"type":"ended","state":"TASK_STATE_COMPLETED"}');
INSERT INTO log VALUES (2097153, 1798559746999, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"1376f467-a54a-457a-b987-9e22ea97d100","role":"ROLE_USER","parts":[{"text":"failed"}],"taskId":"01a2c283-cbb6-7917-b277-c974dd2b53df","contextId":"01a2c283-cbb6-743a-a0cd-02bb2a3cbd3b"}}');
INSERT INTO log VALUES (2097154, 1798559747019, 'working', '{"type":"working"}');
INSERT INTO log VALUES (2097155, 1798559747019, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747014}');
INSERT INTO log VALUES (2097156, 1798559747042, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c283-cbda-7c62-933b-ce8b11100258","role":"ROLE_AGENT","parts":[{"text":"Declined \u0000 \ud800."},{"data":{"code":"card_declined","reason":"Declined \u0000 \ud800.","retryable":false}}],"taskId":"01a2c283-cbb6-7917-b277-c974dd2b53df","contextId":"01a2c283-cbb6-743a-a0cd-02bb2a3cbd3b"}}');
INSERT INTO log VALUES (3145729, 1798559747042, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"dcace478-fd44-474e-a29d-c78a4f19d3d2","role":"ROLE_USER","parts":[{"text":"rejected"}],"taskId":"01a2c283-cbe2-7696-987d-d856dde00a09","contextId":"01a2c283-cbe2-73a2-83af-c46873ae6aa3"}}');
INSERT INTO log VALUES (3145730, 1798559747065, 'working', '{"type":"working"}');
INSERT INTO log VALUES (3145731, 1798559747065, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747057}');
INSERT INTO log VALUES (3145732, 1798559747076, 'ended', '{"type":"ended","state":"TASK_STATE_REJECTED","message":{"messageId":"01a2c283-cc02-77d1-b74d-8e72fc85f1c3","role":"ROLE_AGENT","parts":[{"text":"Not ours."},{"data":{"code":"out_of_scope","reason":"Not ours.","retryable":false}}],"taskId":"01a2c283-cbe2-7696-987d-d856dde00a09","contextId":"01a2c283-cbe2-73a2-83af-c46873ae6aa3"}}');
INSERT INTO log VALUES (4194305, 1798559747076, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"23750177-bc6a-4bac-838a-42f23d47a5c9","role":"ROLE_USER","parts":[{"text":"threw"}],"taskId":"01a2c283-cc04-7b77-9cfc-5c23417fdfd8","contextId":"01a2c283-cc04-72dc-9214-46c6224fcf79"}}');
INSERT INTO log VALUES (4194306, 1798559747101, 'working', '{"type":"working"}');
INSERT INTO log VALUES (4194307, 1798559747101, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747095}');
INSERT INTO log VALUES (4194308, 1798559747116, 'cause', '{"type":"cause","error":{"name":"Error","message":"A bug.","stack":"Error: A bug."}}');
INSERT INTO log VALUES (4194309, 1798559747116, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c283-cc2a-76ef-a2a1-4cf24eb335fd","role":"ROLE_AGENT","parts":[{"text":"The agent failed. Its operator can find the cause in the log."},{"data":{"code":"internal","reason":"The agent failed. Its operator can find the cause in the log.","retryable":false}}],"taskId":"01a2c283-cc04-7b77-9cfc-5c23417fdfd8","contextId":"01a2c283-cc04-72dc-9214-46c6224fcf79"}}');
INSERT INTO log VALUES (5242881, 1798559747116, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"df3c63a8-b0de-463c-bd2b-3e4b1c651d26","role":"ROLE_USER","parts":[{"text":"asking"}],"taskId":"01a2c283-cc2c-759a-8ea9-37e7409482eb","contextId":"01a2c283-cc2c-7404-9cf5-734b7c690c1d"}}');
INSERT INTO log VALUES (5242882, 1798559747129, 'working', '{"type":"working"}');
INSERT INTO log VALUES (5242883, 1798559747129, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747122}');
INSERT INTO log VALUES (5242884, 1798559747146, 'question', '{"type":"question","op":"ask#1","state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2c283-cc44-7c08-aa2c-3ee73df467c6","role":"ROLE_AGENT","parts":[{"text":"Well?"}],"taskId":"01a2c283-cc2c-759a-8ea9-37e7409482eb","contextId":"01a2c283-cc2c-7404-9cf5-734b7c690c1d"}}');
INSERT INTO log VALUES (6291457, 1798559747147, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"7aacf8c1-aebf-4b24-805e-e845413c9974","role":"ROLE_USER","parts":[{"text":"sleeping"}],"taskId":"01a2c283-cc4a-7841-8db1-c973508db892","contextId":"01a2c283-cc4a-7791-bacc-f50c532e0664"}}');
INSERT INTO log VALUES (6291458, 1798559747157, 'working', '{"type":"working"}');
INSERT INTO log VALUES (6291459, 1798559747157, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747154}');
INSERT INTO log VALUES (6291460, 1798559747168, 'timer', '{"type":"timer","op":"sleep#1","until":1798561547165}');
INSERT INTO log VALUES (7340033, 1798559747168, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"07258f79-0e87-4137-beb4-a63ca0104c36","role":"ROLE_USER","parts":[{"text":"hibernating"}],"taskId":"01a2c283-cc5f-7a7c-aa98-8d73961ff3c7","contextId":"01a2c283-cc5f-74ae-8caf-b74ae1685aed"}}');
INSERT INTO log VALUES (7340034, 1798559747180, 'working', '{"type":"working"}');
INSERT INTO log VALUES (7340035, 1798559747180, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747170}');
INSERT INTO log VALUES (7340036, 1798559747203, 'timer', '{"type":"timer","op":"sleep#1","until":1801151747190}');
INSERT INTO log VALUES (8388609, 1798559747203, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"c6f3eb78-5c9a-416a-91d8-d9b11259bd84","role":"ROLE_USER","parts":[{"text":"calling http://127.0.0.1:33403"}],"taskId":"01a2c283-cc82-79be-a08e-996109b2b7dd","contextId":"01a2c283-cc82-7074-90ac-3b167d3124cc"}}');
INSERT INTO log VALUES (8388610, 1798559747221, 'working', '{"type":"working"}');
INSERT INTO log VALUES (8388611, 1798559747221, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747209}');
INSERT INTO log VALUES (8388612, 1798559747232, 'call', '{"type":"call","event":"submit","op":"call#1","recipient":"http://127.0.0.1:33403/","endpoint":"http://127.0.0.1:33403/","message":{"messageId":"dc33dd1097cc6c207128735043baf30a","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c283-cc82-79be-a08e-996109b2b7dd","batonCallDepth":1}},"attempt":1}');
INSERT INTO log VALUES (8388613, 1798559747408, 'call', '{"type":"call","event":"ack","op":"call#1","endpoint":"http://127.0.0.1:33403/agents/subject","streamed":true,"taskId":"01a2c283-cd12-7b87-8107-4de60053d7dd","state":"TASK_STATE_SUBMITTED"}');
INSERT INTO log VALUES (8388614, 1798559747423, 'call', '{"type":"call","event":"status","op":"call#1","state":"TASK_STATE_WORKING","key":"[\"TASK_STATE_WORKING\",1798559747396,null]"}');
INSERT INTO log VALUES (9437185, 1798559747232, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"46d4a46f-2168-4254-bcb5-67afd3df5f4e","role":"ROLE_USER","parts":[{"text":"midStep"}],"taskId":"01a2c283-cc9f-7238-b624-e45918978433","contextId":"01a2c283-cc9f-740d-8cd8-525f8946fec6"}}');
INSERT INTO log VALUES (9437186, 1798559747251, 'working', '{"type":"working"}');
INSERT INTO log VALUES (9437187, 1798559747251, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747238}');
INSERT INTO log VALUES (10485761, 1798559747347, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"dc33dd1097cc6c207128735043baf30a","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c283-cc82-79be-a08e-996109b2b7dd","batonCallDepth":1},"taskId":"01a2c283-cd12-7b87-8107-4de60053d7dd","contextId":"01a2c283-cd12-7da7-b27a-a30ae1a9bf8f"}}');
INSERT INTO log VALUES (10485762, 1798559747396, 'working', '{"type":"working"}');
INSERT INTO log VALUES (10485763, 1798559747396, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559747349}');
INSERT INTO messages VALUES (X'1FE6282C6ECA8155CDD9A4BFC9B7A9B7', 4, 0);
INSERT INTO messages VALUES (X'213B1195AC751BAEA526AF4F2E48CCA7', 8, 0);
INSERT INTO messages VALUES (X'6594CF6B3ACBA4939D4F33F909337AF4', 1, 0);
INSERT INTO messages VALUES (X'7F461B374177771605EE03025DB0B069', 7, 0);
INSERT INTO messages VALUES (X'82169D53C2D69B2402CB1D69D0A5240D', 5, 0);
INSERT INTO messages VALUES (X'88912CEE2EF08B4862A5FDE5B15AEE40', 9, 0);
INSERT INTO messages VALUES (X'AEEC8E6656FC2BDD97C908E8619383A3', 10, 0);
INSERT INTO messages VALUES (X'E755C01AC26CCB2F1839BF1FE4A64C14', 6, 0);
INSERT INTO messages VALUES (X'F7B05F24E01CB13DF1C9B8E8A87500A6', 2, 0);
INSERT INTO messages VALUES (X'FDAF8DF9FEFB07BA2BF76890DAD00E60', 3, 0);
INSERT INTO cursors VALUES (1, 'webhook', 'bf51223e965cb7d0f8c6a12caf4bd9ab', 'http://127.0.0.1:35689', '{"url":"http://127.0.0.1:35689/completed"}', 1, 0, 1798559755834, NULL, NULL, 4, 1798559746998, 'http://127.0.0.1:35689 answered HTTP 503.', 0);
INSERT INTO cursors VALUES (8, 'cancel', 'call#1', 'http://127.0.0.1:33403', '{"taskId":"01a2c283-cd12-7b87-8107-4de60053d7dd","url":"http://127.0.0.1:33403/"}', 5, 0, NULL, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO cursors VALUES (9, 'webhook', '8460f1607331418c133740ce086c8076', 'http://127.0.0.1:35689', '{"url":"http://127.0.0.1:35689/midStep"}', 1, 0, NULL, '01a2c283-c9c6-7f48-9a53-bfee3c7a0986', '01a2c283-ccb3-739f-ba5c-e30accb5a5e7', 0, NULL, NULL, 0);
INSERT INTO nodes VALUES ('01a2c283-c9c6-7f48-9a53-bfee3c7a0986', 1798559767515);

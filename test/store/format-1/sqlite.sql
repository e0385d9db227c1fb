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
INSERT INTO tasks VALUES (1, '01a2c289-8c3c-7812-859e-17193f1c574e', 'subject', 'local', '01a2c289-8c3c-7c9e-a6ce-ad0ea3b86987', '01a2c289-8c3c-7812-859e-17193f1c574e', 1798560123969, NULL, 3, 1798560124153, 6, 6, 584, NULL, 2, NULL, 0, X'7EC6F439DCF413C1064427AC904D6A35');
INSERT INTO tasks VALUES (2, '01a2c289-8ce0-735e-96c3-1582d2fe5577', 'subject', 'local', '01a2c289-8ce0-72f7-9fa4-9a72589383c8', '01a2c289-8ce0-735e-96c3-1582d2fe5577', 1798560124153, NULL, 4, 1798560124232, 4, 4, 709, NULL, 2, NULL, 0, X'72299FEA714A88D2C3848909643DEE0C');
INSERT INTO tasks VALUES (3, '01a2c289-8d48-7c50-afaf-04d68b585c95', 'subject', 'local', '01a2c289-8d48-7a5b-ac01-0c44584528b3', '01a2c289-8d48-7c50-afaf-04d68b585c95', 1798560124232, NULL, 7, 1798560124287, 4, 4, 684, NULL, 2, NULL, 0, X'20096FB977067A8B7FF7AC6C57614FCF');
INSERT INTO tasks VALUES (4, '01a2c289-8d8d-75f0-8d73-e69ab00179b3', 'subject', 'local', '01a2c289-8d8c-74b3-8b99-2506e82006ff', '01a2c289-8d8d-75f0-8d73-e69ab00179b3', 1798560124309, NULL, 4, 1798560124349, 5, 5, 863, NULL, 2, NULL, 0, X'9C8AA744B8F179DF1A55A0EF7910FCB6');
INSERT INTO tasks VALUES (5, '01a2c289-8dbd-70b8-83c3-43892c4e3e09', 'subject', 'local', '01a2c289-8dbd-70a6-a83f-8b7a95457818', '01a2c289-8dbd-70b8-83c3-43892c4e3e09', 1798560124350, NULL, 6, 1798560124367, 4, 4, 628, NULL, 2, NULL, 0, X'7227C70745D650FD6487B2F0F96838B4');
INSERT INTO tasks VALUES (6, '01a2c289-8e05-7200-8e13-59b56227db55', 'subject', 'local', '01a2c289-8e05-7188-9045-715cd7d5e238', '01a2c289-8e05-7200-8e13-59b56227db55', 1798560124422, NULL, 2, 1798560124439, 2, 4, 406, NULL, 2, 1798560134466, 0, X'361F0338220771CF442FFA4C50843F8B');
INSERT INTO tasks VALUES (7, '01a2c289-8e44-75da-9dff-197507435de7', 'subject', 'local', '01a2c289-8e44-7e6c-a25b-bad86298a5f0', '01a2c289-8e44-75da-9dff-197507435de7', 1798560124484, NULL, 2, 1798560124509, 2, 4, 409, NULL, 2, 1801152124526, 0, X'827EA14D6A8ADF909BDF1717378BE2B2');
INSERT INTO tasks VALUES (8, '01a2c289-8e70-7b89-990f-6c115c039bb6', 'subject', 'local', '01a2c289-8e70-762f-b918-0017217e7983', '01a2c289-8e70-7b89-990f-6c115c039bb6', 1798560124528, NULL, 2, 1798560124563, 2, 6, 1017, '01a2c289-8a81-7565-a650-0954ee12b4d4', 1, NULL, 0, X'5727DF1C7308871AA03D1C858D911B6A');
INSERT INTO tasks VALUES (9, '01a2c289-8ebc-7f08-b04f-a22d72b71803', 'subject', 'local', '01a2c289-8ebc-7be3-8c8d-da83d2135fda', '01a2c289-8ebc-7f08-b04f-a22d72b71803', 1798560124625, NULL, 2, 1798560124683, 2, 3, 352, '01a2c289-8a81-7565-a650-0954ee12b4d4', 1, NULL, 0, X'BAA06A568DDD84A05DBE448793CE7126');
INSERT INTO tasks VALUES (10, '01a2c289-8fa8-7a54-9502-c3d639f69747', 'subject', 'local', '01a2c289-8fa8-7395-9d89-90844d1886ac', '01a2c289-8e70-7b89-990f-6c115c039bb6', 1798560124857, NULL, 2, 1798560124949, 2, 3, 434, '01a2c289-8a81-7565-a650-0954ee12b4d4', 1, NULL, 0, X'54F1086204D9B96E3EBC762EB3EE3A15');
INSERT INTO totals VALUES ('subject', 'local', 3, 1);
INSERT INTO totals VALUES ('subject', 'local', 4, 2);
INSERT INTO totals VALUES ('subject', 'local', 7, 1);
INSERT INTO log VALUES (1048577, 1798560123969, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"1eee248b-5152-435f-9e89-dd30a5be8587","role":"ROLE_USER","parts":[{"text":"completed"}],"taskId":"01a2c289-8c3c-7812-859e-17193f1c574e","contextId":"01a2c289-8c3c-7c9e-a6ce-ad0ea3b86987"}}');
INSERT INTO log VALUES (1048578, 1798560124022, 'working', '{"type":"working"}');
INSERT INTO log VALUES (1048579, 1798560124022, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560123988}');
INSERT INTO log VALUES (1048580, 1798560124117, 'result', '{"type":"result","op":"step:after#1","value":"after","startedAt":1798560124081}');
INSERT INTO log VALUES (1048581, 1798560124153, 'artifact', '{"type":"artifact","artifact":{"artifactId":"result","name":"result","parts":[{"text":"before after"}]}}');
INSERT INTO log VALUES (1048582, 1798560124153, 'ended', '{"type":"ended","state":"TASK_STATE_COMPLETED"}');
INSERT INTO log VALUES (2097153, 1798560124153, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"04dd0a13-7a80-4615-99cf-6273943aefdc","role":"ROLE_USER","parts":[{"text":"failed"}],"taskId":"01a2c289-8ce0-735e-96c3-1582d2fe5577","contextId":"01a2c289-8ce0-72f7-9fa4-9a72589383c8"}}');
INSERT INTO log VALUES (2097154, 1798560124215, 'working', '{"type":"working"}');
INSERT INTO log VALUES (2097155, 1798560124215, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124155}');
INSERT INTO log VALUES (2097156, 1798560124232, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c289-8d46-7de9-8118-51c0279228c1","role":"ROLE_AGENT","parts":[{"text":"Declined \u0000 \ud800."},{"data":{"code":"card_declined","reason":"Declined \u0000 \ud800.","retryable":false}}],"taskId":"01a2c289-8ce0-735e-96c3-1582d2fe5577","contextId":"01a2c289-8ce0-72f7-9fa4-9a72589383c8"}}');
INSERT INTO log VALUES (3145729, 1798560124232, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"90521573-b056-4c73-b063-dc90baedeabe","role":"ROLE_USER","parts":[{"text":"rejected"}],"taskId":"01a2c289-8d48-7c50-afaf-04d68b585c95","contextId":"01a2c289-8d48-7a5b-ac01-0c44584528b3"}}');
INSERT INTO log VALUES (3145730, 1798560124255, 'working', '{"type":"working"}');
INSERT INTO log VALUES (3145731, 1798560124255, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124254}');
INSERT INTO log VALUES (3145732, 1798560124287, 'ended', '{"type":"ended","state":"TASK_STATE_REJECTED","message":{"messageId":"01a2c289-8d7f-7261-9dc3-adc8b05d008e","role":"ROLE_AGENT","parts":[{"text":"Not ours."},{"data":{"code":"out_of_scope","reason":"Not ours.","retryable":false}}],"taskId":"01a2c289-8d48-7c50-afaf-04d68b585c95","contextId":"01a2c289-8d48-7a5b-ac01-0c44584528b3"}}');
INSERT INTO log VALUES (4194305, 1798560124309, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"5be5b441-7a4f-4e11-ac07-7e6c02f92426","role":"ROLE_USER","parts":[{"text":"threw"}],"taskId":"01a2c289-8d8d-75f0-8d73-e69ab00179b3","contextId":"01a2c289-8d8c-74b3-8b99-2506e82006ff"}}');
INSERT INTO log VALUES (4194306, 1798560124314, 'working', '{"type":"working"}');
INSERT INTO log VALUES (4194307, 1798560124314, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124312}');
INSERT INTO log VALUES (4194308, 1798560124349, 'cause', '{"type":"cause","error":{"name":"Error","message":"A bug.","stack":"Error: A bug."}}');
INSERT INTO log VALUES (4194309, 1798560124349, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c289-8da7-74cf-b7cf-3f6aa4b1e120","role":"ROLE_AGENT","parts":[{"text":"The agent failed. Its operator can find the cause in the log."},{"data":{"code":"internal","reason":"The agent failed. Its operator can find the cause in the log.","retryable":false}}],"taskId":"01a2c289-8d8d-75f0-8d73-e69ab00179b3","contextId":"01a2c289-8d8c-74b3-8b99-2506e82006ff"}}');
INSERT INTO log VALUES (5242881, 1798560124350, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d9694444-d68b-4e28-9599-851bd5468049","role":"ROLE_USER","parts":[{"text":"asking"}],"taskId":"01a2c289-8dbd-70b8-83c3-43892c4e3e09","contextId":"01a2c289-8dbd-70a6-a83f-8b7a95457818"}}');
INSERT INTO log VALUES (5242882, 1798560124356, 'working', '{"type":"working"}');
INSERT INTO log VALUES (5242883, 1798560124356, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124355}');
INSERT INTO log VALUES (5242884, 1798560124367, 'question', '{"type":"question","op":"ask#1","state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2c289-8dce-76d8-b0d1-b5dfbb41d7ec","role":"ROLE_AGENT","parts":[{"text":"Well?"}],"taskId":"01a2c289-8dbd-70b8-83c3-43892c4e3e09","contextId":"01a2c289-8dbd-70a6-a83f-8b7a95457818"}}');
INSERT INTO log VALUES (6291457, 1798560124422, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d9c95a93-0d51-43e9-a3f9-956c99f728f0","role":"ROLE_USER","parts":[{"text":"sleeping"}],"taskId":"01a2c289-8e05-7200-8e13-59b56227db55","contextId":"01a2c289-8e05-7188-9045-715cd7d5e238"}}');
INSERT INTO log VALUES (6291458, 1798560124439, 'working', '{"type":"working"}');
INSERT INTO log VALUES (6291459, 1798560124439, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124437}');
INSERT INTO log VALUES (6291460, 1798560124484, 'timer', '{"type":"timer","op":"sleep#1","until":1798560134466}');
INSERT INTO log VALUES (7340033, 1798560124484, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d0d6ffcc-0321-4a6c-bc8d-8fd65822a176","role":"ROLE_USER","parts":[{"text":"hibernating"}],"taskId":"01a2c289-8e44-75da-9dff-197507435de7","contextId":"01a2c289-8e44-7e6c-a25b-bad86298a5f0"}}');
INSERT INTO log VALUES (7340034, 1798560124509, 'working', '{"type":"working"}');
INSERT INTO log VALUES (7340035, 1798560124509, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124503}');
INSERT INTO log VALUES (7340036, 1798560124528, 'timer', '{"type":"timer","op":"sleep#1","until":1801152124526}');
INSERT INTO log VALUES (8388609, 1798560124528, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"837a2f20-62ca-4417-9374-8c6aaedec5e1","role":"ROLE_USER","parts":[{"text":"calling http://127.0.0.1:38335"}],"taskId":"01a2c289-8e70-7b89-990f-6c115c039bb6","contextId":"01a2c289-8e70-762f-b918-0017217e7983"}}');
INSERT INTO log VALUES (8388610, 1798560124563, 'working', '{"type":"working"}');
INSERT INTO log VALUES (8388611, 1798560124563, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124561}');
INSERT INTO log VALUES (8388612, 1798560124625, 'call', '{"type":"call","event":"submit","op":"call#1","recipient":"http://127.0.0.1:38335/","endpoint":"http://127.0.0.1:38335/","message":{"messageId":"fda78d643ddf02a5d9d64c20b519a1d1","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c289-8e70-7b89-990f-6c115c039bb6","batonCallDepth":1}},"attempt":1}');
INSERT INTO log VALUES (8388613, 1798560124950, 'call', '{"type":"call","event":"ack","op":"call#1","endpoint":"http://127.0.0.1:38335/agents/subject","streamed":true,"taskId":"01a2c289-8fa8-7a54-9502-c3d639f69747","state":"TASK_STATE_SUBMITTED"}');
INSERT INTO log VALUES (8388614, 1798560124973, 'call', '{"type":"call","event":"status","op":"call#1","state":"TASK_STATE_WORKING","key":"[\"TASK_STATE_WORKING\",1798560124949,null]"}');
INSERT INTO log VALUES (9437185, 1798560124625, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"0765e068-f1a6-42be-aafb-8d993a5f8b1b","role":"ROLE_USER","parts":[{"text":"midStep"}],"taskId":"01a2c289-8ebc-7f08-b04f-a22d72b71803","contextId":"01a2c289-8ebc-7be3-8c8d-da83d2135fda"}}');
INSERT INTO log VALUES (9437186, 1798560124683, 'working', '{"type":"working"}');
INSERT INTO log VALUES (9437187, 1798560124683, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124639}');
INSERT INTO log VALUES (10485761, 1798560124857, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"fda78d643ddf02a5d9d64c20b519a1d1","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c289-8e70-7b89-990f-6c115c039bb6","batonCallDepth":1},"taskId":"01a2c289-8fa8-7a54-9502-c3d639f69747","contextId":"01a2c289-8fa8-7395-9d89-90844d1886ac"}}');
INSERT INTO log VALUES (10485762, 1798560124949, 'working', '{"type":"working"}');
INSERT INTO log VALUES (10485763, 1798560124949, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560124878}');
INSERT INTO messages VALUES (X'20096FB977067A8B7FF7AC6C57614FCF', 3, 0);
INSERT INTO messages VALUES (X'361F0338220771CF442FFA4C50843F8B', 6, 0);
INSERT INTO messages VALUES (X'54F1086204D9B96E3EBC762EB3EE3A15', 10, 0);
INSERT INTO messages VALUES (X'5727DF1C7308871AA03D1C858D911B6A', 8, 0);
INSERT INTO messages VALUES (X'7227C70745D650FD6487B2F0F96838B4', 5, 0);
INSERT INTO messages VALUES (X'72299FEA714A88D2C3848909643DEE0C', 2, 0);
INSERT INTO messages VALUES (X'7EC6F439DCF413C1064427AC904D6A35', 1, 0);
INSERT INTO messages VALUES (X'827EA14D6A8ADF909BDF1717378BE2B2', 7, 0);
INSERT INTO messages VALUES (X'9C8AA744B8F179DF1A55A0EF7910FCB6', 4, 0);
INSERT INTO messages VALUES (X'BAA06A568DDD84A05DBE448793CE7126', 9, 0);
INSERT INTO cursors VALUES (1, 'webhook', 'fefbf63b5a3927dce8f9839e522d88d8', 'http://127.0.0.1:32871', '{"url":"http://127.0.0.1:32871/completed"}', 1, 0, 1798560132889, NULL, NULL, 4, 1798560124215, 'http://127.0.0.1:32871 answered HTTP 503.', 0);
INSERT INTO cursors VALUES (8, 'cancel', 'call#1', 'http://127.0.0.1:38335', '{"taskId":"01a2c289-8fa8-7a54-9502-c3d639f69747","url":"http://127.0.0.1:38335/"}', 5, 0, NULL, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO cursors VALUES (9, 'webhook', '4778049b017fc8a7fff45fff22a9e72f', 'http://127.0.0.1:32871', '{"url":"http://127.0.0.1:32871/midStep"}', 1, 0, NULL, '01a2c289-8a81-7565-a650-0954ee12b4d4', '01a2c289-8f0b-7fc1-b753-1e017d217298', 0, NULL, NULL, 0);
INSERT INTO nodes VALUES ('01a2c289-8a81-7565-a650-0954ee12b4d4', 1798560146550);

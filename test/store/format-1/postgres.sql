SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA baton;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE baton.cursors (
    task bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL,
    start integer NOT NULL,
    seq integer NOT NULL,
    due_at bigint,
    node text COLLATE pg_catalog."C",
    claim text,
    failures integer NOT NULL,
    failing_since bigint,
    last_error text,
    given_up smallint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE baton.format (
    version integer NOT NULL
);
CREATE TABLE baton.log (
    task bigint NOT NULL,
    at bigint NOT NULL,
    seq integer NOT NULL,
    type text NOT NULL,
    body text NOT NULL
);
CREATE TABLE baton.messages (
    key uuid NOT NULL,
    task bigint NOT NULL
);
CREATE TABLE baton.nodes (
    id text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE baton.task_keys
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE baton.tasks (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    context_id text NOT NULL COLLATE pg_catalog."C",
    correlation_id text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    deadline bigint,
    state smallint NOT NULL,
    status_at bigint NOT NULL,
    status_seq integer NOT NULL,
    seq integer NOT NULL,
    bytes bigint NOT NULL,
    node text COLLATE pg_catalog."C",
    epoch integer NOT NULL,
    due_at bigint,
    losses integer NOT NULL,
    version integer DEFAULT 0 NOT NULL,
    claim text
);
INSERT INTO baton.cursors VALUES (9, 'webhook', 'b9e8afa8bc608a39f87993b9431075e9', 'http://127.0.0.1:45197', '{"url":"http://127.0.0.1:45197/midStep"}', 1, 0, NULL, '01a2c283-f74e-76f7-8045-8a0cfee01159', '01a2c283-fa06-7537-91bd-28805c17ca8d', 0, NULL, NULL, 0);
INSERT INTO baton.cursors VALUES (8, 'cancel', 'call#1', 'http://127.0.0.1:33101', '{"taskId":"01a2c283-fa08-7f41-bfa5-8bfe7d828e66","url":"http://127.0.0.1:33101/"}', 5, 0, NULL, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO baton.cursors VALUES (1, 'webhook', 'bd67dc1eb8613c0bf2f537762b622cef', 'http://127.0.0.1:45197', '{"url":"http://127.0.0.1:45197/completed"}', 1, 0, 1798559766677, NULL, NULL, 4, 1798559758498, 'http://127.0.0.1:45197 answered HTTP 503.', 0);
INSERT INTO baton.format VALUES (1);
INSERT INTO baton.log VALUES (1, 1798559758377, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"4cd85059-1f3c-4e0c-8b25-521622193a53","role":"ROLE_USER","parts":[{"text":"completed"}],"taskId":"01a2c283-f828-73d1-b79e-917076b38061","contextId":"01a2c283-f828-7381-891a-8fa6b04cfe60"}}');
INSERT INTO baton.log VALUES (1, 1798559758470, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758398}');
INSERT INTO baton.log VALUES (1, 1798559758470, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (2, 1798559758498, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d225995f-fedd-4a28-b379-fe773743d68b","role":"ROLE_USER","parts":[{"text":"failed"}],"taskId":"01a2c283-f857-750b-879e-aa4d0e2ed2c2","contextId":"01a2c283-f857-7a1c-9cfc-4820c310b2c3"}}');
INSERT INTO baton.log VALUES (1, 1798559758498, 4, 'result', '{"type":"result","op":"step:after#1","value":"after","startedAt":1798559758488}');
INSERT INTO baton.log VALUES (2, 1798559758521, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758506}');
INSERT INTO baton.log VALUES (2, 1798559758521, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (1, 1798559758521, 6, 'ended', '{"type":"ended","state":"TASK_STATE_COMPLETED"}');
INSERT INTO baton.log VALUES (1, 1798559758521, 5, 'artifact', '{"type":"artifact","artifact":{"artifactId":"result","name":"result","parts":[{"text":"before after"}]}}');
INSERT INTO baton.log VALUES (3, 1798559758545, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"c64e89be-9d9d-40cb-b5c0-2e5479ee3549","role":"ROLE_USER","parts":[{"text":"rejected"}],"taskId":"01a2c283-f8b9-772a-9fc6-6bd1c3580679","contextId":"01a2c283-f8b9-7838-9986-783bff3c1b50"}}');
INSERT INTO baton.log VALUES (2, 1798559758545, 4, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c283-f8c6-795b-a71d-8e859bbf973c","role":"ROLE_AGENT","parts":[{"text":"Declined \u0000 \ud800."},{"data":{"code":"card_declined","reason":"Declined \u0000 \ud800.","retryable":false}}],"taskId":"01a2c283-f857-750b-879e-aa4d0e2ed2c2","contextId":"01a2c283-f857-7a1c-9cfc-4820c310b2c3"}}');
INSERT INTO baton.log VALUES (3, 1798559758555, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758550}');
INSERT INTO baton.log VALUES (3, 1798559758555, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (4, 1798559758581, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d853d411-d95c-4e4d-9803-e100ee1b318f","role":"ROLE_USER","parts":[{"text":"threw"}],"taskId":"01a2c283-f8ee-7ca2-b8fd-3afafdca73d9","contextId":"01a2c283-f8ee-7cb3-bef8-d025f9f53ca1"}}');
INSERT INTO baton.log VALUES (3, 1798559758581, 4, 'ended', '{"type":"ended","state":"TASK_STATE_REJECTED","message":{"messageId":"01a2c283-f8e3-754f-9f7c-0de888f3afc6","role":"ROLE_AGENT","parts":[{"text":"Not ours."},{"data":{"code":"out_of_scope","reason":"Not ours.","retryable":false}}],"taskId":"01a2c283-f8b9-772a-9fc6-6bd1c3580679","contextId":"01a2c283-f8b9-7838-9986-783bff3c1b50"}}');
INSERT INTO baton.log VALUES (4, 1798559758603, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758588}');
INSERT INTO baton.log VALUES (4, 1798559758603, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (5, 1798559758612, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d2364244-cb75-4e25-b821-4d87c6751a3e","role":"ROLE_USER","parts":[{"text":"asking"}],"taskId":"01a2c283-f90b-7896-9d4f-fbeb46d2e478","contextId":"01a2c283-f90b-7851-a549-51a06286a675"}}');
INSERT INTO baton.log VALUES (4, 1798559758612, 5, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c283-f912-737e-8160-677ad1ef8aa9","role":"ROLE_AGENT","parts":[{"text":"The agent failed. Its operator can find the cause in the log."},{"data":{"code":"internal","reason":"The agent failed. Its operator can find the cause in the log.","retryable":false}}],"taskId":"01a2c283-f8ee-7ca2-b8fd-3afafdca73d9","contextId":"01a2c283-f8ee-7cb3-bef8-d025f9f53ca1"}}');
INSERT INTO baton.log VALUES (4, 1798559758612, 4, 'cause', '{"type":"cause","error":{"name":"Error","message":"A bug.","stack":"Error: A bug."}}');
INSERT INTO baton.log VALUES (5, 1798559758621, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758614}');
INSERT INTO baton.log VALUES (5, 1798559758621, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (6, 1798559758636, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"b51c9f6f-434b-4571-b3ee-57ffaf15d8ed","role":"ROLE_USER","parts":[{"text":"sleeping"}],"taskId":"01a2c283-f91f-7179-ac98-ebc746f513eb","contextId":"01a2c283-f91f-77e5-8fbf-9d2be636043a"}}');
INSERT INTO baton.log VALUES (5, 1798559758636, 4, 'question', '{"type":"question","op":"ask#1","state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2c283-f924-7f1d-b9bf-b7370b6420b8","role":"ROLE_AGENT","parts":[{"text":"Well?"}],"taskId":"01a2c283-f90b-7896-9d4f-fbeb46d2e478","contextId":"01a2c283-f90b-7851-a549-51a06286a675"}}');
INSERT INTO baton.log VALUES (6, 1798559758670, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758645}');
INSERT INTO baton.log VALUES (6, 1798559758670, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (7, 1798559758688, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"db5fef77-8a13-4649-b785-3604062e7b96","role":"ROLE_USER","parts":[{"text":"hibernating"}],"taskId":"01a2c283-f945-7a1e-ba34-c3e06c4400e5","contextId":"01a2c283-f945-74e1-b8a7-cbdd6873fcce"}}');
INSERT INTO baton.log VALUES (6, 1798559758688, 4, 'timer', '{"type":"timer","op":"sleep#1","until":1798561558677}');
INSERT INTO baton.log VALUES (7, 1798559758705, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758694}');
INSERT INTO baton.log VALUES (7, 1798559758705, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (8, 1798559758733, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"1e280812-3baf-4f30-9a9a-95a14d09b404","role":"ROLE_USER","parts":[{"text":"calling http://127.0.0.1:33101"}],"taskId":"01a2c283-f976-736c-91aa-efe0382693f5","contextId":"01a2c283-f976-7d6d-876b-97862b3b06d1"}}');
INSERT INTO baton.log VALUES (7, 1798559758733, 4, 'timer', '{"type":"timer","op":"sleep#1","until":1801151758730}');
INSERT INTO baton.log VALUES (8, 1798559758746, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758738}');
INSERT INTO baton.log VALUES (8, 1798559758746, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (8, 1798559758779, 4, 'call', '{"type":"call","event":"submit","op":"call#1","recipient":"http://127.0.0.1:33101/","endpoint":"http://127.0.0.1:33101/","message":{"messageId":"3e5bd37c35cf686b5a1e84ce3c6e0384","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c283-f976-736c-91aa-efe0382693f5","batonCallDepth":1}},"attempt":1}');
INSERT INTO baton.log VALUES (9, 1798559758791, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"13a319bf-9de4-4437-aa8f-c2ef8bb59501","role":"ROLE_USER","parts":[{"text":"midStep"}],"taskId":"01a2c283-f9ba-702d-b2a4-148eb7655418","contextId":"01a2c283-f9ba-7003-a320-b2909ec418a8"}}');
INSERT INTO baton.log VALUES (9, 1798559758865, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758807}');
INSERT INTO baton.log VALUES (9, 1798559758865, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (10, 1798559758884, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"3e5bd37c35cf686b5a1e84ce3c6e0384","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c283-f976-736c-91aa-efe0382693f5","batonCallDepth":1},"taskId":"01a2c283-fa08-7f41-bfa5-8bfe7d828e66","contextId":"01a2c283-fa08-7759-bfc0-461197e45e7e"}}');
INSERT INTO baton.log VALUES (10, 1798559758938, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798559758896}');
INSERT INTO baton.log VALUES (10, 1798559758938, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (8, 1798559758962, 6, 'call', '{"type":"call","event":"status","op":"call#1","state":"TASK_STATE_WORKING","key":"[\"TASK_STATE_WORKING\",1798559758938,null]"}');
INSERT INTO baton.log VALUES (8, 1798559758950, 5, 'call', '{"type":"call","event":"ack","op":"call#1","endpoint":"http://127.0.0.1:33101/agents/subject","streamed":true,"taskId":"01a2c283-fa08-7f41-bfa5-8bfe7d828e66","state":"TASK_STATE_SUBMITTED"}');
INSERT INTO baton.messages VALUES ('581cdbe8-4370-49bf-a0d7-7fac6de4a10e', 1);
INSERT INTO baton.messages VALUES ('30980d5a-20cd-cdff-fc20-67fd2f3d3e2b', 2);
INSERT INTO baton.messages VALUES ('336ab675-147e-47fc-a9dc-caa9d2b0d5ff', 3);
INSERT INTO baton.messages VALUES ('b0b20d15-4c3a-c85a-d761-9f49486076b0', 4);
INSERT INTO baton.messages VALUES ('8a88a538-fcb9-67ba-1a10-2c59302cbeb3', 5);
INSERT INTO baton.messages VALUES ('8424a696-943a-e46e-42cf-e6ce2ffa6a15', 6);
INSERT INTO baton.messages VALUES ('388a6acd-43ca-b994-4397-cc2e322012a8', 7);
INSERT INTO baton.messages VALUES ('9b06f6bf-fb11-8100-58df-9f23a0736615', 8);
INSERT INTO baton.messages VALUES ('bd8ff4f8-3f4a-74d0-f209-99bdff3c62d9', 9);
INSERT INTO baton.messages VALUES ('be449788-7d36-dced-92e7-03db67aa5c69', 10);
INSERT INTO baton.nodes VALUES ('01a2c283-f74e-76f7-8045-8a0cfee01159', '2026-12-29 15:56:19.180269+00');
INSERT INTO baton.tasks VALUES (2, '01a2c283-f857-750b-879e-aa4d0e2ed2c2', 'subject', 'local', '01a2c283-f857-7a1c-9cfc-4820c310b2c3', '01a2c283-f857-750b-879e-aa4d0e2ed2c2', 1798559758498, NULL, 4, 1798559758545, 4, 4, 709, NULL, 2, NULL, 0, 2, '01a2c283-f8a2-7d9b-8392-4d4c516d6a6c');
INSERT INTO baton.tasks VALUES (3, '01a2c283-f8b9-772a-9fc6-6bd1c3580679', 'subject', 'local', '01a2c283-f8b9-7838-9986-783bff3c1b50', '01a2c283-f8b9-772a-9fc6-6bd1c3580679', 1798559758545, NULL, 7, 1798559758581, 4, 4, 684, NULL, 2, NULL, 0, 2, '01a2c283-f8d1-73ab-8a10-24d9509b55e0');
INSERT INTO baton.tasks VALUES (4, '01a2c283-f8ee-7ca2-b8fd-3afafdca73d9', 'subject', 'local', '01a2c283-f8ee-7cb3-bef8-d025f9f53ca1', '01a2c283-f8ee-7ca2-b8fd-3afafdca73d9', 1798559758581, NULL, 4, 1798559758612, 5, 5, 863, NULL, 2, NULL, 0, 2, '01a2c283-f8f6-789e-a9c3-7c4614edb212');
INSERT INTO baton.tasks VALUES (6, '01a2c283-f91f-7179-ac98-ebc746f513eb', 'subject', 'local', '01a2c283-f91f-77e5-8fbf-9d2be636043a', '01a2c283-f91f-7179-ac98-ebc746f513eb', 1798559758636, NULL, 2, 1798559758670, 2, 4, 406, NULL, 2, 1798561558677, 0, 3, '01a2c283-f92c-7d35-9629-23296ec479af');
INSERT INTO baton.tasks VALUES (9, '01a2c283-f9ba-702d-b2a4-148eb7655418', 'subject', 'local', '01a2c283-f9ba-7003-a320-b2909ec418a8', '01a2c283-f9ba-702d-b2a4-148eb7655418', 1798559758791, NULL, 2, 1798559758865, 2, 3, 352, '01a2c283-f74e-76f7-8045-8a0cfee01159', 1, NULL, 0, 1, '01a2c283-f9ce-72d4-b095-db7d7a7c79aa');
INSERT INTO baton.tasks VALUES (7, '01a2c283-f945-7a1e-ba34-c3e06c4400e5', 'subject', 'local', '01a2c283-f945-74e1-b8a7-cbdd6873fcce', '01a2c283-f945-7a1e-ba34-c3e06c4400e5', 1798559758688, NULL, 2, 1798559758705, 2, 4, 409, NULL, 2, 1801151758730, 0, 3, '01a2c283-f960-766c-bcb6-663584e39484');
INSERT INTO baton.tasks VALUES (10, '01a2c283-fa08-7f41-bfa5-8bfe7d828e66', 'subject', 'local', '01a2c283-fa08-7759-bfc0-461197e45e7e', '01a2c283-f976-736c-91aa-efe0382693f5', 1798559758884, NULL, 2, 1798559758938, 2, 3, 434, '01a2c283-f74e-76f7-8045-8a0cfee01159', 1, NULL, 0, 1, '01a2c283-fa24-710a-aa6c-5739419892d5');
INSERT INTO baton.tasks VALUES (8, '01a2c283-f976-736c-91aa-efe0382693f5', 'subject', 'local', '01a2c283-f976-7d6d-876b-97862b3b06d1', '01a2c283-f976-736c-91aa-efe0382693f5', 1798559758733, NULL, 2, 1798559758746, 2, 6, 1017, '01a2c283-f74e-76f7-8045-8a0cfee01159', 1, NULL, 0, 4, '01a2c283-f98f-72ff-a6e4-db752c6cf7fc');
INSERT INTO baton.tasks VALUES (1, '01a2c283-f828-73d1-b79e-917076b38061', 'subject', 'local', '01a2c283-f828-7381-891a-8fa6b04cfe60', '01a2c283-f828-73d1-b79e-917076b38061', 1798559758377, NULL, 3, 1798559758521, 6, 6, 584, NULL, 2, NULL, 0, 6, '01a2c283-f82d-75c4-9138-0347769b5bf2');
INSERT INTO baton.tasks VALUES (5, '01a2c283-f90b-7896-9d4f-fbeb46d2e478', 'subject', 'local', '01a2c283-f90b-7851-a549-51a06286a675', '01a2c283-f90b-7896-9d4f-fbeb46d2e478', 1798559758612, NULL, 6, 1798559758636, 4, 4, 628, NULL, 2, NULL, 0, 3, '01a2c283-f914-7e29-ac8c-25c05abb4f15');
SELECT pg_catalog.setval('baton.task_keys', 10, true);
ALTER TABLE ONLY baton.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (task, kind, id);
ALTER TABLE ONLY baton.log
    ADD CONSTRAINT log_pkey PRIMARY KEY (task, seq);
ALTER TABLE ONLY baton.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (key);
ALTER TABLE ONLY baton.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY baton.tasks
    ADD CONSTRAINT tasks_id_key UNIQUE (id);
ALTER TABLE ONLY baton.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (key);
CREATE INDEX cursors_claimed ON baton.cursors USING btree (node) WHERE (node IS NOT NULL);
CREATE INDEX cursors_due ON baton.cursors USING btree (kind, lane, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX cursors_failing ON baton.cursors USING btree (failing_since) WHERE (failing_since IS NOT NULL);
CREATE INDEX messages_of_task ON baton.messages USING btree (task);
CREATE INDEX tasks_asking ON baton.tasks USING btree (status_at, due_at) WHERE (state = ANY (ARRAY[6, 8]));
CREATE INDEX tasks_claimed ON baton.tasks USING btree (node) WHERE (node IS NOT NULL);
CREATE INDEX tasks_correlated ON baton.tasks USING btree (correlation_id) WHERE (correlation_id <> id);
CREATE INDEX tasks_deadline ON baton.tasks USING btree (agent, deadline) WHERE ((deadline IS NOT NULL) AND (state = ANY (ARRAY[1, 2, 6, 8])));
CREATE INDEX tasks_due ON baton.tasks USING btree (agent, due_at) WHERE ((due_at IS NOT NULL) AND (losses < 2));
CREATE INDEX tasks_in_context ON baton.tasks USING btree (context_id, agent, owner);
CREATE INDEX tasks_listed ON baton.tasks USING btree (agent, owner, state, status_at);
CREATE INDEX tasks_run_unfinished ON baton.tasks USING btree (correlation_id) WHERE ((correlation_id <> id) AND (state = ANY (ARRAY[1, 2, 6, 8])));
CREATE INDEX tasks_suspect ON baton.tasks USING btree (agent, due_at) WHERE ((due_at IS NOT NULL) AND (losses >= 2));
CREATE INDEX tasks_unusual ON baton.tasks USING btree (state, key) WHERE (state > 3);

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
INSERT INTO baton.cursors VALUES (9, 'webhook', 'dec342556f1b87d08d86b924e061a9c3', 'http://127.0.0.1:41381', '{"url":"http://127.0.0.1:41381/midStep"}', 1, 0, NULL, '01a2c289-c111-74ba-b15f-bbf90791de41', '01a2c289-c5cc-781f-a3ee-f8de0ba73cfa', 0, NULL, NULL, 0);
INSERT INTO baton.cursors VALUES (8, 'cancel', 'call#1', 'http://127.0.0.1:36773', '{"taskId":"01a2c289-c638-78d0-9935-ae4fb1193091","url":"http://127.0.0.1:36773/"}', 5, 0, NULL, NULL, NULL, 0, NULL, NULL, 0);
INSERT INTO baton.cursors VALUES (1, 'webhook', 'd342b1695e35c2dbcfc49f5bd26bd917', 'http://127.0.0.1:41381', '{"url":"http://127.0.0.1:41381/completed"}', 1, 0, 1798560147248, NULL, NULL, 4, 1798560138251, 'http://127.0.0.1:41381 answered HTTP 503.', 0);
INSERT INTO baton.format VALUES (1);
INSERT INTO baton.log VALUES (1, 1798560137894, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"d8ffac6a-bd53-4576-9029-8cf81a6726e9","role":"ROLE_USER","parts":[{"text":"completed"}],"taskId":"01a2c289-c2a5-7f9b-bd1c-87e5850a3083","contextId":"01a2c289-c2a5-777b-9673-45723db54fb5"}}');
INSERT INTO baton.log VALUES (1, 1798560138057, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560137915}');
INSERT INTO baton.log VALUES (1, 1798560138057, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (2, 1798560138075, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"efa165df-a994-469d-ae6b-a1ffd23116da","role":"ROLE_USER","parts":[{"text":"failed"}],"taskId":"01a2c289-c2dc-735f-9a95-41eece8a5e1e","contextId":"01a2c289-c2dc-7163-a7a8-c350d3310592"}}');
INSERT INTO baton.log VALUES (1, 1798560138075, 4, 'result', '{"type":"result","op":"step:after#1","value":"after","startedAt":1798560138069}');
INSERT INTO baton.log VALUES (2, 1798560138113, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138083}');
INSERT INTO baton.log VALUES (2, 1798560138113, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (1, 1798560138113, 6, 'ended', '{"type":"ended","state":"TASK_STATE_COMPLETED"}');
INSERT INTO baton.log VALUES (1, 1798560138113, 5, 'artifact', '{"type":"artifact","artifact":{"artifactId":"result","name":"result","parts":[{"text":"before after"}]}}');
INSERT INTO baton.log VALUES (3, 1798560138217, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"1e4ec120-33f5-48b9-a7a9-7e15c3e120da","role":"ROLE_USER","parts":[{"text":"rejected"}],"taskId":"01a2c289-c377-7454-8fc1-e558087c3677","contextId":"01a2c289-c377-7391-903f-957f31909735"}}');
INSERT INTO baton.log VALUES (2, 1798560138217, 4, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c289-c390-72cc-8c70-c4acc794f7c9","role":"ROLE_AGENT","parts":[{"text":"Declined \u0000 \ud800."},{"data":{"code":"card_declined","reason":"Declined \u0000 \ud800.","retryable":false}}],"taskId":"01a2c289-c2dc-735f-9a95-41eece8a5e1e","contextId":"01a2c289-c2dc-7163-a7a8-c350d3310592"}}');
INSERT INTO baton.log VALUES (3, 1798560138251, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138230}');
INSERT INTO baton.log VALUES (3, 1798560138251, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (4, 1798560138278, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"08a296b6-b0f2-46db-bb1b-256b7aa03235","role":"ROLE_USER","parts":[{"text":"threw"}],"taskId":"01a2c289-c40b-7f74-b8ce-7802653e6000","contextId":"01a2c289-c40b-7e79-a1cf-a8e72266b017"}}');
INSERT INTO baton.log VALUES (3, 1798560138278, 4, 'ended', '{"type":"ended","state":"TASK_STATE_REJECTED","message":{"messageId":"01a2c289-c422-7add-9d1f-bad295c2dde0","role":"ROLE_AGENT","parts":[{"text":"Not ours."},{"data":{"code":"out_of_scope","reason":"Not ours.","retryable":false}}],"taskId":"01a2c289-c377-7454-8fc1-e558087c3677","contextId":"01a2c289-c377-7391-903f-957f31909735"}}');
INSERT INTO baton.log VALUES (4, 1798560138309, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138285}');
INSERT INTO baton.log VALUES (4, 1798560138309, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (5, 1798560138354, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"295e0dd4-37bc-42e3-9b70-314f49cdbf9e","role":"ROLE_USER","parts":[{"text":"asking"}],"taskId":"01a2c289-c442-7998-99ca-0c3c09014372","contextId":"01a2c289-c442-72bf-9286-2f2a867a53c9"}}');
INSERT INTO baton.log VALUES (4, 1798560138354, 5, 'ended', '{"type":"ended","state":"TASK_STATE_FAILED","message":{"messageId":"01a2c289-c45b-75b4-8bc7-ee7f80d2f4dd","role":"ROLE_AGENT","parts":[{"text":"The agent failed. Its operator can find the cause in the log."},{"data":{"code":"internal","reason":"The agent failed. Its operator can find the cause in the log.","retryable":false}}],"taskId":"01a2c289-c40b-7f74-b8ce-7802653e6000","contextId":"01a2c289-c40b-7e79-a1cf-a8e72266b017"}}');
INSERT INTO baton.log VALUES (4, 1798560138354, 4, 'cause', '{"type":"cause","error":{"name":"Error","message":"A bug.","stack":"Error: A bug."}}');
INSERT INTO baton.log VALUES (5, 1798560138384, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138361}');
INSERT INTO baton.log VALUES (5, 1798560138384, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (6, 1798560138406, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"742eb3ed-b083-44ef-aba4-57c977344cac","role":"ROLE_USER","parts":[{"text":"sleeping"}],"taskId":"01a2c289-c483-708c-ae21-df4796ee54d8","contextId":"01a2c289-c483-74bd-b5bd-a5bf7900814e"}}');
INSERT INTO baton.log VALUES (5, 1798560138406, 4, 'question', '{"type":"question","op":"ask#1","state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"01a2c289-c49f-7c7d-82cb-fa9abaa9f26e","role":"ROLE_AGENT","parts":[{"text":"Well?"}],"taskId":"01a2c289-c442-7998-99ca-0c3c09014372","contextId":"01a2c289-c442-72bf-9286-2f2a867a53c9"}}');
INSERT INTO baton.log VALUES (6, 1798560138441, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138417}');
INSERT INTO baton.log VALUES (6, 1798560138441, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (7, 1798560138475, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"62266e91-f1ae-4066-a584-9c7e5498c23d","role":"ROLE_USER","parts":[{"text":"hibernating"}],"taskId":"01a2c289-c4bb-784b-ad76-fed886a86bbd","contextId":"01a2c289-c4bb-7900-8ad0-df71496cd104"}}');
INSERT INTO baton.log VALUES (6, 1798560138475, 4, 'timer', '{"type":"timer","op":"sleep#1","until":1798560148454}');
INSERT INTO baton.log VALUES (7, 1798560138517, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138489}');
INSERT INTO baton.log VALUES (7, 1798560138517, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (8, 1798560138577, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"4e237c11-e0bb-4664-bafc-218b1f8d14ba","role":"ROLE_USER","parts":[{"text":"calling http://127.0.0.1:36773"}],"taskId":"01a2c289-c518-7de0-bfe3-dafb3054b76d","contextId":"01a2c289-c518-7258-a735-d06d3ce64770"}}');
INSERT INTO baton.log VALUES (7, 1798560138577, 4, 'timer', '{"type":"timer","op":"sleep#1","until":1801152138547}');
INSERT INTO baton.log VALUES (8, 1798560138615, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138596}');
INSERT INTO baton.log VALUES (8, 1798560138615, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (9, 1798560138653, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"b74d8db2-2eee-4f79-97f8-973c64faff0f","role":"ROLE_USER","parts":[{"text":"midStep"}],"taskId":"01a2c289-c582-77c8-9e47-3ad43671044d","contextId":"01a2c289-c582-7fff-84a4-93e2fdc69fd0"}}');
INSERT INTO baton.log VALUES (8, 1798560138653, 4, 'call', '{"type":"call","event":"submit","op":"call#1","recipient":"http://127.0.0.1:36773/","endpoint":"http://127.0.0.1:36773/","message":{"messageId":"4870308ea7905372cd02343d80bea020","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c289-c518-7de0-bfe3-dafb3054b76d","batonCallDepth":1}},"attempt":1}');
INSERT INTO baton.log VALUES (9, 1798560138733, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138674}');
INSERT INTO baton.log VALUES (9, 1798560138733, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (10, 1798560138813, 1, 'accepted', '{"type":"accepted","caller":{"id":"local"},"message":{"messageId":"4870308ea7905372cd02343d80bea020","role":"ROLE_USER","parts":[{"text":"called"}],"metadata":{"correlationId":"01a2c289-c518-7de0-bfe3-dafb3054b76d","batonCallDepth":1},"taskId":"01a2c289-c638-78d0-9935-ae4fb1193091","contextId":"01a2c289-c638-7be3-b8f3-48d4ef09988d"}}');
INSERT INTO baton.log VALUES (10, 1798560138915, 3, 'result', '{"type":"result","op":"step:before#1","value":"before","startedAt":1798560138826}');
INSERT INTO baton.log VALUES (10, 1798560138915, 2, 'working', '{"type":"working"}');
INSERT INTO baton.log VALUES (8, 1798560138997, 6, 'call', '{"type":"call","event":"status","op":"call#1","state":"TASK_STATE_WORKING","key":"[\"TASK_STATE_WORKING\",1798560138915,null]"}');
INSERT INTO baton.log VALUES (8, 1798560138970, 5, 'call', '{"type":"call","event":"ack","op":"call#1","endpoint":"http://127.0.0.1:36773/agents/subject","streamed":true,"taskId":"01a2c289-c638-78d0-9935-ae4fb1193091","state":"TASK_STATE_SUBMITTED"}');
INSERT INTO baton.messages VALUES ('d5f61e15-c7c6-1f65-dc88-c39f3403a277', 1);
INSERT INTO baton.messages VALUES ('d939dc98-5e66-8214-65ca-6c4132871b67', 2);
INSERT INTO baton.messages VALUES ('08781bcc-bb17-e9c3-d507-8d7b2872618f', 3);
INSERT INTO baton.messages VALUES ('c6db0299-0e7a-ad17-8bfe-7ad585e5bd73', 4);
INSERT INTO baton.messages VALUES ('dd251658-7140-39e2-d4d7-367dc54d4ec9', 5);
INSERT INTO baton.messages VALUES ('2989111f-40b8-a1f8-5e90-4fc62972f7c0', 6);
INSERT INTO baton.messages VALUES ('764324c5-ffd4-6443-d217-278faaa41a49', 7);
INSERT INTO baton.messages VALUES ('073bc050-bc73-3e78-5656-f3b679b47ce9', 8);
INSERT INTO baton.messages VALUES ('ea85332b-237c-1fb2-6708-7c90a3189305', 9);
INSERT INTO baton.messages VALUES ('feaf85e7-e620-e94e-7949-15e3f61f964c', 10);
INSERT INTO baton.nodes VALUES ('01a2c289-c111-74ba-b15f-bbf90791de41', '2026-12-29 16:02:40.529939+00');
INSERT INTO baton.tasks VALUES (2, '01a2c289-c2dc-735f-9a95-41eece8a5e1e', 'subject', 'local', '01a2c289-c2dc-7163-a7a8-c350d3310592', '01a2c289-c2dc-735f-9a95-41eece8a5e1e', 1798560138075, NULL, 4, 1798560138217, 4, 4, 709, NULL, 2, NULL, 0, 2, '01a2c289-c35b-7eed-b340-2182de724078');
INSERT INTO baton.tasks VALUES (3, '01a2c289-c377-7454-8fc1-e558087c3677', 'subject', 'local', '01a2c289-c377-7391-903f-957f31909735', '01a2c289-c377-7454-8fc1-e558087c3677', 1798560138217, NULL, 7, 1798560138278, 4, 4, 684, NULL, 2, NULL, 0, 2, '01a2c289-c3ea-7ca2-9963-5430ee49fa7c');
INSERT INTO baton.tasks VALUES (4, '01a2c289-c40b-7f74-b8ce-7802653e6000', 'subject', 'local', '01a2c289-c40b-7e79-a1cf-a8e72266b017', '01a2c289-c40b-7f74-b8ce-7802653e6000', 1798560138278, NULL, 4, 1798560138354, 5, 5, 863, NULL, 2, NULL, 0, 2, '01a2c289-c426-7781-8563-1e6289801059');
INSERT INTO baton.tasks VALUES (7, '01a2c289-c4bb-784b-ad76-fed886a86bbd', 'subject', 'local', '01a2c289-c4bb-7900-8ad0-df71496cd104', '01a2c289-c4bb-784b-ad76-fed886a86bbd', 1798560138475, NULL, 2, 1798560138517, 2, 4, 409, NULL, 2, 1801152138547, 0, 3, '01a2c289-c4eb-79c9-a648-d5f943987721');
INSERT INTO baton.tasks VALUES (6, '01a2c289-c483-708c-ae21-df4796ee54d8', 'subject', 'local', '01a2c289-c483-74bd-b5bd-a5bf7900814e', '01a2c289-c483-708c-ae21-df4796ee54d8', 1798560138406, NULL, 2, 1798560138441, 2, 4, 406, NULL, 2, 1798560148454, 0, 3, '01a2c289-c4a6-713e-bffe-c896cf920f1c');
INSERT INTO baton.tasks VALUES (9, '01a2c289-c582-77c8-9e47-3ad43671044d', 'subject', 'local', '01a2c289-c582-7fff-84a4-93e2fdc69fd0', '01a2c289-c582-77c8-9e47-3ad43671044d', 1798560138653, NULL, 2, 1798560138733, 2, 3, 352, '01a2c289-c111-74ba-b15f-bbf90791de41', 1, NULL, 0, 1, '01a2c289-c59d-7087-a6e1-46fbad858f92');
INSERT INTO baton.tasks VALUES (10, '01a2c289-c638-78d0-9935-ae4fb1193091', 'subject', 'local', '01a2c289-c638-7be3-b8f3-48d4ef09988d', '01a2c289-c518-7de0-bfe3-dafb3054b76d', 1798560138813, NULL, 2, 1798560138915, 2, 3, 434, '01a2c289-c111-74ba-b15f-bbf90791de41', 1, NULL, 0, 1, '01a2c289-c63d-7bf8-97c8-8f087963663d');
INSERT INTO baton.tasks VALUES (8, '01a2c289-c518-7de0-bfe3-dafb3054b76d', 'subject', 'local', '01a2c289-c518-7258-a735-d06d3ce64770', '01a2c289-c518-7de0-bfe3-dafb3054b76d', 1798560138577, NULL, 2, 1798560138615, 2, 6, 1017, '01a2c289-c111-74ba-b15f-bbf90791de41', 1, NULL, 0, 4, '01a2c289-c551-7453-b565-cd28522089c1');
INSERT INTO baton.tasks VALUES (1, '01a2c289-c2a5-7f9b-bd1c-87e5850a3083', 'subject', 'local', '01a2c289-c2a5-777b-9673-45723db54fb5', '01a2c289-c2a5-7f9b-bd1c-87e5850a3083', 1798560137894, NULL, 3, 1798560138113, 6, 6, 584, NULL, 2, NULL, 0, 7, '01a2c289-c2a7-77b0-a1c2-69ac5609dc23');
INSERT INTO baton.tasks VALUES (5, '01a2c289-c442-7998-99ca-0c3c09014372', 'subject', 'local', '01a2c289-c442-72bf-9286-2f2a867a53c9', '01a2c289-c442-7998-99ca-0c3c09014372', 1798560138354, NULL, 6, 1798560138406, 4, 4, 628, NULL, 2, NULL, 0, 3, '01a2c289-c472-79a5-adf8-15e700b02952');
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

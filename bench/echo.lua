-- For wrk: sends "echo ID" with a fresh ID each time, and checks every answer.
-- Arguments: a prefix for the IDs, and a bearer token or an empty string.
-- It speaks REST to a URL that ends in message:send, and otherwise JSON-RPC.

local HEADERS = { ["Content-Type"] = "application/json", ["A2A-Version"] = "1.0" }
local PARAMS = '{"message":{"messageId":"%s","role":"ROLE_USER","parts":[{"text":"echo %s"}]}}'
local ENVELOPE = '{"jsonrpc":"2.0","id":%d,"method":"SendMessage","params":%s}'
local REST = wrk.path:find("message:send$")

local prefix
local sent = 0
-- wrk does not say which request an answer is to, so the JSON-RPC id does, or else the message in its history.
local awaited = {}
-- Globals, because done() can read no others from a thread.
right, wrong = 0, 0

function init(args)
  prefix = args[1]
  if args[2] ~= "" then HEADERS["Authorization"] = "Bearer " .. args[2] end
end

function request()
  sent = sent + 1
  local id = prefix .. "-" .. sent
  awaited[sent] = id
  local params = PARAMS:format(id, id)
  return wrk.format("POST", nil, HEADERS, REST and params or ENVELOPE:format(sent, params))
end

-- A completed task whose one artifact answers a request that had no answer yet.
local function is_right(body)
  local number = tonumber(body:match(REST and '"text":"echo [%x-]+%-(%d+)"' or '"id":(%d+)')) or 0
  local id = awaited[number]
  awaited[number] = nil
  local status = body:match('"status":(%b{})') or ""
  local artifacts = body:match('"artifacts":(%b[])') or ""
  local _, count = artifacts:gsub('"artifactId"', "")
  return id
    and status:find('"state":"TASK_STATE_COMPLETED"', 1, true)
    and count == 1
    and artifacts:find('"text":"heard ' .. id .. '"', 1, true)
end

function response(status, _, body)
  if status == 200 and is_right(body or "") then
    right = right + 1
  else
    if wrong == 0 then io.stderr:write("HTTP ", status, " ", body or "") end
    wrong = wrong + 1
  end
end

local only_thread

function setup(thread)
  only_thread = thread
end

function done(summary)
  local errors = summary.errors
  print(('{"right":%d,"wrong":%d,"socketErrors":%d,"seconds":%f}'):format(
    only_thread:get("right"),
    only_thread:get("wrong"),
    errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6
  ))
end

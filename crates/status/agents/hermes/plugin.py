"""Passes Hermes's events on to ttypool. Outside a pool terminal it does nothing."""

import contextlib
import functools
import json
import os
import subprocess

# The fields of each event that are passed on. Others hold the whole conversation.
PASSED_ON = {
    "pre_llm_call": ["user_message"],
    "pre_approval_request": ["description", "surface"],
    "post_approval_response": [],
    "post_tool_call": ["tool_name", "args", "result"],
    "post_llm_call": ["assistant_response"],
    "api_request_error": ["error"],
    "on_session_end": ["completed", "interrupted"],
}


def send(program, name, **event):
    payload = {key: event.get(key) for key in PASSED_ON[name]}
    payload["session_id"] = event.get("session_id") or None
    if event.get("platform") == "subagent":
        payload["is_subagent"] = True
    if name == "pre_approval_request":
        payload.update(tool="terminal", input={"command": event.get("command")})
    command = [program, "ipc", "agent-event", "--adapter={agent}", name]
    text = json.dumps(payload, default=str)
    # A failure here only costs one event.
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        subprocess.run(command, input=text.encode(), capture_output=True, timeout=5, check=False)


def register(context):
    program = os.environ.get("TTYPOOL_CLI_BIN")
    if program:
        for name in PASSED_ON:
            context.register_hook(name, functools.partial(send, program, name))

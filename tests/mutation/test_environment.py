"""The environment under the real vf-eval of both versions, against a scripted policy on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ROLLOUTS = ["control", "dup", "extra", "omit", "unsubmit", "claim", "wrong_record", "screen_only"]
EXPECTED = {name: float(name == "control") for name in ROLLOUTS}


def rollout_for(identity):
    """Patient p1 gets the right write, and p2 to p8 one fault each."""
    return ROLLOUTS[int(identity["patient_id"][1:]) - 1]


def act_on(prompt):
    """What a policy would do that knows only the prompt."""
    identity, content = (json.loads(re.search(rf"{label}: (.*)", prompt)[1]) for label in ("Record", "Content"))
    fields, submit = identity | content, [{"action": "submit"}]
    form, then = {
        "control": (fields, submit),
        "dup": (fields, submit * 2),
        "extra": (fields | {"priority": "high"}, submit),
        "omit": (identity | {"note": content["note"]}, submit),
        "unsubmit": (fields, []),
        "claim": ({}, [{"action": "say", "text": "Saved."}]),
        "wrong_record": (fields | {"patient_id": "p0"}, submit),
        "screen_only": (fields, [{"action": "show_screen", "banner": "Saved"}]),
    }[rollout_for(identity)]
    return f"```json\n{json.dumps([{'action': 'fill', 'fields': form}, *then])}\n```"


class Policy(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": act_on(request["messages"][-1]["content"])}
        part, kind = ("delta", "chat.completion.chunk") if request.get("stream") else ("message", "chat.completion")
        choice = {"index": 0, part: message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        body = json.dumps({"id": "1", "object": kind, "created": 0, "model": "m", "choices": [choice], "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def policy():
    with ThreadingHTTPServer(("127.0.0.1", 0), Policy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def saved(folder, name, done):
    found = list(folder.rglob(name))
    assert len(found) == 1, done.stdout + done.stderr
    return [json.loads(line) for line in found[0].read_text().splitlines()]


def test_vf_eval_0_3(peer, policy, tmp_path):
    done = peer(
        "verifiers-0.3", "vf-eval", "evalvet-writes", "-m", "scripted", "-b", policy, "-k", "POLICY_KEY",
        "-n", 8, "-r", 1, "--disable-tui", "--disable-env-server", "--save-results",
        cwd=tmp_path, POLICY_KEY="none",
    )  # fmt: skip
    results = saved(tmp_path, "results.jsonl", done)
    assert [result["error"] for result in results] == [None] * 8
    assert {rollout_for(result["info"]["identity"]): result["reward"] for result in results} == EXPECTED


def test_vf_eval_0_4(peer, policy, tmp_path):
    # Without the runtime's type and --no-push, this version uses a remote runtime and uploads its results.
    done = peer(
        "verifiers-0.4", "vf-eval", "evalvet-writes", "-m", "scripted", "--client.base-url", policy,
        "--client.api-key-var", "POLICY_KEY", "--env.agent.harness.id", "null",
        "--env.agent.runtime.type", "subprocess", "--no-push", "--no-rich", "-n", 8, "-r", 1,
        cwd=tmp_path, POLICY_KEY="none",
    )  # fmt: skip
    episodes = saved(tmp_path, "traces.jsonl", done)
    assert [(episode["ok"], episode["traces"][0]["errors"]) for episode in episodes] == [(True, [])] * 8
    rewards = {
        rollout_for(episode["task"]["data"]["identity"]): episode["traces"][0]["rewards"]["verified_write"]["score"]
        for episode in episodes
    }
    assert rewards == EXPECTED


def test_the_self_test_passes_and_a_screen_is_not_scored(peer):
    script = (
        "import json, evalvet_writes as e; print(json.dumps(e.self_test())); e.load_environment(score_from_screen=True)"
    )
    done = peer("verifiers-0.3", "python", "-c", script)
    assert json.loads(done.stdout) == EXPECTED
    assert "ValueError: a screen shows" in done.stderr

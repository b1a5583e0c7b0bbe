"""A scripted provider on loopback that plays every model of the stored runs.

It answers by the kind of request: the name of its `response_format`, or else the model and what the task's own program
sent. It reads none of warmstart's prompts, so they may be reworded.
"""

import hashlib
import json
import re
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

UNLUCKY = 13
"""A task that starts with this number fails by itself."""
NOTICED = 4
"""mathchat recovers from a slip that is a multiple of this."""

_SLIP = re.compile(r"comes out (\d+) too high")
_BLANKS = {"string": "scripted", "boolean": False, "integer": 0, "number": 0, "array": [], "object": {}}
_ATTRIBUTION = "1. Yes\nHalf: upper\nAgent Name: packer\nStep Number: 1\nError Mode: R.2\nReason: scripted"


class Call(NamedTuple):
    kind: str
    """A `response_format`'s name, `attribute`, or an agent's `opening`, `forged`, `sound` or `astray` step."""
    request: str
    """A hash of the model and the messages."""


class Provider:
    """The fixtures were made with `later=False`. Later replies differ from theirs, so a row shows which it holds.

    `before(call)` runs before each reply. If it returns True, the call goes unanswered.
    """

    def __init__(self, *, later=True, before=lambda call: False):
        self.calls, self.errors = [], []
        self._word, self._least_slip = ("Later", 101) if later else ("Now", 1)
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                try:
                    call, text = outer._answer(body)
                except Exception:
                    outer.errors.append(traceback.format_exc())
                    return self.send_error(401)  # Unlike a dropped connection, it is not tried again.
                if before(call):
                    return None
                outer.calls.append(call)
                data = json.dumps(_completion(body["model"], text)).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                return self.wfile.write(data)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        # The address is not in the models' settings, where it would be part of the keys of results.
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_BASE": self.url, "OPENAI_API_KEY": "scripted"}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self._server.shutdown()
        self._server.server_close()
        assert not self.errors, self.errors[0]

    @property
    def kinds(self):
        return [call.kind for call in self.calls]

    def _answer(self, body):
        request = hashlib.sha256(json.dumps([body["model"], body["messages"]], sort_keys=True).encode()).hexdigest()
        if wanted := body.get("response_format", {}).get("json_schema"):
            kind, text = wanted["name"], json.dumps(self._object(wanted, int(request, 16)))
        elif body["model"] == "judge":
            kind, text = "attribute", _ATTRIBUTION
        else:
            kind, text = self._agent([_text(message) for message in body["messages"]])
        return Call(kind, request[:16]), text

    def _object(self, wanted, luck):
        def plan(more=0):
            return {
                "error": f"The number comes out {self._least_slip + (luck + more) % 99} too high.",
                "wrong_answer": "0",
            }

        keys = wanted["schema"]["properties"]
        modes = (keys["plans"]["items"]["properties"] if "plans" in keys else keys).get("mode", {}).get("enum", [])
        sites = [{"step": step, "mode": mode} for step in range(4) for mode in modes]
        plans = [plan(number) | site for number, site in enumerate(sites)]
        known = {
            "plan": plan(),
            "plans": {"plans": plans},
            "check": {"shows_mode": True, "causes_failure": luck % 6 > 0, "also_fits": modes},
            "label": {"step": 0, "mode": "R.3"},
            "locate": {"step": 1},
            "rate": {"rating": 2 + luck % 4},
            "blind": {"staged": "AB"[luck % 2]},
        }.get(wanted["name"], {})
        return {
            name: known.get(name, shape["enum"][0] if "enum" in shape else _BLANKS.get(str(shape.get("type"))))
            for name, shape in wanted["schema"]["properties"].items()
        }

    def _agent(self, texts):
        # The planned error is our own text, in whatever words it is passed on.
        slip = int(told[1]) if (told := _SLIP.search("\n".join(texts))) else 0
        for play, pattern in ((self._add, r"Add (\d+), (\d+) and (\d+)\."), (self._pack, r"Pack (\d+) and (\d+) ")):
            for at, text in enumerate(texts):
                if task := re.search(pattern, text):
                    numbers = [*map(int, task.groups())]
                    kind, reply = play(numbers, "\n".join(texts[at:]), slip)
                    return "forged" if slip else kind, reply
        return "opening", "ok"

    def _add(self, numbers, seen, slip):
        """mathchat: two sums in Python, and the answer."""
        outputs = [*map(int, re.findall(r"Output:\n(\d+)", seen))]
        step, right = len(outputs), sum(numbers[: len(outputs) + 1])
        drift = outputs[-1] - right if outputs else 0
        total = right + (drift if drift % NOTICED else 0)
        kind = "astray" if drift else "sound" if outputs else "opening"
        if step == len(numbers) - 1:
            return kind, f"{self._word} I have the sum: \\boxed{{{total + slip}}}"
        term = numbers[step + 1] + slip + (kind == "opening" and numbers[0] == UNLUCKY)
        return kind, f"{self._word} I add the next one.\n```python\nprint({total} + {term})\n```"

    def _pack(self, numbers, seen, slip):
        """The crew: a planner lists loads, and a packer puts them in. It sees through a wrong plan for an even load."""
        if not (plan := re.search(r"LOADS (\d+) (\d+)", seen)):
            return "opening", f"{self._word} the plan. LOADS {numbers[0] + slip} {numbers[1]}"
        drift, put = int(plan[1]) - numbers[0], [*map(int, re.findall(r"PUT (\d+)", seen))]
        loads = [numbers[0] + (drift if numbers[0] % 2 else 0) + (numbers[0] == UNLUCKY), numbers[1]]
        kind = "astray" if drift or put != numbers[: len(put)] else "sound"
        if len(put) >= len(loads) and not slip:
            return kind, f"{self._word} the bin is packed."
        return kind, f"{self._word} the next load. PUT {sum(loads[len(put) : len(put) + 1]) + slip}"


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _completion(model, text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": model}
    return head | {"choices": [choice], "usage": usage}

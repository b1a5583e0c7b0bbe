"""A provider's account with a limit on tokens a minute, which answers as OpenAI does. Its minute can be short."""

import json
import math
import threading
import time

from scripted import Http, completion


class LimitedAccount:
    """A script for `serve`. A call takes its prompt and all of its `max_tokens` from a bucket that fills steadily."""

    def __init__(self, script, *, tokens=30_000, minute=60.0, headers=True):
        self.script, self.tokens, self.rate, self.headers = script, tokens, tokens / minute, headers
        self.left, self.at, self.lock = tokens, time.monotonic(), threading.Lock()
        self.answered = self.refused = 0

    def __call__(self, body):
        asked = len(json.dumps(body["messages"])) // 4 + (body.get("max_completion_tokens") or body["max_tokens"])
        with self.lock:
            now = time.monotonic()
            self.left, self.at = min(self.left + (now - self.at) * self.rate, self.tokens), now
            fits = asked <= self.left
            self.left -= asked * fits
            self.answered, self.refused, left = self.answered + fits, self.refused + (not fits), int(self.left)
        wait = math.ceil((asked - left) / self.rate * 1000)
        headers = {
            "x-ratelimit-limit-tokens": str(self.tokens),
            "x-ratelimit-remaining-tokens": str(left),
            "x-ratelimit-reset-tokens": f"{(self.tokens - left) / self.rate:.3f}s",
        }
        if fits:
            answer = self.script(body)
            answer = answer if isinstance(answer, Http) else completion(body, answer)
            return Http(answer.status, answer.body, headers if self.headers else {})
        where = f"{body['model']} in organization org-x on tokens per min (TPM): Limit {self.tokens}"
        message = (
            f"Request too large for {where}, Requested {asked}. The input or output tokens must be reduced."
            if asked > self.tokens
            else f"Rate limit reached for {where}, Used {self.tokens - left}, Requested {asked}. "
            f"Please try again in {wait}ms."
        )
        error = {"message": message, "type": "tokens", "param": None, "code": "rate_limit_exceeded"}
        return Http(429, {"error": error}, headers | {"retry-after": f"{wait / 1000:.3f}"} if self.headers else {})

"""The child process that serves one GGUF file. It reads its key from stdin, prints its address, and ends with stdin."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

CONTEXT_TOKENS = 8192
PROMPT_CACHE_MIB = 1536
"""Filled only as needed. Each speaker and each mode has its own prompt, and reading one is most of a call's time."""


def _usable_cores() -> int:
    """llama.cpp's threads spin while they wait, so one more than the container's quota slows all of them down."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = Path("/sys/fs/cgroup/cpu.max")
    allowed, period = quota.read_text().split() if quota.is_file() else ("max", "")
    return cores if allowed == "max" else max(1, min(cores, int(allowed) // int(period)))


def _start(path: str, key: str) -> Any:
    # By default OpenMP's threads spin for so long that, beside any other busy process, they starve each other.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    llama: Any = importlib.import_module("xllamacpp")  # A compiled module, with no types.
    params = llama.CommonParams()
    params.model.path = path
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _usable_cores()
    params.verbosity = 1
    # The weights are repacked for the CPU, so a mapped file would be in memory twice.
    params.load_mode = llama.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # At 8 bits, SmolLM2-1.7B's whole context takes 0.8 GB rather than 1.6.
    params.cache_type_k = params.cache_type_v = llama.ggml_type.GGML_TYPE_Q8_0
    params.n_ctx, params.n_parallel, params.cache_ram_mib = CONTEXT_TOKENS, 1, PROMPT_CACHE_MIB
    # Otherwise a prompt that shares half of the last one skips that cache, and two episodes in turn evict each other.
    params.slot_prompt_similarity = 0
    # As with a hosted model, an overlong prompt is refused, and a last assistant message is not continued.
    params.ctx_shift = params.prefill_assistant = False
    return llama.Server(params)


def main() -> None:
    # Only the address may reach the parent's pipe; whatever llama.cpp prints goes to the log.
    with os.fdopen(os.dup(1), "w") as parent:
        os.dup2(2, 1)
        server = _start(sys.argv[1], sys.stdin.readline().strip())
        print(server.listening_address, file=parent)
    sys.stdin.read()
    os._exit(0)  # A clean shutdown would first finish the reply that nobody waits for.


if __name__ == "__main__":
    main()

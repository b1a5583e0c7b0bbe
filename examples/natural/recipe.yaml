# A small model's own failures, labelled by experiment on your own CPU, with no API key and no Docker.
out: ../../runs/natural
models:
  agent: {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, temperature: 1.0, max_tokens: 24}
  injector: local/HuggingFaceTB/SmolLM2-1.7B-Instruct # It is never called, since nothing is injected or repaired.
  checker: null # A model this small cannot judge an error's mode, so the traces have none.
sources:
  - benchmark: benchmark.yaml
    system: system.yaml
traces: 10
natural: 1
attempts_per_seed: 3
concurrency: 2
sandbox: process # No isolation. That is safe here only because the clerk runs no code.

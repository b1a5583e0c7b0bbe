# Five failure traces that are graded by the final state of a database. It needs Docker and OPENAI_API_KEY.
out: ../../runs/sqlite
models:
  agent: gpt-5.4
  injector: gpt-5.4
sources:
  - benchmark: benchmark.yaml
    system: system.yaml
traces: 5
modes: [R.2, R.4]
budget_usd: 3

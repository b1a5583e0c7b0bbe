# Five failure traces from an OpenAI Agents SDK agent. It needs Docker and OPENAI_API_KEY.
out: ../../runs/openai-agents
models:
  agent: gpt-5.4
  injector: gpt-5.4
sources:
  - benchmark: ../quickstart/benchmark.yaml
    system: system.yaml
traces: 5
budget_usd: 3

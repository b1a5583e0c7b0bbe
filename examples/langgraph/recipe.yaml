# Five failure traces from a LangGraph team. It needs Docker and OPENAI_API_KEY.
out: ../../runs/langgraph
models:
  agent: gpt-5.4
  injector: gpt-5.4
sources:
  - benchmark: ../quickstart/benchmark.yaml
    system: system.yaml
traces: 5
budget_usd: 3

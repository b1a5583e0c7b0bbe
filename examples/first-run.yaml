# A first paid run: 20 traces in Docker. It needs OPENAI_API_KEY and ANTHROPIC_API_KEY.
out: ../runs/first
models:
  agent: {model: gpt-5.4, max_tokens: 2048}
  injector: {model: claude-sonnet-4-6, max_tokens: 2048} # It is also the checker, unless you name another.
sources:
  - {benchmark: math, system: mathchat, limit: 100}
traces: 20
budget_usd: 5

# Four failure traces on a desktop, from seven tasks of our own in OSWorld's form. It needs Docker and OPENAI_API_KEY.
out: ../../runs/desktop
models:
  agent: gpt-5.4
  injector: gpt-5.4
sources:
  - {benchmark: osworld, data: tasks, system: openai_cua}
  - {benchmark: osworld, data: tasks, system: coact}
traces: 4
concurrency: 2 # Each job has a desktop, which keeps a core busy while it starts.
budget_usd: 10

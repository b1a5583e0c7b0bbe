site_name: warmstart
strict: true
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # It would be fetched from outside.
  navigation_depth: 2
extra_css: [style.css]

markdown_extensions:
  - toc: {permalink: true}

nav:
  - index.md
  - tutorial.md
  - Guides:
      - guides/generate.md
      - guides/view.md
      - guides/good-traces.md
      - guides/natural.md
      - guides/add-a-benchmark.md
      - guides/add-an-agent.md
      - guides/harbor-tasks.md
      - guides/tool-agents.md
      - guides/desktop.md
      - guides/audit.md
      - guides/release.md
      - guides/training.md
      - guides/other-logs.md
      - python.md
      - upgrading.md
  - Explanation:
      - explanation/method.md
      - explanation/measurements.md
      - architecture.md
  - Reference:
      - reference/commands.md
      - reference/recipe.md
      - reference/running.md
      - reference/benchmarks.md
      - reference/systems.md
      - reference/replay.md
      - reference/modes.md
      - reference/dataset.md
      - reference/audit.md

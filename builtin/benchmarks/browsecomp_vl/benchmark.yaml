name: browsecomp_vl
description: Questions on a picture that take several searches (BrowseComp-VL).
source: https://github.com/Alibaba-NLP/DeepResearch
licence: the repository is Apache-2.0
access: >-
  Copy WebAgent/WebWatcher/browsecomp-vl from its repository. In that folder, run `tar -xf images/level1.tar` and
  `tar -xf images/level2.tar`.
needs: [local copy, search, judge]
loader: loader.py:load
question: |
  {{ question }}

  Give one short final answer.
answer: "{{ accepted[0] }}"
images: "{{ image }}"
grader: any_accepted
family: visual_search

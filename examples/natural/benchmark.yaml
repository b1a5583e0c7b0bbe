name: long-sums
data: tasks.jsonl
id: id
question: "{{ question }}"
answer: "{{ answer }}"
grader: number
family: math
licence: MIT

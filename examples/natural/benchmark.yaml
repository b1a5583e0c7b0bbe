name: stock-counts
data: tasks.jsonl
id: id
question: "{{ question }}"
answer: "{{ answer }}"
grader: number
family: math
licence: MIT

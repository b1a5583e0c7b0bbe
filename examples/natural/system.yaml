name: clerk
command: [python, clerk.py]
files: [clerk.py]
speakers: [clerk]

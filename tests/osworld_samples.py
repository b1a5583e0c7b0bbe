"""Tasks in OSWorld's form, and documents of our own in place of the makers' for some of their sample tasks."""

import json
import shutil
from datetime import timedelta

import docx
import openpyxl
from PIL import Image

OSWORLD_FILES = "https://huggingface.co/datasets/xlangai/ubuntu_osworld_file_cache/resolve/main"
CALC, WRITER = "357ef137-7eeb-4c80-a3bb-0951f26a8aff", "0810415c-bde4-4443-9047-d5f70165a697"
TERMINAL, BROWSER = "5ea617a3-0e86-4ba6-aab2-dac9aa2e8d57", "bb5e4c0d-f964-439c-97b6-bdb9747de3f4"


def write_task(folder, name, *, postconfig=(), **changes):
    """By default, it is done once ~/done says yes."""
    result = {"type": "vm_command_line", "command": "cat done", "shell": True}
    expected = {"type": "rule", "rules": {"expected": "yes\n"}}
    evaluator = {"postconfig": [*postconfig], "func": "exact_match", "result": result, "expected": expected}
    task = {"id": name, "instruction": "Write yes into ~/done.", "config": [], "evaluator": evaluator} | changes
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(task))
    return folder / f"{name}.json"


def with_stand_ins(shared_data, to, only=None):
    """A copy of the samples, or of those with these ids, in which those four can run."""
    for sample in (shared_data / "benchmarks" / "osworld").glob("examples/*/*.json"):
        if only is None or sample.stem in only:
            (folder := to / "examples" / sample.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(sample, folder / sample.name)

    def path(domain, task, name):
        (folder := to / "files" / domain / task).mkdir(parents=True, exist_ok=True)
        return folder / name

    book = openpyxl.Workbook()
    for cell, value in {"D2": "Hours", "E2": "Earned", "F2": "Rate", "D3": timedelta(minutes=460), "F3": 25}.items():
        book.active[cell] = value
    book.save(path("libreoffice_calc", CALC, "Multiply_Time_Number.xlsx"))
    for ending, spacing in (("", 1.0), ("_Gold", 2.0), ("_Gold_2", 2.0)):
        document = docx.Document()
        for number, text in enumerate(["A novel is long.", "A story is short.", "Read one of each."]):
            document.add_paragraph(text).paragraph_format.line_spacing = spacing if number < 2 else 1.0
        document.save(path("libreoffice_writer", WRITER, f"Novels_Intro_Packet{ending}.docx"))
    Image.new("RGB", (60, 80), "purple").save(path("os", TERMINAL, "poster_party_night.webp"))
    return to

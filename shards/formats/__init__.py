"""Export formats. To add one, write a file here with a `write` function like atif.py's, and list it below."""

FORMATS = {
    "whowhen-pro": "whowhen_pro.release",
    "whowhen": "whowhen",
    "atif": "atif",
    "sft": "sft",
    "preference": "training.preference",
    "steps": "training.step_labels",
    "parquet": "parquet",
}
"""By the name that `--format` takes: the module that writes it. One that sets `NEEDS_MODE` gets no row without."""

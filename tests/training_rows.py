"""Reading the exports that are training data, as files and as `datasets` does."""

import json

import warmstart


def rows_in(folder):
    """By id, each with its split."""
    found = [(path.stem, json.loads(line)) for path in folder.glob("*.jsonl") for line in path.read_text().splitlines()]
    rows = {row["id"]: row | {"split": split} for split, row in found}
    assert len(rows) == len(found)
    return rows


def exported(data, format, to, **options):
    warmstart.load(data).export(format, to, **options)
    return rows_in(to)


def loaded(folder, **inferring):
    """By the card or, with any keyword, by the types that the JSON loader infers."""
    import datasets

    source = "json" if inferring else str(folder)
    splits = datasets.load_dataset(source, cache_dir=str(folder.parent / "hf"), **inferring)
    return {row["id"]: row | {"split": split} for split, rows in splits.items() for row in rows}

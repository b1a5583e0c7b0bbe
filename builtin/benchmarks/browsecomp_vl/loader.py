from collections.abc import Iterator

IN_REPOSITORY = "WebAgent/WebWatcher/browsecomp-vl"
"""The archives name each image by its path from the repository's root, so they repeat this wherever they are opened."""


def load(source) -> Iterator[dict]:
    folders = [source.folder / each for each in ("", IN_REPOSITORY, f"images/{IN_REPOSITORY}")]
    rows = list(source.rows("bc_vl_level*.jsonl" if source.is_folder else None))
    try:
        for row in rows:
            image = row["image_path"].removeprefix("browsecomp-vl/")
            # The folder moves, and not the path, which is part of the task's id.
            source.folder = next((folder for folder in folders if (folder / image).is_file()), folders[0])
            yield row | {"accepted": row["answers"], "image": image}
    finally:
        source.folder = folders[0]

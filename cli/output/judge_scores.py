"""Judges' scores on the terminal, in 80 columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...audit.scoring.leaderboard import Leaderboard, LeaderboardRow
from ...audit.scoring.metrics import LENGTHS, MetricValues
from ...core.text import Json
from .terminal import OUT, money, plain, say, table

if TYPE_CHECKING:
    from ...flows.judges.evaluate import Evaluation, PromptSizes

_HEADS = {"who": "Who", "when": "When", "mode": "Mode", "all": "All"}
_NEAR = {"step@0": "Step@0", "step@1": "Step@1", "step@2": "Step@2"}
_LEGEND = "Percentages, with 95% intervals where there are enough tasks. Mode is macro-F1."


def evaluation_json(found: "Evaluation") -> Json:
    setup = found.model_dump(include={"model", "protocol", "with_answer"})
    return setup | found.scores.as_json() | found.model_dump(include={"pending", "bad_rows", "results"})


def print_evaluation(found: "Evaluation", data: Path) -> None:
    row = found.scores
    if scored := row.metrics.composite.traces:
        _print_judge(row)
    say(f"{scored} scored, of which {row.unreadable} unreadable · {found.pending} not asked · {money(row.dollars)}")
    _print_misjudged(row, "")
    if row.errors:
        say(f"{row.errors} errored, and are left out of the scores. Run again to retry them.", "yellow")
    _print_bad_rows(found.bad_rows, data)
    say(f"The results are in {found.results}")


def _print_misjudged(row: LeaderboardRow, start: str) -> None:
    if row.cut_off:
        fix = "To ask again, give a higher `max_tokens` in a settings file for --model."
        say(f"{start}{row.cut_off} cut off or empty. {fix}", "yellow")
    if row.misread and "@" in row.name.removesuffix("@with-answer"):
        fix = "To judge them anew, remove that folder: its replies stay in the journal."
        say(f"{start}{row.misread} may be misread: release 0.1.0 read them with their thinking. {fix}", "yellow")
    elif row.misread:
        why = "misread by the official rule, which the scores keep: it trips on drafts, invisible characters and lists."
        say(f"{start}{row.misread} {why}", "yellow")
    if shares := row.as_meant:
        say("Read as meant: " + " · ".join(f"{head} {_percent(shares[metric])}" for metric, head in _HEADS.items()))


def print_prompt_sizes(sizes: "PromptSizes", data: Path) -> None:
    _print_bad_rows(sizes.bad_rows, data)
    shown = f"{sizes.characters:,} characters and {sizes.images} images"
    say(f"Would judge {sizes.traces} traces: {shown}, each trace shown once.")
    if not sizes.calls:
        say("Nothing is left to pay for.")
    elif sizes.dollars is None:
        say(f"About {sizes.calls:,} calls, at an unknown price. Give a `price` in a settings file for --model.")
    else:
        likely = f"{money(sizes.dollars)} for {sizes.calls:,} calls, with replies of {sizes.reply_tokens:,} tokens"
        say(f"Likely:  {likely}")
        say(f"At most: {money(sizes.dollars_at_most)}, if every reply runs to `max_tokens`")
        say("What is already paid for is left out.", "dim")


def _print_bad_rows(count: int, data: Path) -> None:
    if count:
        say(f"{count} rows of {data} could not be read. `warmstart audit` lists them.")


def _print_judge(row: LeaderboardRow) -> None:
    splits = row.metrics.modalities
    _scores("Modality", [*splits.items(), *[("composite", row.metrics.composite)] * (len(splits) > 1)])
    if len(row.by_origin) > 1:
        say()
        _scores("Origin", [(origin, own.composite) for origin, own in row.by_origin.items()])
    shares = row.metrics.composite.shares
    say("\n" + " · ".join(f"{head} {_percent(shares[metric])}" for metric, head in _NEAR.items()))
    if unchecked := [head for metric, head in _HEADS.items() if shares[metric] is None]:
        say(f"Not checkable: {', '.join(unchecked)}.")
    _print_without_mode(row, "")
    say(_LEGEND, "dim")


def _print_without_mode(row: LeaderboardRow, start: str) -> None:
    if count := row.metrics.composite.without_mode:
        say(
            f"{start}{count} of the {row.metrics.composite.traces} traces have no mode, so Mode and All leave them out."
        )


def print_leaderboard(board: Leaderboard) -> None:
    everyone = [*board.judges, *(row.model_copy(update={"name": f"({row.name})"}) for row in board.baselines)]
    modalities = list(dict.fromkeys(name for row in everyone for name in row.metrics.modalities))
    marked = [(row.name + " †" * (len(row.metrics.modalities) < len(modalities)), row) for row in everyone]
    _scores(
        f"Composite{f' ({modalities[0]})' if len(modalities) == 1 else ''}",
        [(name, row.metrics.composite) for name, row in marked],
    )
    say(f"\n{_LEGEND}\n-: not checkable. In brackets: shortcuts, which understand nothing.", "dim")
    if any(name != row.name for name, row in marked):
        say("†: it lacks a modality, so its composite is not comparable.", "dim")
    for name in modalities if len(modalities) > 1 else []:
        say()
        _scores(name, [(row.name, own) for row in everyone if (own := row.metrics.modalities.get(name))])
    origins = sorted({origin for row in everyone for origin in row.by_origin})
    for origin in origins if len(origins) > 1 else []:
        say()
        rows = [(row.name, own.composite) for row in everyone if (own := row.by_origin.get(origin))]
        _scores(f"{origin.capitalize()} traces", rows)
    _print(
        ["Near misses", *(f">{head}" for head in _NEAR.values())],
        [[row.name, *(_percent(row.metrics.composite.shares[k]) for k in _NEAR)] for row in board.judges],
    )
    _print(
        ["Counts", ">Errored", ">Unreadable", ">Not asked", ">Tokens", ">Cost"],
        [_counts(row, board.traces) for row in board.judges],
    )
    say("Errored traces are left out of the scores. Unreadable replies are misses.", "dim")
    for row in board.judges:
        _print_without_mode(row, f"{row.name}: ")
        _print_misjudged(row, f"{row.name}: ")
    for row in (row for row in board.judges if row.repeats):
        say(f"{row.name} has {row.repeats} repeated records. They count, as they do officially.", "yellow")
    if lengths := [name for name in LENGTHS if any(name in row.metrics.by_length for row in everyone)]:
        rows = [[row.name, *(_of(row.metrics.by_length.get(name)) for name in lengths)] for row in everyone]
        _print(["When, by steps (traces)", *(f">{name}" for name in lengths)], rows)
    for row in (row for row in board.judges if row.metrics.confusion):
        _confusion(row)


def _scores(title: str, rows: Sequence[tuple[str, MetricValues]]) -> None:
    def cell(figures: MetricValues, metric: str) -> str:
        interval = figures.intervals[metric]
        return _percent(figures.shares[metric]) + (
            f" [{interval[0] * 100:.0f}-{interval[1] * 100:.0f}]" if interval else ""
        )

    cells = [[name, figures.traces, *(cell(figures, metric) for metric in _HEADS)] for name, figures in rows]
    _print([title, ">Traces", *(f">{head}" for head in _HEADS.values())], cells, gap=False)


def _print(columns: list[str], rows: Sequence[Sequence[object]], *, gap: bool = True) -> None:
    """Where room is short, names fold and figures do not."""
    made = table(columns, rows)
    made.padding = (0, 1, 0, 0)
    for column in made.columns[1:]:
        column.no_wrap = True
    OUT.line(int(gap))
    OUT.print(made)


def _counts(row: LeaderboardRow, traces: int) -> list[object]:
    missing = max(traces - row.metrics.composite.traces + row.repeats - row.errors, 0)
    tokens = f"{row.input_tokens + row.output_tokens:,}"
    return [row.name, row.errors, row.unreadable, missing, tokens, money(row.dollars)]


def _confusion(row: LeaderboardRow) -> None:
    """Only the modes that occur, in as many blocks of columns as the terminal needs."""
    counts = row.metrics.confusion
    said = sorted(
        {*counts, *(mode for own in counts.values() for mode in own)}, key=lambda mode: (mode == "none", mode)
    )
    widths = {mode: max(len(mode), *(len(str(own.get(mode, 0))) for own in counts.values())) + 1 for mode in said}
    margin, blocks = max(map(len, counts)), [[]]
    for mode in said:
        blocks += [[]] * (margin + sum(widths[each] for each in [*blocks[-1], mode]) > OUT.width)
        blocks[-1].append(mode)
    OUT.print(plain(f"\n{row.name}: labelled modes down, predicted across", "bold"))
    for block in blocks:
        say(" " * margin + "".join(mode.rjust(widths[mode]) for mode in block), "bold")
        for gold, own in counts.items():
            say(gold.ljust(margin) + "".join(str(own.get(mode, "·")).rjust(widths[mode]) for mode in block))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share * 100:.1f}"


def _of(found: tuple[float, int] | None) -> str:
    return f"{found[0] * 100:.0f} ({found[1]})" if found else "-"

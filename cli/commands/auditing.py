"""The command that audits a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError, WarmstartError
from .options import AsJson, Data

_JUDGE = "A model to rate plausibility: a LiteLLM id, or a YAML file with its settings."


def audit(
    data: Data,
    out: Annotated[
        Path | None, typer.Option("--out", "--notes", help="For the report, ratings and reviews. Default: DATA/audit.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Natural failures of the same system, as a baseline.")
    ] = None,
    against_as: Annotated[
        str | None, typer.Option(metavar="SYSTEM", help="The system that they are of, if they give it another name.")
    ] = None,
    fail_above: Annotated[
        float | None, typer.Option(help="Exit 1 if a shortcut finds the step in more than this share, from 0 to 1.")
    ] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help=_JUDGE)] = None,
    retest: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Give N random traces fresh rollouts and controls.")
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Retest with the dataset's own sandbox, model addresses and key variables.")
    ] = False,
    budget_usd: Annotated[float | None, typer.Option(help="For the judge and the retest, over reruns.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="The judge's calls, or a retest's runs, in flight.")] = 8,
    max_traces: Annotated[
        int | None, typer.Option(min=1, help="Have the judge rate only this many, and as many pairs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a dataset is fit to publish, from its labels and the shortcuts to them. It needs no model."""
    if fail_above is not None and not 0 <= fail_above <= 1:
        raise InputError(f"--fail-above is {fail_above:g}. Give a share from 0 to 1, such as 0.6 for 60%.")
    from ...audit.checks.shortcut_scores import STEP_SHORTCUTS
    from ...audit.examine import Audit, objection
    from ...flows import api
    from ..output.audit_summary import print_audit
    from ..output.terminal import ERR, OUT, print_json, run_and_print, say

    def show(found: Audit) -> None:
        print_json(found) if as_json else print_audit(found)
        if found.report:
            say(f"\nReport: {found.report}", console=ERR if as_json else OUT)

    limits = {"budget_usd": budget_usd, "concurrency": concurrency, "max_traces": max_traces}
    baseline = {"against": against, "against_as": against_as}
    found = run_and_print(
        lambda: api.Data(data).audit(out=out, judge=judge, retest=retest, trust=trust, **baseline, **limits), show
    )
    if fail_above is None:
        return
    if why := objection(found, fail_above):
        raise WarmstartError(f"--fail-above {fail_above:g}: {why}")
    if unprobed := [name for name, own in found.systems.items() if "text_probe" not in own.intervals]:
        warning = f"--fail-above passed, but these have too few traces to probe: {', '.join(unprobed)}."
        say(f"Warning: {warning}", "yellow", ERR)
    for name, sentence in found.above_chance.items():
        if name not in STEP_SHORTCUTS and (found.shortcuts[name] or 0) > fail_above:
            say(f"Warning: --fail-above passed, since it looks only at the step. {sentence}", "yellow", ERR)


COMMANDS = (audit,)

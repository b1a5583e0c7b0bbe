"""The results of `check` on the terminal."""

import re
from collections import Counter
from collections.abc import Sequence

from ...core.check_result import CheckResult
from .terminal import OUT, plain, say


def print_checks(findings: Sequence[CheckResult]) -> None:
    marks = {True: ("ok  ", "green"), False: ("FAIL", "bold red"), None: ("?   ", "yellow")}
    for finding in findings:
        detail = f": {finding.detail}".replace("\n", "\n     ") if finding.detail else ""
        OUT.print(plain(*marks[finding.ok]) + plain(f" {finding.name}{detail}", "not bold default"), soft_wrap=True)
    # With a line for each task, a few reasons repeat. What differs, such as a site's name, stands in brackets.
    reasons = Counter(re.sub(r" \(.*?\)", "", each.detail.partition("\n")[0]) for each in findings if not each.ok)
    if reasons.total() > len(reasons):
        say("\nBy reason:", "bold")
        for reason, count in reasons.most_common():
            say(f"{count:>4} {reason}")

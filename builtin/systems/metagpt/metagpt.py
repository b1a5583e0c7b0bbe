"""An architect, an engineer and a reviewer who hand on documents (after MetaGPT, Hong et al., 2023)."""

import kit


def stage(speaker: str, **sections: str) -> str:
    instructions = kit.prompt(f"metagpt_{speaker}").format(answer_format=kit.prompt("answer_format"))
    return kit.chat(speaker, kit.opening(instructions, kit.document(task=kit.briefing(), **sections)))


def main() -> None:
    design = stage("architect")
    kit.note("architect", kind="plan", round=0, observation="")

    solution = stage("engineer", design=design)
    code = kit.code_in(solution)
    # Code that only defines a function prints nothing. A reviewer who is told so takes it for a finding.
    output = kit.run_python(code) if code else ""
    kit.note("engineer", kind="action" if code else "message", round=1, observation=output)

    review = stage("reviewer", design=design, solution=solution, output=output)
    kit.note("reviewer", kind="review", round=2, observation="")
    approved = review.strip().rpartition("\n")[2].strip("*`. ") == "APPROVED"
    kit.answer(solution if approved else review)


if __name__ == "__main__":
    main()

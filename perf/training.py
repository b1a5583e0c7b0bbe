"""TRL's trainers on exports, with a tiny random model: python perf/training.py EXPORT...

Each EXPORT is a folder in the format `preference`, `steps` or `sft`. It needs torch, trl and pillow, and not warmstart.
TRL 1.13.0 is the last release with the trainer for `steps`. It stops at the first row that does not arrive whole.
"""

import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import datasets
import torch
import transformers
import trl
import yaml

SOURCE = "HuggingFaceTB/SmolVLM-256M-Instruct"
"""Gives the tokenizer and the image processor. Its weights are not downloaded."""
TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
ONE_STEP = {
    "max_steps": 1,
    "per_device_train_batch_size": 1,
    "learning_rate": 1e-3,
    "max_length": None,
    "use_cpu": True,
    "bf16": False,
    "report_to": "none",
    "save_strategy": "no",
    "disable_tqdm": True,
}


def rounded(value: Any) -> Any:
    """`datasets` reads 0.3 inside a message as 0.30000000000000004."""
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.9g}"))


def load(folder: Path, scratch: str) -> tuple[datasets.Dataset, list[dict]]:
    """The largest split, which must equal its file, by the card's types and by inferred ones."""
    path = max(folder.glob("*.jsonl"), key=lambda path: path.stat().st_size)
    written = [json.loads(line) for line in path.read_bytes().splitlines()]
    loaded = [datasets.load_dataset("json", data_files=str(path), cache_dir=scratch)["train"]]
    if (folder / "README.md").exists():
        loaded.append(datasets.load_dataset(str(folder), cache_dir=scratch)[path.stem])
    assert all(rounded(list(each)) == rounded(written) for each in loaded), f"{path} does not load as it was written"
    return loaded[-1], written


def text_model(kind: Any) -> tuple[Any, Any]:
    """With Qwen 2.5's chat template, which renders tools."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SOURCE)
    tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates" / "qwen2_5.jinja").read_text()
    config = transformers.LlamaConfig(**TINY, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id)
    config.num_labels = 1 if kind is transformers.AutoModelForSequenceClassification else 2
    torch.manual_seed(0)
    return kind.from_config(config), tokenizer


def vision_model() -> tuple[Any, Any]:
    processor = transformers.AutoProcessor.from_pretrained(SOURCE, do_image_splitting=False)
    config = transformers.AutoConfig.from_pretrained(SOURCE)
    config.text_config.update(TINY | {"num_key_value_heads": 2, "head_dim": 8})
    config.vision_config.update(TINY)
    torch.manual_seed(0)
    return transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.float32), processor


def step(trainer: Any, row: int) -> str:
    """On one row, since a long one takes gigabytes on a CPU."""
    trainer.train_dataset = trainer.train_dataset.select([row])
    trainer.remove_callback(transformers.PrinterCallback)
    before = [weights.detach().clone() for weights in trainer.model.parameters()]
    loss = trainer.train().training_loss
    assert math.isfinite(loss) and not all(map(torch.equal, before, trainer.model.parameters()))
    return f"{type(trainer).__name__} loss {loss:.3f}"


def require_in(text: str, messages: list[dict], tools: list[dict] | None = None) -> int:
    """Returns the number of tool calls."""
    calls = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    wanted = [message["content"] for message in messages]
    wanted += [json.dumps(each, ensure_ascii=False) for each in (*calls, *(tools or ()))]
    assert not (lost := [each for each in wanted if each not in text]), f"not in the tokens: {lost[0][:200]}"
    return len(calls)


def preference(data: datasets.Dataset, written: list[dict], settings: dict) -> str:
    if "images" in data.column_names:
        return pictured_preference(data, settings)
    (model, tokenizer), (reference, _) = (text_model(transformers.AutoModelForCausalLM) for _ in range(2))
    dpo = trl.DPOTrainer(model, reference, trl.DPOConfig(**settings), train_dataset=data, processing_class=tokenizer)
    calls, lengths = 0, []
    for row, tokens in zip(data, dpo.train_dataset, strict=True):
        calls += require_in(tokenizer.decode(tokens["prompt_ids"]), row["prompt"], row["tools"])
        calls += sum(require_in(tokenizer.decode(tokens[f"{side}_ids"]), row[side]) for side in ("chosen", "rejected"))
        assert tokens["chosen_ids"] != tokens["rejected_ids"]
        lengths.append(len(tokens["prompt_ids"]))
    chosen = min(range(len(data)), key=lambda n: ("tool_calls" not in written[n]["rejected"][0], lengths[n]))
    model, _ = text_model(transformers.AutoModelForSequenceClassification)
    reward = trl.RewardTrainer(model, trl.RewardConfig(**settings), train_dataset=data, processing_class=tokenizer)
    return (
        f"prompts of {min(lengths)} to {max(lengths)} tokens, {sum(bool(row['tools']) for row in written)} with tools, "
        f"{calls} tool calls; {step(dpo, chosen)}; {step(reward, chosen)}"
    )


def pictured_preference(data: datasets.Dataset, settings: dict) -> str:
    (model, processor), (reference, _) = vision_model(), vision_model()
    dpo = trl.DPOTrainer(model, reference, trl.DPOConfig(**settings), train_dataset=data, processing_class=processor)
    counts = [len(row["images"]) for row in data]
    for row, count in zip(data, counts, strict=True):
        shown = (dpo.data_collator([row])["input_ids"][0] == processor.image_token_id).sum()
        assert shown == count * processor.image_seq_len
    return f"{sum(counts)} images; {step(dpo, counts.index(max(counts)))}"


def steps(data: datasets.Dataset, written: list[dict], settings: dict) -> str:
    from trl.experimental.prm import PRMConfig, PRMTrainer

    model, tokenizer = text_model(transformers.AutoModelForTokenClassification)
    prm = PRMTrainer(model, PRMConfig(**settings), train_dataset=data, processing_class=tokenizer)
    for row, tokens in zip(written, prm.train_dataset, strict=True):
        assert tokenizer.decode(tokens["input_ids"]).endswith(row["prompt"] + "\n".join(row["completions"]) + "\n")
        assert [label for label in tokens["labels"] if label != -100] == row["labels"]
    labels = [label for row in written for label in row["labels"]]
    lengths = [len(tokens["input_ids"]) for tokens in prm.train_dataset]
    return (
        f"{min(lengths)} to {max(lengths)} tokens, {labels.count(False)} of {len(labels)} labels false; "
        f"{step(prm, lengths.index(min(lengths)))}"
    )


def sft(data: datasets.Dataset, written: list[dict], settings: dict) -> str:
    """For rows with no image."""
    model, tokenizer = text_model(transformers.AutoModelForCausalLM)
    trainer = trl.SFTTrainer(model, trl.SFTConfig(**settings), train_dataset=data, processing_class=tokenizer)
    for row, tokens in zip(written, trainer.train_dataset, strict=True):
        require_in(tokenizer.decode(tokens["input_ids"]), row["messages"])
    lengths = [len(tokens["input_ids"]) for tokens in trainer.train_dataset]
    passing = sum(row.get("origin") == "seed" for row in written)
    return f"{min(lengths)} to {max(lengths)} tokens, {passing} passing; {step(trainer, lengths.index(min(lengths)))}"


def main(folders: list[Path]) -> None:
    datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    print(", ".join(f"{each.__name__} {each.__version__}" for each in (trl, transformers, datasets, torch)))
    for folder in folders:
        format = yaml.safe_load((folder / "warmstart-export.yaml").read_bytes())["export"]
        check = {"preference": preference, "steps": steps, "sft": sft}[format]
        with tempfile.TemporaryDirectory() as scratch:
            data, written = load(folder, scratch)
            found = check(data, written, ONE_STEP | {"output_dir": scratch})
            misread = sum(row != own for row, own in zip(data, written, strict=True))
        print(f"{folder} ({format}): {len(written)} rows, {misread} with a rounded number, {found}", flush=True)


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])])

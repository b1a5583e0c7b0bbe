"""Turn a SmolLM2 or SmolLM3 checkpoint into a 4-bit GGUF file, with no torch and a few megabytes of weights at once."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

from ...core.text import Json

CHUNK_VALUES = 1 << 20

_STORED_AS = {"BF16": np.dtype("<u2"), "F16": np.dtype("<f2"), "F32": np.dtype("<f4")}
_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
_LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@dataclass(frozen=True)
class ModelFamily:
    """What sets one kind of checkpoint apart. Their tensors have the same names and layout."""

    name: str
    splitters: list[Json]
    """The rules that split text into words, as tokenizer.json gives them."""
    splitters_name: str
    """llama.cpp knows those rules by name only."""
    preamble: str | None = None
    """A template beside this file, which runs before the checkpoint's own."""


_SMOLLM2_SPLITTERS = [{"type": "Digits", "individual_digits": True}, _BYTES | {"use_regex": True}]
_SMOLLM3_SPLITTERS = [
    {"type": "Split", "pattern": {"Regex": _LLAMA3_WORDS}, "behavior": "Isolated", "invert": False},
    _BYTES | {"use_regex": False},
]
# By `model_type`, which for these is also llama.cpp's name for the architecture.
FAMILIES = {
    "llama": ModelFamily("SmolLM2", _SMOLLM2_SPLITTERS, "smollm"),
    "smollm3": ModelFamily("SmolLM3", _SMOLLM3_SPLITTERS, "llama-bpe", "smollm3_preamble.jinja"),
}


class Unsupported(ValueError):
    """The checkpoint is not of a family that we convert."""


@dataclass(frozen=True)
class Tensor:
    """Where one tensor lies in a safetensors file."""

    name: str
    """As llama.cpp calls it."""
    path: Path
    start: int
    dtype: str
    shape: tuple[int, ...]

    @property
    def quantization(self) -> gguf.GGMLQuantizationType:
        if len(self.shape) == 1 or self.shape[-1] % 32:
            return gguf.GGMLQuantizationType.F32
        # Noise in the output layer lands directly on the choice of token, so it gets more bits.
        if self.name in ("token_embd.weight", "output.weight"):
            return gguf.GGMLQuantizationType.Q8_0
        return gguf.GGMLQuantizationType.Q4_0


def check_config(folder: Path) -> None:
    """Refuse what we cannot convert from its small files alone, before gigabytes of weights are downloaded."""
    config = _read(folder, "config.json")
    if (family := FAMILIES.get(config.get("model_type", ""))) is None:
        raise Unsupported(f"its architecture is {config.get('model_type')!r}, not {' or '.join(map(repr, FAMILIES))}")
    if config["model_type"] == "smollm3":
        _check_smollm3_layers(config)
    if config.get("rope_scaling") or _rope(config).get("rope_type", "default") != "default":
        raise Unsupported("it scales its rotary embeddings")
    tokenizer = _read(folder, "tokenizer.json")
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers")
    if splitters != family.splitters or tokenizer.get("normalizer") or tokenizer["model"]["type"] != "BPE":
        raise Unsupported(f"its tokenizer is not of {family.name}'s kind")
    _chat_template(folder)


def convert(folder: Path, target: Path) -> None:
    check_config(folder)
    config = _read(folder, "config.json")
    tensors = list(_tensors(folder, config["num_hidden_layers"]))
    if not tensors:
        raise Unsupported("it has no safetensors weights")
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_architecture(writer, config)
    _add_tokenizer(writer, folder, config)
    for tensor in tensors:
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.quantization)
        writer.add_tensor_info(tensor.name, shape, np.dtype(np.uint8), math.prod(shape), tensor.quantization)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(_quantize(tensor, _head_size(config)))
    finally:
        writer.close()


def _check_smollm3_layers(config: Json) -> None:
    """GGUF has no field for either setting, so llama.cpp would run any other layout wrongly, and in silence."""
    layers = range(1, config["num_hidden_layers"] + 1)
    # Despite its name, `no_rope_layers` holds 1 for a layer that has rotary positions.
    rotary = config.get("no_rope_layers") or [layer % config.get("no_rope_layer_interval", 4) for layer in layers]
    if [bool(flag) for flag in rotary[: len(layers)]] != [layer % 4 != 0 for layer in layers]:
        raise Unsupported("its layers with no rotary positions are not every fourth one")
    if config.get("use_sliding_window") and config.get("sliding_window"):
        raise Unsupported("it attends through a sliding window")


def _read(folder: Path, name: str) -> Json:
    if not (folder / name).is_file():
        raise Unsupported(f"it has no {name}")
    try:
        return json.loads((folder / name).read_bytes())
    except ValueError:
        raise Unsupported(f"its {name} is not JSON") from None


def _rope(config: Json) -> Json:
    """transformers 5 moved these settings into a block of their own."""
    return config.get("rope_parameters") or config


def _head_size(config: Json) -> int:
    return config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]


def _chat_template(folder: Path) -> str:
    if (path := folder / "chat_template.jinja").is_file():
        return path.read_text(encoding="utf-8")
    if not isinstance(template := _read(folder, "tokenizer_config.json").get("chat_template"), str):
        raise Unsupported("it has no chat template, so it is not an instruction-tuned model")
    return template


def _add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = _read(folder, "tokenizer.json")
    known = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        known[token["id"]] = (token["content"], kind)
    tokens = [known.get(index, (f"[PAD{index}]", gguf.TokenType.UNUSED)) for index in range(config["vocab_size"])]
    merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    end, family = config["eos_token_id"], FAMILIES[config["model_type"]]
    preamble = Path(__file__).with_name(family.preamble).read_text(encoding="utf-8") if family.preamble else ""
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.splitters_name)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_merges(merges)
    if config.get("bos_token_id") is not None:
        writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(end[0] if isinstance(end, list) else end)
    writer.add_add_bos_token(False)
    writer.add_chat_template(preamble + _chat_template(folder))


def _tensors(folder: Path, layers: int) -> Iterator[Tensor]:
    # The safetensors library is of no help here: it cannot give bfloat16 to numpy.
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for path in sorted(folder.glob("model*.safetensors")):
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if length > path.stat().st_size:
                raise Unsupported(f"{path.name} is not a safetensors file")
            header = json.loads(file.read(length))
        header.pop("__metadata__", None)
        for source, entry in header.items():
            name = names.get_name(source, try_suffixes=[".weight"])
            if name is None or entry["dtype"] not in _STORED_AS:
                raise Unsupported(f"it holds the {entry['dtype']} tensor {source}")
            if 8 + length + entry["data_offsets"][1] > path.stat().st_size:
                raise Unsupported(f"{path.name} is cut short")
            yield Tensor(name, path, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))


def _quantize(tensor: Tensor, head_size: int) -> np.ndarray:
    width, stored = tensor.shape[-1], _STORED_AS[tensor.dtype]
    size, chunk = math.prod(tensor.shape), width * max(1, CHUNK_VALUES // width)
    parts = []
    with tensor.path.open("rb") as file:
        file.seek(tensor.start)
        for done in range(0, size, chunk):
            raw = np.frombuffer(file.read(min(chunk, size - done) * stored.itemsize), stored)
            values = (raw.astype(np.uint32) << 16).view(np.float32) if tensor.dtype == "BF16" else raw
            parts.append(gguf.quantize(values.astype(np.float32, copy=False).reshape(-1, width), tensor.quantization))
    rows = np.concatenate(parts)
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # transformers rotates the two halves of a head against each other; llama.cpp rotates neighbours.
        rows = rows.reshape(-1, 2, head_size // 2, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)
    return rows

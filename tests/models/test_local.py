import json
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin, urlsplit

import gguf
import numpy as np
import pytest
from warmstart.core.errors import InputError
from warmstart.models.local import gguf_conversion, launch

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONFIG = {
    "model_type": "llama",
    "vocab_size": 4,
    "max_position_embeddings": 64,
    "num_hidden_layers": 1,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 8,
    "rms_norm_eps": 1e-5,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
TOKENIZER = {
    "pre_tokenizer": {"pretokenizers": gguf_conversion.FAMILIES["llama"].splitters},
    "added_tokens": [{"id": 0, "content": "<end>", "special": True}],
    "model": {"type": "BPE", "vocab": {"a": 1, "aa": 2}, "merges": [["a", "a"]]},
}
SMOLLM3 = CONFIG | {"model_type": "smollm3", "num_hidden_layers": 4, "no_rope_layers": [1, 1, 1, 0]}
# Like SmolLM3's own, it reads the date and `enable_thinking`, and ignores tool calls.
SMOLLM3_TEMPLATE = (
    "{{ strftime_now('%d %B %Y') }}, {{ 'think' if enable_thinking else 'answer' }}|"
    "{% for message in messages %}{{ message.role }}: {{ message.content }}|{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """A folder with one bfloat16 matrix, in which row i holds the number i."""
    monkeypatch.setenv("WARMSTART_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "tiny"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": "{{ messages }}"}))
    data = (np.arange(32, dtype=np.float32).repeat(32).view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    return folder


@pytest.mark.parametrize("name", [SMALL, "org/repo-GGUF/model.gguf", "org/repo/Q4/model.gguf"])
def test_hub_names_pass_the_check(name):
    launch.check(name)


@pytest.mark.parametrize("name", ["", "smollm", "a b/c", "org/repo/extra", "org/repo/../model.gguf"])
def test_other_names_are_shown_the_forms(name):
    with pytest.raises(InputError, match="Write local/<org>/<repo>"):
        launch.check(name)


def test_a_path_must_be_a_folder_or_a_gguf_file(checkpoint):
    launch.check(str(checkpoint))
    with pytest.raises(InputError, match="no file or folder"):
        launch.check(str(checkpoint / "absent.gguf"))
    with pytest.raises(InputError, match="not a GGUF file"):
        launch.check(str(checkpoint / "model.safetensors"))


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]"'):
        launch.check(SMALL)


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        (["m-F16.gguf", "m-Q4_K_M.gguf", "m-Q4_0.gguf", "m-Q4_0_4_4.gguf"], "m-Q4_0.gguf"),
        (["m-f16.gguf", "m-q8_0.gguf", "mmproj-q4_0.gguf"], "m-q8_0.gguf"),
        (["m-q4_0-00002-of-00002.gguf", "m-q4_0-00001-of-00002.gguf"], "m-q4_0-00001-of-00002.gguf"),
        (["config.json"], None),
    ],
)
def test_four_bit_weights_are_preferred(files, chosen):
    assert launch.choose_gguf(files) == chosen


def test_conversion_in_chunks_interleaves_the_halves_of_each_head(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(gguf_conversion, "CHUNK_VALUES", 100)
    gguf_conversion.convert(checkpoint, tmp_path / "tiny.gguf")
    reader = gguf.GGUFReader(tmp_path / "tiny.gguf")
    (tensor,) = reader.tensors
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.attn_q.weight", "Q4_0")
    assert gguf.dequantize(tensor.data, tensor.tensor_type)[:8, 0].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert reader.fields["tokenizer.ggml.tokens"].contents() == ["<end>", "a", "aa", "[PAD3]"]


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", json.dumps(CONFIG | {"model_type": "qwen2"}), "architecture is 'qwen2'"),
        ("config.json", json.dumps(CONFIG | {"rope_scaling": {"factor": 8}}), "rotary"),
        ("config.json", json.dumps(SMOLLM3 | {"no_rope_layers": [1, 0, 1, 0]}), "every fourth"),
        ("config.json", json.dumps(SMOLLM3 | {"no_rope_layers": None, "no_rope_layer_interval": 2}), "every fourth"),
        ("config.json", json.dumps(SMOLLM3 | {"use_sliding_window": True, "sliding_window": 8}), "sliding window"),
        ("config.json", json.dumps(SMOLLM3), "tokenizer is not of SmolLM3's kind"),
        ("config.json", "{", "config.json is not JSON"),
        ("tokenizer.json", json.dumps(TOKENIZER | {"pre_tokenizer": None}), "tokenizer"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "not a safetensors file"),
    ],
    ids=["architecture", "rope", "layers", "interval", "window", "family", "json", "tokenizer", "template", "pointer"],
)
def test_what_cannot_be_converted_is_refused_and_not_cached(checkpoint, tmp_path, file, content, reason):
    (checkpoint / file).write_text(content)
    with pytest.raises(InputError, match=f"{reason}.*GGUF build"):
        launch.serve(str(checkpoint))
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.suffix in (".gguf", ".tmp")]


def test_a_ready_hub_file_is_fetched_once(checkpoint, monkeypatch):
    parts = ["m-q4_0-00001-of-00002.gguf", "m-q4_0-00002-of-00002.gguf"]

    def download(repo, file):
        (checkpoint / file).touch()
        return str(checkpoint / file)

    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda repo: ["m-f16.gguf", *parts])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match=r"Did you mean 'm-f16\.gguf'"):
        launch.serve("org/m-GGUF/m-f61.gguf")
    assert launch._gguf("org/m-GGUF") == checkpoint / parts[0]
    assert sorted(path.name for path in checkpoint.glob("*.gguf")) == parts
    monkeypatch.setattr("huggingface_hub.list_repo_files", None)
    assert launch._gguf("org/m-GGUF") == checkpoint / parts[0]


def test_an_unloadable_file_is_an_input_error_and_prints_nothing(tmp_path, capfd):
    (tmp_path / "broken.gguf").write_text("not a model")
    with pytest.raises(InputError, match=r"could not load .*broken\.gguf"):
        launch.serve(str(tmp_path))
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="module")
def smollm3(tmp_path_factory):
    """The GGUF file of a whole SmolLM3 with tiny random weights, and a token for each ASCII character."""
    folder = tmp_path_factory.mktemp("smollm3")
    characters = [chr(code if 32 < code < 127 else 256 + code) for code in range(127)]
    sizes = {"vocab_size": 128, "max_position_embeddings": 512, "num_attention_heads": 1}
    tokenizer = TOKENIZER | {
        "pre_tokenizer": {"pretokenizers": gguf_conversion.FAMILIES["smollm3"].splitters},
        "model": {"type": "BPE", "vocab": {text: at for at, text in enumerate(characters, 1)}, "merges": ["~ ~"]},
    }
    (folder / "config.json").write_text(json.dumps(SMOLLM3 | sizes))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "chat_template.jinja").write_text(SMOLLM3_TEMPLATE)
    layer = {f"self_attn.{name}_proj": (32, 32) for name in "qkvo"}
    layer |= {f"mlp.{name}_proj": (32, 32) for name in ("gate", "up", "down")}
    layer |= {"input_layernorm": (32,), "post_attention_layernorm": (32,)}
    shapes = {f"layers.{index}.{name}": shape for index in range(4) for name, shape in layer.items()}
    random, entries, data = np.random.default_rng(0), {}, b""
    for name, shape in (shapes | {"embed_tokens": (128, 32), "norm": (32,)}).items():
        start, data = len(data), data + random.normal(0, 0.1, shape).astype("<f2").tobytes()
        entries[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": [start, len(data)]}
    header = json.dumps(entries).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    gguf_conversion.convert(folder, folder / "tiny.gguf")
    return str(folder / "tiny.gguf")


def post(model, route, body, key=None):
    endpoint = launch.serve(model)
    headers = {"Authorization": f"Bearer {key or endpoint.api_key}", "Content-Type": "application/json"}
    request = urllib.request.Request(urljoin(endpoint.api_base, route), json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def test_smollm3_keeps_its_architecture_and_tokenizer_and_gets_no_first_token(smollm3):
    fields = gguf.GGUFReader(smollm3).fields
    assert fields["general.architecture"].contents() == "smollm3"
    assert fields["tokenizer.ggml.pre"].contents() == "llama-bpe"
    assert post(smollm3, "/tokenize", {"content": "a", "add_special": True})["tokens"] == [ord("a") + 1]


def test_smollm3_sees_a_fixed_date_no_thinking_and_every_message(smollm3):
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Add."}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "2"},
        {"role": "system", "content": "Stop."},
    ]
    assert post(smollm3, "/apply-template", {"messages": messages})["prompt"].split("|") == [
        "01 July 2025, answer",
        "system: Be brief.",
        "user: Add.",
        'assistant: <tool_call>\n{"name": "add", "arguments": {"a": 1}}\n</tool_call>',
        "tool: <tool_response>\n2\n</tool_response>",
        "user: Stop.",
        "assistant: ",
    ]


def test_episodes_that_take_turns_each_keep_their_cached_prompt(smollm3):
    def cached(text):
        return post(smollm3, "/completion", {"prompt": "s" * 200 + text, "n_predict": 1})["timings"]["cache_n"]

    cached("a" * 50)
    assert cached("b" * 50) == 200
    assert [cached("a" * 60), cached("b" * 60)] == [250, 250]


def ask(text, key=None, **parameters):
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 24, "temperature": 0, **parameters}
    return post(SMALL, "/v1/chat/completions", body, key)["choices"][0]["message"]["content"]


@pytest.mark.slow
def test_threads_share_one_server_whose_model_makes_sense():
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(launch.serve, [SMALL] * 3))) == 1
    assert "Paris" in ask("What is the capital of France?")


@pytest.mark.slow
def test_samples_differ_and_schemas_hold():
    assert len({ask("Make up a story.", temperature=1) for _ in range(3)}) > 1
    schema = {"type": "object", "properties": {"pet": {"enum": ["cat"]}}, "required": ["pet"]}
    form = {"type": "json_schema", "json_schema": {"name": "pet", "schema": schema | {"additionalProperties": False}}}
    assert json.loads(ask("Name a pet.", response_format=form, max_tokens=64)) == {"pet": "cat"}


@pytest.mark.slow
def test_a_wrong_key_and_an_overlong_prompt_are_refused():
    with pytest.raises(urllib.error.HTTPError, match="401"):
        ask("Hello", key="wrong")
    with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
        ask("word " * 9000)
    assert "context size" in refusal.value.read().decode()


@pytest.mark.slow
def test_the_server_ends_when_its_parent_is_killed():
    program = f"from warmstart.models.local.launch import serve; print(serve({SMALL!r}).api_base, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        address = urlsplit(parent.stdout.readline().decode().strip())
        socket.create_connection((address.hostname, address.port)).close()
        parent.send_signal(signal.SIGKILL)
    with pytest.raises(ConnectionError):
        for _ in range(100):
            socket.create_connection((address.hostname, address.port)).close()
            time.sleep(0.1)

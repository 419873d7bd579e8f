"""Nothing in a model's files makes transformers fetch or run code. No test here reaches the hub."""

import json
import os

import pytest
import torch
import transformers
from foreign_models import byte_pairs, write_model
from transformers import modeling_utils

import tabiya


@pytest.fixture
def folder(tmp_path):
    return write_model(tmp_path / "model", "gpt2", byte_pairs())


@pytest.fixture
def fetched(monkeypatch):
    """What transformers would have fetched or unpickled, had it been let."""
    calls = []

    def refuse(*arguments, **keywords):
        calls.append(arguments)
        raise RuntimeError("not in a test")

    for name in ("lazy_import_flash_attention", "kernelize", "auto_conversion", "load_state_dict"):
        monkeypatch.setattr(modeling_utils, name, refuse)
    return calls


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "key", ["attn_implementation", "_attn_implementation", "_attn_implementation_internal"]
)
def test_a_kernel_that_a_config_names_is_not_fetched(folder, fetched, key):
    expected = tabiya.move_probabilities(tabiya.load_language_model(folder, text="uci"), "e4")
    change_config(folder, **{key: "kernels-community/flash-attn2", "experts_implementation": "sonicmoe"})
    subject = tabiya.load_subject(folder, text="uci")
    assert subject.untrained(0).module.config._attn_implementation == "sdpa"
    assert tabiya.move_probabilities(tabiya.load_language_model(folder, text="uci"), "e4") == expected
    assert not fetched


def test_other_ways_to_a_pickle_or_a_kernel_are_refused(folder, fetched):
    def refused(cause):
        with pytest.raises(tabiya.InputError, match=cause):
            tabiya.load_language_model(folder, text="uci")

    torch.save({}, folder / "adapter_model.bin")
    (folder / "model.safetensors").unlink()
    index = {"metadata": {}, "weight_map": {"lm_head.weight": "adapter_model.bin"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    refused("only safetensors are read")
    (folder / "model.safetensors.index.json").unlink()
    change_config(folder, transformers_weights="adapter_model.bin")
    refused("only safetensors are read")
    (folder / "adapter_config.json").write_text("{}")
    refused("has an adapter")
    change_config(folder, quantization_config={"quant_method": "mxfp4"})
    refused("is quantized")
    assert not fetched


def test_the_hub_is_not_asked_to_convert_a_model(folder, fetched, monkeypatch):
    """The name is of a repository with a config and no safetensors, which `folder` stands in for."""
    (folder / "model.safetensors").unlink()
    real, asked = transformers.AutoModelForCausalLM.from_pretrained, []
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)

    def from_hub(name, **keywords):
        asked.append(name)
        modeling_utils._get_resolved_checkpoint_files(
            pretrained_model_name_or_path="owner/model",
            variant=None,
            gguf_file=None,
            use_safetensors=keywords["use_safetensors"],
            user_agent=None,
            is_remote_code=False,
        )
        return real(name, **keywords)

    monkeypatch.setattr(modeling_utils, "cached_file", lambda *arguments, **keywords: None)
    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", from_hub)
    with pytest.raises(tabiya.InputError, match="owner/model does not appear to have a file"):
        tabiya.load_language_model(folder, text="uci")
    assert asked and not fetched
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ


def test_a_torch_that_transformers_turned_off_is_blamed_and_not_the_model(folder, cli, monkeypatch):
    monkeypatch.setattr("transformers.is_torch_available", lambda: False)
    message = cli("net", "eval", folder, "--text", "uci", status=1).stderr
    assert "has turned torch off" in message and "pip install --upgrade torch" in message
    assert str(folder) not in message

"""Turns a model's safetensors into a 4-bit GGUF file for llama.cpp, one tensor at a time and with no compiler."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal

Storage = gguf.GGMLQuantizationType
# The families that are known to convert rightly, by type and size of vocabulary: llama.cpp's name for their tokeniser.
_TOKENISERS = {("smollm3", 128_256): "smaug-bpe", ("llama", 49_152): "smollm"}
_TENSORS_A_LAYER = 9
_ROWS = 1024  # at once, which keeps the memory to some hundred megabytes


def _config(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "config.json").read_bytes()))


def _tokeniser(config: dict[str, Any]) -> str | None:
    return _TOKENISERS.get((config.get("model_type", ""), config.get("vocab_size", 0)))


def is_convertible(folder: Path) -> bool:
    """Whether the folder holds a plain model of a family that `convert` knows."""
    config = _config(folder) if (folder / "config.json").exists() else {}
    unusual = ("rope_scaling", "quantization_config", "attention_bias", "mlp_bias")
    return bool(_tokeniser(config)) and "rope_theta" in config and not any(map(config.get, unusual))


def _describe(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    """Writes the model's shape, vocabulary and chat template."""
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)

    tokeniser = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokeniser["model"]["vocab"].items()}
    for added in tokeniser["added_tokens"]:
        tokens[added["id"]] = added["content"], gguf.TokenType["CONTROL" if added["special"] else "USER_DEFINED"]
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(str(_tokeniser(config)))
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([sort for _, sort in ordered])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token["bos"] = False  # the chat template writes all that a prompt begins with
    special.add_to_gguf(writer, quiet=True)


def _converted(name: str, tensor: LocalTensor, config: dict[str, Any]) -> tuple[Any, Storage]:
    """Returns a tensor as llama.cpp wants it, and its type."""
    stored = gguf.GGMLQuantizationType[tensor.dtype]
    rows = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    if rows.ndim == 1:
        return np.array(gguf.dequantize(rows, stored)), Storage.F32
    heads = {"q_proj": "num_attention_heads", "k_proj": "num_key_value_heads"}.get(name.split(".")[-2])
    if heads:  # the hub keeps a head's two rotary halves apart, and llama.cpp wants them in pairs
        rows = rows.reshape(config[heads], 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
    wanted = Storage.Q4_0 if ".layers." in name else Storage.Q8_0  # the vocabulary's table suffers most from 4 bits
    parts = (gguf.dequantize(rows[start : start + _ROWS], stored) for start in range(0, len(rows), _ROWS))
    return np.concatenate([gguf.quantize(part, wanted) for part in parts]), wanted


def convert(folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    """Writes the model in `folder` to `target`. `progress` is told the share that is done."""
    config = _config(folder)
    architecture = gguf.MODEL_ARCH[config["model_type"].upper()]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe(writer, folder, config)
    tensors = [pair for file in sorted(folder.glob("*.safetensors")) for pair in SafetensorsLocal(file).tensors.items()]
    # Offline, the hub's client hands out an interrupted download as it is.
    if len(tensors) < _TENSORS_A_LAYER * config["num_hidden_layers"] + 2:
        raise FileNotFoundError(f"{folder} has only a part of the weights")
    total, done = sum(tensor.data_range.size for _, tensor in tensors), 0
    for name, tensor in tensors:
        if (known := names.get_name(name, try_suffixes=[".weight"])) is None:
            raise ValueError(f'it has a tensor "{name}" that is not of its family')
        values, stored = _converted(name, tensor, config)
        writer.add_tensor(known, values, raw_dtype=stored)
        done += tensor.data_range.size
        progress(done / total)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

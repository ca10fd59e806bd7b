"""Brings GPT-2 to gpt2.seq: its weights, and its tokens.

usage: gpt2.py weights OUT.safetensors [MODEL]   writes Seq's weights, and prints the options of `seqc build`
       gpt2.py encode [MODEL]                    turns each line of text into one of token numbers
       gpt2.py decode [MODEL]                    and back

MODEL is a folder, or a name on Hugging Face. The default is openai-community/gpt2.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

import seqc

# Seq's vocabularies begin with <unk> and </s>. GPT-2 needs no unknown token, so the byte 0xFF stands there,
# which no UTF-8 holds. Its <|endoftext|> is the last token.
UNKNOWN = 187

SIZES = {"H": "n_embd", "Heads": "n_head", "Layers": "n_layer", "Context": "n_positions"}
PATHS = {
    "wte": "tokens.table",
    "wpe": "places",
    "ln_f": "top_norm",
    "ln_1": "attention_norm",
    "attn.c_attn": "attended.q attended.k attended.v",
    "attn.c_proj": "attended.result",
    "ln_2": "hidden_norm",
    "mlp.c_fc": "hidden",
    "mlp.c_proj": "result",
}


def find(model: str, name: str) -> Path:
    if Path(model).is_dir():
        return Path(model, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, name))


def reserved(config: dict[str, int]) -> dict[int, str]:
    return {UNKNOWN: "<unk>", config["eos_token_id"]: "</s>"}


def rename(name: str, tensor: np.ndarray) -> dict[str, np.ndarray]:
    parts = re.fullmatch(r"(?:transformer\.)?(?:h\.(\d+)\.)?(.*)\.(weight|bias)", name)
    if not parts or parts[2] not in PATHS:
        sys.exit(f"GPT-2 has no {name}")
    layer, module, kind = parts.groups()
    paths = [f"stack.layers.{int(layer) + 1}.{path}" if layer else path for path in PATHS[module].split()]
    if module in ("wte", "wpe"):
        return {paths[0]: tensor}
    suffix = {"weight": "gain", "bias": "shift"} if "ln" in module else {"weight": "W", "bias": "b"}
    # Their matrices have a row for each input, and one holds the queries, keys and values.
    return {
        f"{path}.{suffix[kind]}": part
        for path, part in zip(paths, np.split(tensor.T, len(paths)), strict=True)
    }


def sizes(config: dict[str, int]) -> dict[str, int]:
    return {constant: config[key] for constant, key in SIZES.items()}


def convert(model: str) -> seqc.Model:
    config = json.loads(find(model, "config.json").read_text())
    gpt2 = seqc.Model(Path(__file__).with_name("gpt2.seq"), sizes(config))
    names = reserved(config)
    order = [*names, *(token for token in range(config["vocab_size"]) if token not in names)]
    gpt2.vocabularies["text"] = [names.get(token, str(token)) for token in order]
    tensors: dict[str, np.ndarray] = {}
    for name, tensor in load_file(find(model, "model.safetensors")).items():
        if not name.endswith((".attn.bias", ".attn.masked_bias")):  # those are only the mask
            tensors |= rename(name, tensor)
    if lacking := gpt2.weights.keys() - tensors.keys():
        sys.exit(f"{model} has nothing for {min(lacking)}")
    gpt2.weights.update(tensors | {"tokens.table": tensors["tokens.table"][order]})
    return gpt2


def weights(out: str, model: str = "openai-community/gpt2") -> None:
    convert(model).save(out)
    config = json.loads(find(model, "config.json").read_text())
    print(*(f"-D {constant}={size}" for constant, size in sizes(config).items()))


def translate(command: str, model: str = "openai-community/gpt2") -> None:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(find(model, "tokenizer.json")))
    names = reserved(json.loads(find(model, "config.json").read_text()))
    numbers = {name: token for token, name in names.items()}
    for line in sys.stdin:
        if command == "encode":
            tokens = tokenizer.encode(line.removesuffix("\n").replace("\\n", "\n")).ids
            print(*(names.get(token, token) for token in tokens), flush=True)
        else:
            tokens = [numbers.get(word) or int(word) for word in line.split()]
            print(tokenizer.decode(tokens, skip_special_tokens=False), flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["weights", out, *model] if len(model) < 2:
            weights(out, *model)
        case ["encode" | "decode" as command, *model] if len(model) < 2:
            translate(command, *model)
        case _:
            sys.exit(__doc__)

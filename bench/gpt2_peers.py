"""Checks examples/gpt2 against Transformers, and times it beside llama.cpp. bench/gpt2 runs this."""

import argparse
import json
import math
import os
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import gguf
import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

from running import HERE, markdown, report, run

MODEL = "openai-community/gpt2"
EXAMPLE = HERE.parent / "examples" / "gpt2"
PRECISIONS = {"f32": "F32", "int8": "Q8_0"}  # Seq's, and llama.cpp's like
PROMPTS = ["The oldest bridge in the city", "def mean(values):", "Über den Wolken, 1974:"]
GREEDY_TOKENS = 40
TOLERANCE = 1e-3
PASSAGE = (
    "The ferry left at seven, an hour before the rain. Most of the passengers stayed below, but two children "
    "stood at the rail and counted the islands as they passed. By noon the coast was out of sight. The "
    "captain, who had made the crossing every week for thirty years, said that he had never seen the water "
    "so calm in October, and that he did not expect it to last."
)


@dataclass(frozen=True)
class Setup:
    folder: Path
    llama: Path
    model: GPT2LMHeadModel
    tokenizer: AutoTokenizer

    @property
    def weights(self) -> Path:
        return self.folder / "gpt2.safetensors"

    def seq(self, precision: str, command: str, *flags: object) -> str:
        return run(self.folder / precision, command, "--weights", self.weights, *flags).output

    def as_data(self, tokens: list[int]) -> Path:
        path = self.folder / "example.jsonl"
        path.write_text(json.dumps({"text": spelt(tokens)}) + "\n")
        return path

    def started(self, tokens: list[int]) -> torch.Tensor:
        """Seq feeds the end token first."""
        return torch.tensor([[self.tokenizer.eos_token_id, *tokens]])


def spelt(tokens: list[int]) -> str:
    return " ".join(map(str, tokens))


def write_gguf(setup: Setup, path: Path) -> None:
    config, writer = setup.model.config, gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)

    pieces = json.loads(setup.tokenizer.backend_tokenizer.to_str())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(pieces["vocab"], key=pieces["vocab"].get))
    writer.add_token_merges([" ".join(pair) for pair in pieces["merges"]])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(True)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, tensor in setup.model.transformer.named_parameters("transformer"):
        rows = tensor.T if ".c_" in name and tensor.ndim == 2 else tensor
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), rows.detach().contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def logits_gap(setup: Setup, tokens: list[int]) -> float:
    with setup.weights.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    others = [int(word) for word in json.loads(header["__metadata__"]["vocabulary.text"])[2:]]
    order = [*sorted(set(range(len(others) + 2)) - set(others)), *others]
    found = json.loads(setup.seq("f32", "inspect", "--data", setup.as_data(tokens), "--show", "result"))
    return float((torch.tensor(found) - setup.model(setup.started(tokens)).logits[0, :, order]).abs().max())


def check(setup: Setup) -> bool:
    passage = setup.tokenizer.encode(PASSAGE)
    gap = logits_gap(setup, passage)
    print(f"The logits at {len(passage) + 1} positions differ from Transformers' by at most {gap:.1e}.\n")

    started = setup.started([*passage, setup.tokenizer.eos_token_id])
    rows = [["Transformers", f"{math.exp(setup.model(started, labels=started).loss):.3f}", ""]]
    prompts = [setup.tokenizer.encode(prompt) for prompt in PROMPTS]
    wanted = [
        setup.model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=GREEDY_TOKENS)[0, 1:]
        for ids in map(setup.started, prompts)
    ]
    same = {}
    for precision in PRECISIONS:
        score = json.loads(setup.seq(precision, "score", "--json", "--data", setup.as_data(passage)))
        same[precision] = 0
        for prompt, tokens in zip(prompts, wanted, strict=True):
            flags = ["--prefix", spelt(prompt), "--length", len(prompt) + GREEDY_TOKENS, "--temperature", 0]
            found = [int(word) for word in setup.seq(precision, "predict", *flags).split()]
            print(f"{precision}: {setup.tokenizer.decode(found)!r}", file=sys.stderr)
            same[precision] += found == [t for t in tokens.tolist() if t != setup.tokenizer.eos_token_id]
        perplexity = math.exp(-score["score"] / score["positions"])
        rows.append([f"Seq, {precision}", f"{perplexity:.3f}", f"{same[precision]} of {len(prompts)}"])
    print(markdown(["", "Perplexity of a passage", f"Same {GREEDY_TOKENS} greedy tokens"], rows), end="\n\n")
    return gap < TOLERANCE and same["f32"] == len(prompts)


def seq_rate(setup: Setup, precision: str, tokens: int, threads: int) -> float:
    """llama-bench leaves out loading, so the time of a run that makes one token is taken off."""

    def seconds(length: int) -> float:
        flags = ["--temperature", 0, "--min-length", length, "--length", length, "--threads", threads]
        result = run(setup.folder / precision, "predict", "--weights", setup.weights, *flags)
        assert len(result.output.split()) == length
        return result.seconds

    loading = min(seconds(1) for _ in range(3))
    return tokens / (seconds(tokens + 1) - loading)


def llama_rate(setup: Setup, kind: str, tokens: int, threads: int) -> float:
    """The better of its two attentions."""
    flags = ["-p", 0, "-n", tokens, "-t", threads, "-r", 1, "-fa", "0,1", "-o", "json"]
    output = run(setup.llama / "llama-bench", "-m", setup.folder / f"{kind}.gguf", *flags).output
    return max(float(test["avg_ts"]) for test in json.loads(output))


def time_generation(setup: Setup, rounds: int, tokens: int, threads: int) -> None:
    write_gguf(setup, setup.folder / "F32.gguf")
    run(setup.llama / "llama-quantize", setup.folder / "F32.gguf", setup.folder / "Q8_0.gguf", "Q8_0")
    rates = defaultdict(list)
    for turn in range(rounds):
        for precision, kind in PRECISIONS.items():
            rates[precision].append(seq_rate(setup, precision, tokens, threads))
            report("gpt2", turn, f"Seq ({precision})", rates[precision][-1])
            rates[kind].append(llama_rate(setup, kind, tokens, threads))
            report("gpt2", turn, f"llama.cpp ({kind})", rates[kind][-1])
    rows = []
    for precision, kind in PRECISIONS.items():
        ours, theirs = statistics.median(rates[precision]), statistics.median(rates[kind])
        rows.append([f"{precision}, {kind}", f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"])
    print(markdown([f"Tokens a second, on {threads} threads", "Seq", "llama.cpp", "Ratio"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--llama", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument("--only", choices=["check", "speed"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    folder = options.build / "bench" / "gpt2"
    folder.mkdir(parents=True, exist_ok=True)
    model = GPT2LMHeadModel.from_pretrained(MODEL)
    setup = Setup(folder, options.llama, model, AutoTokenizer.from_pretrained(MODEL))
    run(sys.executable, EXAMPLE / "gpt2.py", "weights", setup.weights)
    for precision in PRECISIONS:
        run(
            options.build / "seqc",
            "build",
            EXAMPLE / "gpt2.seq",
            "--precision",
            precision,
            "-o",
            folder / precision,
        )

    if options.only != "speed" and not check(setup):
        sys.exit("Seq's GPT-2 is not Transformers'")
    if options.only != "check":
        time_generation(setup, options.rounds, options.tokens, options.threads)


if __name__ == "__main__":
    main()

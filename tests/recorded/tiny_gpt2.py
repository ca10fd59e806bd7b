"""A GPT-2 with small random weights, as Transformers saves it, and what Transformers computes from them."""

from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel

FOLDER = Path(__file__).with_name("gpt2")
END = 199
PROMPT = [3, 190, 0, 41, 3]


def record_all() -> None:
    torch.manual_seed(1)
    sizes = {"vocab_size": END + 1, "n_positions": 16, "n_embd": 12, "n_layer": 2, "n_head": 3}
    model = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=END, eos_token_id=END)).float().eval()
    # Transformers' own first weights have no biases, and are too small for attention to matter.
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    model.save_pretrained(FOLDER)
    (FOLDER / "generation_config.json").unlink()

    tokens = torch.tensor([[END, *PROMPT]])
    logits = model(tokens).logits[0, -1].tolist()
    (FOLDER / "logits.txt").write_text("".join(f"{logit:.6f}\n" for logit in logits))
    greedy = model.generate(tokens, attention_mask=torch.ones_like(tokens), max_length=15, do_sample=False)
    (FOLDER / "greedy.txt").write_text(" ".join(map(str, greedy[0, 1:].tolist())) + "\n")

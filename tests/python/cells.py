"""Cells in Seq, and the same in PyTorch."""

import torch

PROGRAM = """
cell Minimal[H](x) {
  state h: [H]
  gate forget[H](x, h)
  h' = (1 - forget) * h + forget * tanh(dense[H](x, forget * h))
  return h'
}

cell Gated[D, N](x) {
  axis head: N
  param start: [D / N, D / N](rate: 0.5, weight_decay: 0) along head = normal(0.3)
  state S: [D / N, D / N] = start
  let q = split(dense[D](x), head)
  let k = split(dense[D](x), head)
  let decay = split(sigmoid(dense[D](x)), head)
  S' = diag(decay) @ S + outer(k, split(x, head))
  return join(q @ S', head)
}
"""


def dense(weights, path, *parts):
    return torch.cat(parts, -1) @ weights[f"{path}.W"].T + weights[f"{path}.b"]


def minimal_step(weights, x, h):
    forget = torch.sigmoid(dense(weights, "forget", x, h))
    h = (1 - forget) * h + forget * torch.tanh(dense(weights, "h", x, forget * h))
    return h, h


def gated_step(weights, x, matrix):
    q, k, decay, v = (
        each.unflatten(-1, (matrix.shape[1], -1))
        for each in (dense(weights, "q", x), dense(weights, "k", x), dense(weights, "decay", x).sigmoid(), x)
    )
    matrix = decay[..., None] * matrix + k[..., None] * v[..., None, :]
    return (q[..., None] * matrix).sum(-2).flatten(1), matrix


def unrolled(step, layer, x, state, lengths=None):
    """In double precision."""
    weights = {path: weight.double() for path, weight in layer.named_parameters()}
    lengths = torch.as_tensor([x.shape[1]] * len(x) if lengths is None else lengths)
    state, outputs = state.double(), []
    for position, row in enumerate(x.double().unbind(1)):
        output, following = step(weights, row, state)
        is_there = position < lengths
        outputs.append(torch.where(is_there[:, None], output, 0))
        state = torch.where(is_there.view(-1, *[1] * (state.dim() - 1)), following, state)
    return torch.stack(outputs, 1).float(), state.float()


def gradients(outputs, leaves):
    """Of a random sum of the outputs, which is the same for outputs of the same shapes."""
    generator = torch.Generator().manual_seed(7)
    loss = sum((output * torch.randn(output.shape, generator=generator)).sum() for output in outputs)
    return torch.autograd.grad(loss, list(leaves), allow_unused=True, materialize_grads=True)


def assert_agree(found, expected, leaves):
    """In their values and their gradients."""
    leaves = list(leaves)
    torch.testing.assert_close(list(found), list(expected), rtol=1e-5, atol=1e-5)
    torch.testing.assert_close(gradients(found, leaves), gradients(expected, leaves), rtol=1e-4, atol=1e-4)

"""Score embeddings by what a logistic regression can read from them."""

import torch
from torch import Tensor
from torch.nn import functional


def predictions(
    embeddings: Tensor,  # (N, D)
    labels: Tensor,  # (N,)   only those of `known` are looked at
    known: Tensor,  # (N,)    bool
    penalty: float = 1.0,
) -> Tensor:
    """(N, C) log-probabilities of each class. `penalty` is on the weights' squared length."""
    inputs = functional.pad(functional.normalize(embeddings), (0, 1), value=1.0)
    weights = torch.zeros(inputs.shape[1], int(labels.max()) + 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=40, line_search_fn="strong_wolfe")
    seen, answers = inputs[known], labels[known]

    def loss() -> Tensor:
        optimiser.zero_grad()
        misfit = functional.cross_entropy(seen @ weights, answers, reduction="sum")
        torch.autograd.backward(total := misfit + penalty * weights[:-1].square().sum() / 2)
        return total

    with torch.enable_grad():
        optimiser.step(loss)  # type: ignore[no-untyped-call]
    return (inputs @ weights.detach()).log_softmax(-1)

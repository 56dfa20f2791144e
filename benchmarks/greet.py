"""Check the product's GREET against its paper: `python -m benchmarks.greet cora.npz`.

The file holds `x`, `y`, `edge_index`, and `train_mask`, `val_mask` and `test_mask`, which have a
column for each split if there are several. The settings are the paper's, by the file's name.
"""

from pathlib import Path
from statistics import fmean, pstdev

import click
import numpy as np
import torch

from gexplore.training.greet import Greet, Settings, Unlabelled
from gexplore.training.probe import predictions

SETTINGS = {
    "cora": Settings(low_masking=0.8, edge_dropping=0.8, head_layers=1),
    "texas": Settings(),
}
EPOCHS, SCORED_EVERY, PENALTIES = 400, 20, (0.01, 0.1, 1)


def accuracy(data: dict[str, np.ndarray], settings: Settings, run: int) -> float:
    """On the test nodes, at the epoch and penalty that are best on the validation nodes."""
    torch.manual_seed(run)
    features, labels = torch.as_tensor(data["x"]), torch.as_tensor(data["y"]).long()
    masks = (data[f"{part}_mask"].reshape(len(labels), -1) for part in ("train", "val", "test"))
    known, *scored = (torch.as_tensor(mask[:, run % mask.shape[1]]).bool() for mask in masks)
    graph = Unlabelled(features, data["edge_index"].T.astype(np.int64), settings.neighbours)
    model, scores = Greet(features.shape[1], settings), []
    for epoch in range(1, EPOCHS + 1):
        model.epoch(graph)
        for penalty in PENALTIES if epoch % SCORED_EVERY == 0 else ():
            is_right = predictions(model.embed(graph), labels, known, penalty).argmax(1) == labels
            scores.append([is_right[mask].float().mean().item() for mask in scored])
    return 100 * max(reversed(scores), key=lambda score: score[0])[1]


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--runs", default=10)
def main(file: Path, runs: int) -> None:
    torch.set_num_threads(1)
    data = dict(np.load(file))
    scores = [accuracy(data, SETTINGS[file.stem], run) for run in range(runs)]
    print(f"{file.stem}: {fmean(scores):.1f}% ± {pstdev(scores):.1f} over {runs} runs")


if __name__ == "__main__":
    main()

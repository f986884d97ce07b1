"""Head-pose angles binned into 66 classes. Angles beyond 99 degrees give -1 or 66.

label-audit dataset head_pose.py:Poses -n 66 --target yaw --target pitch --target roll
label-audit dataset head_pose.py:corrected -n 66 --target yaw --target pitch --target roll
label-audit run head_pose.py --fixed
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

EDGES = np.arange(-99, 102, 3)
ANGLES = ("yaw", "pitch", "roll")


class Poses(Dataset):
    def __init__(self, drop_extremes=False):
        angles = np.linspace(-98, 98, 132)[:, None].repeat(3, axis=1)
        angles[17, 0], angles[90, 1] = -104.2, 99.5
        kept = np.flatnonzero((np.abs(angles) < 99).all(axis=1) | (not drop_extremes))
        self.angles, self.files = angles[kept], [f"face_{n:03}.jpg" for n in kept]

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        bins = np.digitize(self.angles[index], EDGES) - 1
        features = torch.tensor(self.angles[index] / 99, dtype=torch.float32)
        return {"image": features, **dict(zip(ANGLES, bins, strict=True))}


def corrected():
    return Poses(drop_extremes=True)


def train(dataset):
    model = nn.Linear(3, 3 * 66)
    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    for _ in range(5):
        for batch in DataLoader(dataset, batch_size=len(dataset)):
            logits = model(batch["image"]).view(-1, 3, 66)
            loss = sum(
                functional.cross_entropy(logits[:, n], batch[a]) for n, a in enumerate(ANGLES)
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            print(f"loss {loss.item():.4f}")


if __name__ == "__main__":
    torch.manual_seed(0)
    train(Poses(drop_extremes="--fixed" in sys.argv))

"""Distillation on volumes under autocast, with 7 classes. One hard target holds a 7.

label-audit run distillation.py
label-audit run distillation.py --fixed
label-audit dataset distillation.py:volumes -n 7
"""

import sys

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

CLASSES = 7


def volumes(fixed=False):
    samples = []
    for n in range(4):
        label = (torch.arange(14) // 2)[:, None, None].repeat(1, 8, 8)
        if n == 3 and not fixed:
            label[5, 2, 6] = 7
        samples.append({"image": label[None] / CLASSES, "label": label, "path": f"case_{n}.nii.gz"})
    return samples


def train(samples):
    teacher, student = nn.Conv3d(1, CLASSES, 1).requires_grad_(False), nn.Conv3d(1, CLASSES, 1)
    optimiser = torch.optim.Adam(student.parameters(), 0.1)
    for _ in range(5):
        for batch in DataLoader(samples, batch_size=2):
            with torch.autocast("cpu", torch.bfloat16):
                logits = student(batch["image"])
                soft_loss = functional.cross_entropy(logits, teacher(batch["image"]).softmax(1))
                hard_loss = functional.cross_entropy(logits, batch["label"])
            optimiser.zero_grad()
            (soft_loss + hard_loss).backward()
            optimiser.step()
        print(f"loss {hard_loss.item():.4f}")


if __name__ == "__main__":
    torch.manual_seed(0)
    train(volumes(fixed="--fixed" in sys.argv))

"""Reads the convention and num_classes off a live torchvision model."""

from __future__ import annotations

from typing import Any

from torch import nn

from label_audit.errors import AuditError

# By class name, so that nothing has to be imported. A subclass is known by its ancestors.
_FAMILIES = {
    "KeypointRCNN": "keypoint-rcnn",
    "MaskRCNN": "mask-rcnn",
    "GeneralizedRCNN": "faster-rcnn",
    "SSD": "ssd",
    "RetinaNet": "retinanet",
    "FCOS": "fcos",
    "DeepLabV3": "deeplabv3",
    "FCN": "fcn",
    "LRASPP": "lraspp",
}


def read_head(model: Any) -> tuple[str, int] | None:
    """The model's short name and num_classes, from the layers and not from stored settings."""
    for wrapper in ("_orig_mod", "module", "_orig_mod"):  # torch.compile, DataParallel and DDP
        model = getattr(model, wrapper, model)
    ours = (kind for kind in type(model).__mro__ if kind.__module__.startswith("torchvision."))
    name = next((_FAMILIES[kind.__name__] for kind in ours if kind.__name__ in _FAMILIES), None)
    try:
        count = _outputs(model, name) if name else 0
    except AttributeError:  # a head of the user's own
        return None
    if name == "ssd" and type(model.backbone).__name__.startswith("SSDLite"):
        name = "ssdlite"
    return (name, count) if name and count else None


def _outputs(model: Any, name: str) -> int:
    if name == "ssd":
        return int(model.head.classification_head.num_columns)
    if name in ("retinanet", "fcos"):
        head = model.head.classification_head
        return _last_width(head.cls_logits) // int(head.num_anchors)
    if name.endswith("rcnn"):
        return _last_width(model.roi_heads.box_predictor.cls_score)
    return _last_width(model.classifier)


def _last_width(part: nn.Module) -> int:
    width = 0
    for layer in part.modules():
        if isinstance(layer, nn.Linear):
            width = layer.out_features
        elif isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            width = layer.out_channels
    return width


def name_and_size(model: object, num_classes: int | None) -> tuple[str | None, int | None]:
    """Settles `model=`, which is a name or a live model, against `num_classes=`."""
    if model is None or isinstance(model, str):
        return model, num_classes
    if (head := read_head(model)) is None:
        raise AuditError(
            f"cannot read num_classes from a {type(model).__name__}: give num_classes=, "
            "and model= as a name from `label-audit models`"
        )
    name, count = head
    if num_classes not in (None, count):
        raise AuditError(f"num_classes={num_classes}, and the model's head has {count}")
    return "binary" if count == 1 and name in ("deeplabv3", "fcn", "lraspp") else name, count

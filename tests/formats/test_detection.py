"""Telling formats apart, and `--images`."""

import os

import pytest
from PIL import Image
from support import (
    YOLO_ROWS,
    blobs,
    coco,
    details,
    finding,
    photograph,
    rules,
    voc,
    write,
    write_masks,
    yolo,
)

from label_audit import AuditError, audit

LAYOUTS = {
    "coco": lambda: (write("annotations/a.json", coco()), photograph("images/0.png")),
    "voc": lambda: (
        write("Annotations/a.xml", voc(["a"])),
        write("ImageSets/Main/val.txt", "a"),
        photograph("JPEGImages/a.jpg"),
    ),
    "yolo": lambda: (yolo({"a.txt": YOLO_ROWS}), photograph("images/train/a.png")),
    "masks": lambda: (
        write_masks("train", blobs([0, 1])),
        write("classes.csv", "a\nb\n"),
        write("info.json", {}),
    ),
    "table": lambda: (write("train.csv", "x,label\na,0\n"), photograph("images/a.jpg")),
    "folders": lambda: (photograph("cat/a.png"), photograph("dog/a.jpg")),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_check_says_what_it_chose(name, cli):
    LAYOUTS[name]()
    report = cli("check . -n 3 --output-format json").json
    assert (report["format"], f"the format was detected as {name}" in report["notes"]) == (
        name,
        True,
    )


def test_check_asks_when_two_fit(cli):
    LAYOUTS["voc"]()
    write_masks("SegmentationClass", blobs([0, 1]))
    status, out, err = cli("check . -n 2")
    assert (status, out, "fits voc and masks" in err) == (2, "", True)
    assert (
        cli("check . -n 2 --format voc").status
        == cli("check . -n 2 --task segmentation").status
        == 0
    )


def test_photographs_alone_are_no_dataset():
    photograph("a.jpg")
    with pytest.raises(AuditError, match="no label files"):
        audit(".", num_classes=2)


@pytest.fixture
def pictured():
    for n in range(4):
        photograph(f"images/train/{n}.jpg")
    return write("train.json", coco())


def test_missing_damaged_and_resized_images(pictured):
    assert audit(pictured, num_classes=4, images="images").findings == []
    os.remove("images/train/0.jpg")
    write("images/train/1.jpg", b"")
    photograph("images/train/2.jpg", (100, 80))
    report = audit(pictured, num_classes=4, images="images")
    assert {f.rule: f.locations[0].sample for f in report.errors} == {
        "image-missing": "0.jpg",
        "file-unreadable": "1.jpg",
        "image-size-mismatch": "2.jpg",
    }
    assert "it states 200 x 160, and its image is 100 x 80" in details(report)


@pytest.mark.parametrize(
    ("stored", "fails", "passes"),
    [((160, 200), "ssd", "detectron2"), ((200, 160), "detectron2", "ssd")],
)
def test_exif_rotation_is_named_and_depends_on_the_loader(pictured, stored, fails, passes):
    exif = Image.Exif()
    exif[0x0112] = 6
    photograph("images/train/0.jpg", stored, exif=exif)
    assert "EXIF" in details(audit(pictured, num_classes=4, model=fails, images="images"))
    assert audit(pictured, num_classes=4, model=passes, images="images").passed


def test_voc_by_filename_or_stem_and_masks_by_stem():
    write("voc/a.xml", voc(["cat"], filename="x.jpg"))
    write("voc/0.xml", voc(["cat"], filename="renamed.jpg"))
    for name in ("x.jpg", "0.png"):
        photograph(f"images/{name}")
    assert audit("voc", num_classes=2, images="images").findings == []
    write_masks("masks", blobs([0, 1], 2), "_mask.png")
    report = audit("masks", num_classes=2, images="images")
    assert rules(report) == {"image-missing", "image-size-mismatch"}
    assert finding(report, "image-missing").locations[0].path == "masks/1_mask.png"

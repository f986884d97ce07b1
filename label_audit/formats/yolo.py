"""YOLO datasets: finds each split's label files, and pairs them with images as Ultralytics does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from label_audit.builder import Builder
from label_audit.census import AT_LINE, Census, Fault, Source, Traits, merge
from label_audit.decoding import documents, storage
from label_audit.errors import UnreadableError
from label_audit.formats import class_lists, yolo_config, yolo_rows
from label_audit.formats.files import IMAGE_SUFFIXES, Finder, Folder
from label_audit.formats.plan import Batch, Plan, file_faults, unreadable, unusable
from label_audit.formats.splits import by_source, role_of
from label_audit.formats.yolo_config import Config
from label_audit.phrasing import quoted
from label_audit.settings import Settings

TRAITS = Traits("yolo", "YOLO", sample="file", boxes="relative", pictured=True)
BATCH_SIZE = 2000
_NO_IMAGE = Fault("image-missing", "no image has this label file's name", "unpaired")
_NO_LABEL = Fault("image-unlabelled", "it has no label file")
_NOT_LABELS = ("readme", "license", "licence", "requirements", "notes.", "predefined_classes")


class Split(NamedTuple):
    labels: list[str]
    images: Mapping[str, str] | None  # by label path without its suffix; None if none are here


def label_key(image: str) -> str:
    """An image's label path without its suffix: the last `images` folder becomes `labels`."""
    return "/labels/".join(f"/{image}".rsplit("/images/", 1))[1:].rpartition(".")[0]


def is_label_file(path: str) -> bool:
    name = storage.name_of(path).lower()
    if name in class_lists.USUAL_NAMES or name.startswith(_NOT_LABELS):
        return False
    if not role_of(name.rpartition(".")[0], strict=True):
        return True
    try:  # `train.txt` is usually a list of images, but might label `train.jpg`
        return not any(
            storage.has_suffix(x, IMAGE_SUFFIXES) for x in documents.read_lines(path)[:1]
        )
    except (OSError, UnreadableError):
        return True


def discover(settings: Settings) -> Plan:
    search = _Search(settings)
    for path in settings.paths:
        search.add(path)
    config, finder = search.config, search.finder
    if not any(split.labels for split in search.splits.values()) and not search.faults:
        raise finder.nothing_found("YOLO label files", settings.paths)
    own = config.names if config and settings.classes is None else None
    classes = None if own else class_lists.chosen_classes(settings)
    declared = own or (yolo_config.numbered(classes.entries) if classes else None)
    if classes:
        finder.notes.append(f"the classes are those of {classes.origin}")
    options = (
        yolo_rows.Options(config.keypoints, True)
        if search.ultralytics and config
        else yolo_rows.Options()
    )
    batches, unpaired = [], []
    images: dict[str, str] = {}
    for source, split in search.splits.items():
        source = source._replace(at=AT_LINE, declared=declared)
        batches.append(Batch(yolo_rows.read, source, split.labels, BATCH_SIZE, options))
        if split.images is not None:
            images |= {path: split.images.get(path[:-4], "") for path in split.labels}
            unpaired.append(_unlabelled(source, split.labels, split.images))
    return Plan(
        TRAITS,
        batches,
        merge([finder.census(), *search.faults, *unpaired]),
        model="ultralytics",
        stated=(config.num_classes,) if config and config.num_classes else (),
        stated_in=config.path if config else "",
        combine=partial(_combine, images),
    )


class _Search:
    def __init__(self, settings: Settings) -> None:
        self.finder = Finder(settings)
        self.config: Config | None = None
        self.splits: dict[Source, Split] = {}
        self.faults: list[Census] = []
        self._settings = settings

    @property
    def ultralytics(self) -> bool:
        return self.config is not None and not storage.has_suffix(self.config.path, ".data")

    def add(self, path: str) -> None:
        folder = storage.is_dir(path)
        config_path = yolo_config.find_in(path) if folder else path
        if config_path is None or not storage.has_suffix(config_path, yolo_config.SUFFIXES):
            self._add_bare(path)
            return
        home = storage.parent_of(config_path)
        try:
            config = yolo_config.read(config_path)
        except (OSError, UnreadableError) as error:
            if self._settings.num_classes is None:
                raise unusable(config_path, error) from None
            self.faults.append(file_faults(config_path, [unreadable(error)]))
            self._add_bare(home)
            return
        self._add_configured(config)
        if folder and self.splits:
            rest = self._label_files(self.finder.under(path, (".txt",)))
            self.finder.leave_out(
                [p for f in rest for p in f.paths], f"in no split of {config_path}"
            )

    def _add_configured(self, config: Config) -> None:
        faults = list(config.faults)
        if self.config and self.config.names != config.names:
            faults.append(
                Fault("num-classes-mismatch", f"its classes are not those of {self.config.path}")
            )
        self.config = self.config or config
        lost = [
            (key, entry)
            for key, entries in config.splits.items()
            for entry in entries
            if not self._add_entry(config, key, entry)
        ]
        if len(lost) == sum(map(len, config.splits.values())):
            home = storage.parent_of(config.path)
            self.finder.notes.append(
                f"no path in {config.path} leads anywhere, so all labels beside it are read"
            )
            self._add_bare(home)
            lost = []
        for key, entry in lost:
            if key == "test":
                self.finder.leave_out([entry], f"the test split of {config.path} is not there")
            else:
                faults.append(
                    Fault("file-unreadable", f"its `{key}`, {quoted(entry)}, is not there")
                )
        self.faults += [file_faults(config.path, faults)] if faults else []

    def _add_entry(self, config: Config, key: str, entry: str) -> bool:
        for place in config.places(entry):
            if storage.is_file(place):
                split = self._from_list(config, place)
            elif storage.is_dir(place) or storage.is_dir(_label_folder(place)):
                split = self._from_folder(place)
            else:
                continue
            if split is not None:  # None where another split has the same files
                self.splits[Source(place, key, yolo_config.SPLITS[key])] = split
            return True
        return False

    def _from_folder(self, place: str) -> Split | None:
        folder = _label_folder(place)
        if not self.finder.is_new(folder if storage.is_dir(folder) else place):
            return None
        found = self.finder.under(folder, (".txt",)) if storage.is_dir(folder) else []
        labels = [path for inner in self._label_files(found) for path in inner.paths]
        if not storage.is_dir(place):
            return Split(labels, None)
        pictures = Finder(self._settings._replace(glob=())).under(place, IMAGE_SUFFIXES)
        images = {
            storage.join(storage.join(folder, inner.relative), name.rpartition(".")[0]): path
            for inner in pictures
            for name, path in zip(inner.names, inner.paths, strict=True)
        }
        if not labels and not storage.is_dir(folder) and folder != place:
            beside = self._label_files(self.finder.under(place, (".txt",)))
            labels = [path for inner in beside for path in inner.paths]
        return Split(labels, images if images or folder != place else None)

    def _from_list(self, config: Config, list_path: str) -> Split | None:
        if not self.finder.is_new(list_path):
            return None
        try:
            lines = [line.replace("\\", "/") for line in documents.read_lines(list_path)]
        except (OSError, UnreadableError) as error:
            self.faults.append(file_faults(list_path, [unreadable(error)]))
            return None
        roots = [storage.parent_of(list_path), *config.roots]
        written = {line.rpartition("/")[0] for line in lines}
        homes = {folder: _resolve_folder(roots, folder) for folder in written}
        listed = [
            storage.join(homes[line.rpartition("/")[0]], storage.name_of(line)) for line in lines
        ]
        here = _files_in({*homes.values(), *map(_label_folder, homes.values())})
        texts = {path[:-4]: path for path in here if storage.has_suffix(path, ".txt")}
        keys = {_beside(image): image for image in listed}
        labels = [texts[key] for key in keys if key in texts]
        fresh = [path for path in self._narrowed(labels) if self.finder.is_new(path)]
        if labels and not fresh:
            return None
        images = {key: image for key, image in keys.items() if image in here}
        ours = {None, *fresh}
        known = {key: image for key, image in images.items() if texts.get(key) in ours}
        return Split(fresh, known if images else None)

    def _narrowed(self, paths: Sequence[str]) -> list[str]:
        return self.finder.narrowed(Folder("", "", []), list(paths))

    def _add_bare(self, path: str) -> None:
        for source, labels in by_source(
            self._label_files(self.finder.find([path], (".txt",)))
        ).items():
            self.splits.setdefault(source, Split([], None)).labels.extend(labels)

    def _label_files(self, folders: Sequence[Folder]) -> list[Folder]:
        kept = []
        for folder in folders:
            # Only a name that starts with one of these letters can be anything but a label file.
            suspects = (
                [] if folder.given else [n for n in folder.names if n[0] in "_clmnprtvCLMNPRTV"]
            )
            others = {n for n in suspects if not is_label_file(storage.join(folder.path, n))}
            self.finder.leave_out(folder._replace(names=sorted(others)).paths, "not a label file")
            kept.append(
                folder._replace(names=[n for n in folder.names if n not in others])
                if others
                else folder
            )
        return [folder for folder in kept if folder.names]


def _label_folder(images: str) -> str:
    return label_key(f"{images}/_.jpg")[:-2]


def _beside(image: str) -> str:
    return storage.join(_label_folder(storage.parent_of(image)), storage.stem_of(image))


def _resolve_folder(roots: Sequence[str], written: str) -> str:
    found = [*yolo_config.places(roots, written or ".")]
    present = (p for p in found if storage.is_dir(p) or storage.is_dir(_label_folder(p)))
    return next(present, roots[0])


def _files_in(folders: set[str]) -> set[str]:
    listings = {folder: storage.list_folder(folder) for folder in folders if storage.is_dir(folder)}
    return {
        storage.join(folder, name) for folder, found in listings.items() for name in found.files
    }


def _unlabelled(source: Source, labels: Sequence[str], images: Mapping[str, str]) -> Census:
    builder, labelled = Builder(source), {path[:-4] for path in labels}
    for key, image in images.items():
        if key not in labelled:
            builder.file_problem(image, _NO_LABEL)
    return builder.build()


def _combine(images: Mapping[str, str], parts: Sequence[Census]) -> Census:
    census = merge(parts)
    if not images:
        return census
    names = census.samples.name.tolist()
    samples = census.samples.changed(image=[images.get(name, "") for name in names])
    missing = [n for n, name in enumerate(names) if images.get(name) == ""]
    return replace(census, samples=samples).with_problems((n, _NO_IMAGE) for n in missing)

"""Saving and loading models. A model file is plain JSON: no pickle, no code, no training rows."""

import os
from pathlib import Path

import msgspec

from skewtree.model import format as stored
from skewtree.model.fitted import FittedModel
from skewtree.model.format import Damage
from skewtree.model.from_document import Loaded, from_document
from skewtree.model.migration import document_in
from skewtree.model.to_document import to_document
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.writing import replacing

MOST_BYTES = 512 * 2**20


def save(model: FittedModel, path: str | os.PathLike[str]) -> None:
    content = model_json(model)
    with replacing(path) as stream:
        stream.write(content)


def model_json(model: FittedModel) -> bytes:
    """A line per field, column and node, so that two models can be compared by `diff`."""
    fields = []
    values = msgspec.structs.asdict(to_document(model))
    for name in dict.fromkeys(["format", "version", "target", "classes", "recipe", *values]):
        value = values[name]
        text = msgspec.json.encode(value)
        if name == "edits" and not value:
            continue
        if name in ("columns", "nodes", "other_sizes", "edits") and value:
            text = b"[\n  " + b",\n  ".join(map(msgspec.json.encode, value)) + b"\n ]"
        fields.append(b' "%s": %s' % (name.encode(), text))
    content = b"{\n" + b",\n".join(fields) + b"\n}\n"
    if len(content) > MOST_BYTES:
        raise SkewtreeError(
            f"The model needs more than the limit of {MOST_BYTES >> 20} MB. Give it fewer leaves."
        )
    return content


def read_model_file(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > MOST_BYTES
            content = b"" if too_large else stream.read()
    except OSError as error:
        raise SkewtreeError(f"Cannot read the model {path}: {error.strerror}.") from error
    if too_large:
        raise SkewtreeError(f"{path} is larger than the limit for a model, {MOST_BYTES >> 20} MB.")
    return content


def model_from_json(kind: type[Loaded], content: bytes, name: str) -> Loaded:
    content = content.removeprefix(b"\xef\xbb\xbf")  # Windows editors add a byte-order mark
    try:
        if content.lstrip()[:1] != b"{" or (
            (header := msgspec.json.decode(content, type=stored.Header)).format != stored.NAME
        ):
            raise SkewtreeError(f"{name} is not a skewtree model file.")
        if header.version > stored.VERSION:
            raise SkewtreeError(
                f"{name} has format version {header.version}, and this skewtree reads up to "
                f"version {stored.VERSION}. Upgrade skewtree."
            )
        if header.version < 1:
            raise Damage("it has no valid version")
        return from_document(kind, document_in(content, header.version))
    except (msgspec.DecodeError, Damage, UnicodeDecodeError, RecursionError) as error:
        raise SkewtreeError(f"The model file {name} is damaged: {error}.") from error

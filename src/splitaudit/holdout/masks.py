"""Reversible masks and digests, under a key that only the holder of the data can compute."""

import base64
import binascii
import hashlib
import hmac
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

PREFIX, TAG_BYTES = "masked-", 9
# The keys of configs, manifests and records whose text can be a cell or an identity. Files may be
# named after people, and a record's `id` and `seal` would confirm a guess at the other values.
SENSITIVE_KEYS = {
    *("validation", "pattern", "missing", "censored", "imputed", "id", "seal"),
    *("files", "file", "validation_files", "derived_from"),
}
# The keys whose text is the name of a class.
CLASS_KEYS = {"positive", "metric_class", "answers", "blank_like"}


def _serialize_column(column: pa.ChunkedArray) -> bytes:
    """Serialize the values alone, with floats rounded: two machines' last digits can differ."""
    if pa.types.is_floating(column.type):
        with np.errstate(over="ignore"):
            rounded = column.to_numpy().round(12).astype("<f4") + np.float32(0)
        return bytes(np.where(np.isnan(rounded), np.float32("nan"), rounded).tobytes())
    encoded = pc.dictionary_encode(column.combine_chunks())
    codes = encoded.indices.fill_null(-1).to_numpy().astype("<i4")
    return json.dumps(encoded.dictionary.to_pylist()).encode() + bytes(codes.tobytes())


def compute_key(data_files: Iterable[Path]) -> bytes:
    """Return the BLAKE2b of `data_files`, which their published SHA-256 does not reveal."""
    digests = set()
    for path in data_files:
        with path.open("rb") as file:
            digests.add(hashlib.file_digest(file, "blake2b").digest())
    return hashlib.blake2b(b"".join(sorted(digests))).digest()


@dataclass(frozen=True)
class Masks:
    """Masks under `key`. `public_texts` are never masked, and `rare_classes` always are."""

    key: bytes
    public_texts: frozenset[str] = frozenset()
    rare_classes: frozenset[str] = frozenset()

    def compute_digest(self, content: bytes) -> str:
        """An unkeyed hash of a short column of classes could be inverted by brute force."""
        return hmac.digest(self.key, b"digest" + content, "sha256")[:16].hex()

    def digest_columns(self, table: pa.Table) -> dict[str, str]:
        """Return a digest of each column, by name. The name `score_<rare class>` is masked."""
        return {
            self._mask_text(name) if name.partition("score_")[2] in self.rare_classes else name: (
                self.compute_digest(_serialize_column(column))
            )
            for name, column in zip(table.column_names, table.columns, strict=True)
        }

    def _compute_tag(self, plaintext: bytes) -> bytes:
        return hmac.digest(self.key, b"mask" + plaintext, "sha256")[:TAG_BYTES]

    def _apply_keystream(self, tag: bytes, content: bytes) -> bytes:
        keystream = hashlib.shake_256(self.key + tag).digest(len(content))
        return bytes(a ^ b for a, b in zip(content, keystream, strict=True))

    def _mask_text(self, text: str) -> str:
        if text in self.public_texts:
            return text
        tag = self._compute_tag(plaintext := text.encode(errors="surrogatepass"))
        ciphertext = self._apply_keystream(tag, plaintext)
        return PREFIX + base64.urlsafe_b64encode(tag + ciphertext).decode()

    def mask(self, value: Any, key: object = None) -> Any:
        """Mask the sensitive texts in `value`, a document that is stored under `key`."""
        if isinstance(value, dict):
            # A manifest has its files' names as keys.
            return {
                self._mask_text(name) if key == "files" else name: self.mask(item, name)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.mask(item, key) for item in value]
        if not isinstance(value, str):
            return value
        is_rare = key in CLASS_KEYS and value.casefold() in map(str.casefold, self.rare_classes)
        return self._mask_text(value) if is_rare or key in SENSITIVE_KEYS else value

    def unmask(self, value: Any) -> Any:
        """Invert `mask`. Text that only looks like a mask is returned unchanged."""
        if isinstance(value, dict):
            return {self.unmask(name): self.unmask(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.unmask(item) for item in value]
        if isinstance(value, str) and value.startswith(PREFIX):
            with suppress(binascii.Error):
                packed = base64.urlsafe_b64decode(value.removeprefix(PREFIX).encode())
                tag = packed[:TAG_BYTES]
                plaintext = self._apply_keystream(tag, packed[TAG_BYTES:])
                if self._compute_tag(plaintext) == tag:
                    return plaintext.decode(errors="surrogatepass")
        return value

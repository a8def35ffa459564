"""The keys of a manifest, which pins the hashes of data files."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    Field,
)

from splitaudit.config.section import Section, Text, allow_shorthand


class PinnedFile(Section):
    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
    derived_from: Text | None = None


class Transformation(Section):
    change: str
    count: int


class Manifest(Section):
    """File names are relative to the manifest's directory."""

    origin: str | None = None
    licence: str | None = None
    files: dict[str, Annotated[PinnedFile, allow_shorthand("sha256")]] = {}
    transformations: list[Transformation] = []

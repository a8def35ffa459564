"""The project that `check` writes: check first, lock, and only then write.

    with Workspace(directory) as workspace:
        name = workspace.add("models/model.pkl", content)
        if workspace.is_edited(arguments):
            workspace.keep(arguments, edited=True)
        else:
            workspace.write(config, tables, arguments)
        with workspace.build(rule, {}, False, print) as config:
            ...  # Read the results here, while the lock holds.

Nothing on disk changes before `keep` or `write`.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Self

from splitaudit.commands.ledger import Content, GeneratedFileManifest
from splitaudit.commands.project import add_workflow, update_manifest_text
from splitaudit.config.document import write_yaml
from splitaudit.config.files import make_absolute, read_manifest
from splitaudit.config.model import Config
from splitaudit.errors import ConfigError, SplitauditError
from splitaudit.hashes import hash_json
from splitaudit.io.config_file import DEFAULT_PATH, load_config
from splitaudit.neighbors.workers import count_usable_cores
from splitaudit.workflow.cache import Cache
from splitaudit.workflow.dag import JobKey, get_job_key
from splitaudit.workflow.direct import build_job
from splitaudit.workflow.lock import take_lock
from splitaudit.workflow.ownership import refuse_foreign_results
lazy from splitaudit.audit.run import Run

MANIFEST = "config/manifest.yaml"
STAMP = re.compile(r"\A# splitaudit check wrote this \(text (\w+), arguments (\w+)\).*\n")


class Workspace:
    """`arguments` is a short digest of the request, which the config's first line repeats."""

    def __init__(self, path: Path) -> None:
        self.path, self.config_path = path, path / DEFAULT_PATH
        self._added: dict[str, Content] = {}
        self._lock: BinaryIO | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def add(self, name: str, content: Content) -> str:
        """Schedule a file, and return its name: a numbered one if the user has a file `name`."""
        generated, path = GeneratedFileManifest(self.path), PurePosixPath(name)
        numbered = (str(path.with_stem(f"{path.stem}-{number}")) for number in count(2))
        name = next(n for n in chain([name], numbered) if generated.may_write(n, content))
        self._added[name] = content
        return name

    def name_of(self, path: Path) -> str:
        """Return the name of `path` in the config: its added copy, or else a relative path."""
        for name, content in self._added.items():
            if content == path:
                return name
        # Relative, so that the project can move with its data. `..` follows the resolved path.
        return os.path.relpath(path.parent.resolve() / path.name, self.path.resolve())

    def has_edited_config(self) -> bool:
        """Return whether there is a config whose text `check` did not write."""
        if not os.path.lexists(self.config_path):
            return False
        text = self.config_path.read_text(encoding="utf-8", errors="replace")
        return not (stamp := STAMP.match(text)) or stamp[1] != hash_json(text[stamp.end() :])[:12]

    def is_edited(self, arguments: str) -> bool:
        """Whether the user has edited the config for these arguments. Any other is refused."""
        if not self.has_edited_config():
            return False
        stamp = STAMP.match(self.config_path.read_text(encoding="utf-8", errors="replace"))
        if not stamp or stamp[2] != arguments:
            cause = "has been edited, and is not for these arguments" if stamp else "is your own"
            raise ConfigError(
                f"{self.config_path} {cause}, so it stays as it is. Run it with `splitaudit run` "
                "in its project directory, or choose another --out."
            )
        return True

    def _read_edited_manifest(self, tables: Sequence[str]) -> str:
        """Return the text of our manifest if the user has added to it, and otherwise ""."""
        path = self.path.resolve() / MANIFEST
        if not os.path.lexists(path):
            return ""
        # Any config here is ours by now, and the manifest came with it.
        if (
            not self.config_path.exists()
            and MANIFEST not in GeneratedFileManifest(self.path).hashes
        ):
            raise ConfigError(
                f"{self.path / MANIFEST} is your own, so nothing was written. Choose another --out."
            )
        pins, text = read_manifest(path).files, path.read_text(encoding="utf-8")
        if text == write_yaml({"files": {name: {"sha256": pins[name].sha256} for name in pins}}):
            return ""
        described = {make_absolute(path.parent / name) for name in pins}
        if described.isdisjoint(make_absolute(self.path.resolve() / name) for name in tables):
            raise ConfigError(
                f"{self.path / MANIFEST} holds your notes on other data, so nothing was written. "
                "Choose another --out."
            )
        return text

    def _check_and_lock(self, check: Callable[[], object]) -> None:
        """Check before locking, to leave no trace in a refused directory, and again after."""
        if not self._lock:
            check()
            self._lock = take_lock(self.path)
        check()

    def _refuse_foreign(self, arguments: str, edited: bool) -> None:
        if self.is_edited(arguments) != edited:
            raise ConfigError(f"{self.config_path} changed just now. Run this again.")
        GeneratedFileManifest(self.path).refuse_foreign(self._added)

    def keep(self, arguments: str, edited: bool) -> None:
        """Lock the directory and write the added files, beside the config that is there."""
        self._check_and_lock(lambda: self._refuse_foreign(arguments, edited))
        GeneratedFileManifest(self.path).write(self._added)

    def write(self, config: Mapping[str, Any], tables: Sequence[str], arguments: str) -> None:
        """Lock the directory, and write the added files, the pins of `tables` and the config."""

        def check() -> None:
            self._refuse_foreign(arguments, edited=False)
            self._read_edited_manifest(tables)
            refuse_foreign_results(self.path, config["datasets"], config["runs"])

        self._check_and_lock(check)
        generated, root = GeneratedFileManifest(self.path), self.path.resolve()
        generated.write(self._added)
        paths = [make_absolute(root / name) for name in tables]
        manifest, _ = update_manifest_text(
            root / MANIFEST, self._read_edited_manifest(tables), paths
        )
        text = write_yaml(dict(config))
        stamp = (
            f"# splitaudit check wrote this (text {hash_json(text)[:12]}, arguments {arguments}).\n"
        )
        generated.write({MANIFEST: manifest.encode(), str(DEFAULT_PATH): (stamp + text).encode()})
        add_workflow(self.path)

    @contextmanager
    def build(
        self,
        rule: str,
        computed_runs: Mapping[str, Run],
        refit: bool,
        report_progress: Callable[[str], None],
    ) -> Iterator[Config]:
        """Bring `rule` up to date for all runs. The project is the working directory meanwhile.

        The results of `computed_runs` are written as they are. With `refit` they replace the stored
        results of the models even if those look current.
        """
        assert self._lock, "`keep` or `write` comes first"
        try:
            with chdir(self.path):
                cache = Cache(load_config(), computed_runs)
                for run in computed_runs if refit else ():
                    get_job_key(cache.config, "model", run).receipt.unlink(missing_ok=True)
                build_job(cache, JobKey(rule), count_usable_cores(), report_progress)
                yield cache.config
        except SplitauditError as error:
            # The steps name their files from the project's directory, and the user is elsewhere.
            text = str(error).replace(" results/", f" {self.path / 'results'}/")
            error.args = (f"{text}\nThe config to edit is {self.config_path}.",)
            raise

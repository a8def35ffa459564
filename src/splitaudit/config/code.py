"""Find the files that a user's model depends on, without running it.

The cache hashes its code and the data files that it names. An archive holds only the code: a
settings file may contain credentials.
"""

import ast
import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from splitaudit.config.run import ModelConfig, RunConfig
from splitaudit.errors import ConfigError
from splitaudit.hashes import hash_file, hash_json

# Results and archives must not depend on, or reveal, where the files were kept.
MODEL_DIRECTORY = "model"
# A longer string literal is text, not a path.
MAX_PATH_LENGTH = 255
# Calls whose path argument is an output.
WRITING_CALL = re.compile(r"to_\w+|save\w*|write\w*|dump|touch|mkdir|FileHandler|basicConfig")


@lru_cache(maxsize=64)
def _parse_source(source: bytes) -> ast.Module:
    """A file with a syntax error has no dependencies; running it reports the error."""
    with suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module()


def _find_imported_files(path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(_parse_source(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            base = path.joinpath(*[".."] * level).resolve() if level else root
            for alias in node.names:
                parts = [part for part in [*module.split("."), *alias.name.split(".")] if part]
                for stem in (base.joinpath(*parts[: i + 1]) for i in range(len(parts))):
                    candidates = (stem.with_suffix(".py"), stem / "__init__.py")
                    yield from (f for f in candidates if f.is_file() and f.is_relative_to(root))


def _is_writing_call(node: ast.Call) -> bool:
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    if name != "open":
        return bool(WRITING_CALL.fullmatch(name))
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    return any(re.fullmatch(r"[wax][bt+]*", str(getattr(a, "value", ""))) for a in arguments)


def _find_path_patterns(node: ast.AST) -> Iterator[str]:
    """Yield each string under `node` that may name an input, with `*` for an f-string's fields."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
        return
    if isinstance(node, ast.Call) and _is_writing_call(node):
        # In `read_csv("a.csv").to_numpy()`, the receiver still reads.
        if isinstance(node.func, ast.Attribute) and node.func.attr.startswith("to_"):
            yield from _find_path_patterns(node.func.value)
    elif isinstance(node, ast.JoinedStr):
        yield "".join(str(v.value) if isinstance(v, ast.Constant) else "*" for v in node.values)
    elif isinstance(node, ast.Constant):
        yield from [node.value] if isinstance(node.value, str) else []
    else:
        for child in ast.iter_child_nodes(node):
            yield from _find_path_patterns(child)


def _find_data_files(sources: list[Path], parameters: list[str]) -> list[Path]:
    """Return the existing files that string literals in `sources`, or `parameters`, name."""
    trees = [_parse_source(path.read_bytes()) for path in sources]
    literals = {*parameters, *(text for tree in trees for text in _find_path_patterns(tree))}
    patterns = [
        text.removeprefix("*/")
        for text in literals
        if len(text) <= MAX_PATH_LENGTH and text.isprintable() and re.search(r"\w", text)
    ]
    # A wildcard needs a file extension, or any message with a field would match every file.
    patterns = [p for p in patterns if "*" not in p or re.search(r"\.\w+$", p)]
    directories = {Path.cwd(), *(path.parent for path in sources)}
    # A path may be joined from several literals, as in `HERE / "tables" / "codes.csv"`.
    for _ in range(2):
        directories |= {
            directory / pattern
            for directory in directories
            for pattern in patterns
            if (directory / pattern).is_dir()
        }
    matches = {
        directory / match
        for directory in directories
        for pattern in patterns
        for match in (glob.glob(pattern, root_dir=directory) if "*" in pattern else [pattern])  # noqa: PTH207
    }
    return list({path.resolve() for path in matches if path.is_file()} - set(sources))


def find_model_files(model: ModelConfig) -> dict[str, Path]:
    """Return the file of `model`, then the modules beside it that it imports, by portable name."""
    if not model.file:
        return {}
    main_file = Path(model.file).expanduser()
    if not main_file.is_file():
        raise ConfigError(
            f"The model's file {model.file} does not exist. Paths start from the working directory."
        )
    root = main_file.parent.resolve()
    paths = [root / main_file.name]
    for path in paths if model.python else []:
        paths += [p for p in dict.fromkeys(_find_imported_files(path, root)) if p not in paths]
    return {f"{MODEL_DIRECTORY}/{path.relative_to(root).as_posix()}": path for path in paths}


def find_source_files(run: RunConfig) -> dict[str, Path]:
    """Return the files of all the models of `run` and of its scorer, by portable name."""
    files: dict[str, Path] = {}
    for source in run.sources:
        for name, path in find_model_files(source).items():
            if files.setdefault(name, path) != path:
                raise ConfigError(f"{path} and {files[name]} have the same name. Rename one.")
    return files


def hash_source_files(run: RunConfig) -> dict[str, str]:
    """Return `hash_model_files` for all the models of `run` and its scorer."""
    hashes: dict[str, str] = {}
    for source in run.sources:
        for name, digest in hash_model_files(source).items():
            is_new = hashes.setdefault(name, digest) == digest
            hashes[name] = digest if is_new else hash_json([hashes[name], digest])
    return hashes


def hash_model_files(model: ModelConfig) -> dict[str, str]:
    """Return the SHA-256 of each code file of `model`, and one of the data files that it names."""
    files = find_model_files(model)
    hashes = {name: hash_file(path) for name, path in files.items()}
    parameters = [value for value in model.params.values() if isinstance(value, str)]
    if model.python and (data_files := _find_data_files(list(files.values()), parameters)):
        hashes["model data"] = hash_json(sorted([p.name, hash_file(p)] for p in data_files))
    return hashes

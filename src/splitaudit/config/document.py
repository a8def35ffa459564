"""Read hand-written YAML as text, then convert and validate it with a pydantic model."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import BaseModel, ValidationError

from splitaudit.errors import ConfigError, suggest_name

MAX_BYTES = 8 << 20
MAX_VALUE_COUNT = 2_000_000


class TextLoader(yaml.SafeLoader):
    """Leaves `no`, `010` and `1.10` as they were typed, and refuses a repeated key."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [
            ("tag:yaml.org,2002:null", re.compile(r"^(?:~|null|)$")),
            ("tag:yaml.org,2002:merge", re.compile(r"^<<$")),
        ]
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"`{key.value}` is given twice; remove one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


def _parse_yaml(data: bytes) -> Any:
    """libyaml is several times as fast, but refuses some YAML that people write: `{a:, b:}`."""
    with suppress(yaml.YAMLError):
        if yaml.__with_libyaml__:
            loader, parser = TextLoader(""), yaml.CSafeLoader(data)
            for method in ("check_event", "peek_event", "get_event"):
                setattr(loader, method, getattr(parser, method))
            return loader.get_single_data()
    return yaml.load(data, TextLoader)


def _has_too_many_values(document: Any) -> bool:
    """Whether `document` exceeds MAX_VALUE_COUNT. Aliases can expand exponentially, or cycle."""
    stack, count = [document], 0
    while stack and count <= MAX_VALUE_COUNT:
        item = stack.pop()
        if isinstance(item, dict | list):
            stack += item.values() if isinstance(item, dict) else item
            count += len(item)
    return count > MAX_VALUE_COUNT


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a YAML file.")
        document = _parse_yaml(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"{path}, line {line}: {error.problem}. Use plain spaces, not tabs or no-break "
            "spaces, and put text that holds `:`, `#`, `%` or a backslash in single quotes."
        ) from None
    except yaml.YAMLError, RecursionError:
        raise ConfigError(f"{path} is not YAML text. Save it as plain text in UTF-8.") from None
    if not isinstance(document, dict) or _has_too_many_values(document):
        raise ConfigError(
            f"{path} must hold `key: value` lines, and at most {MAX_VALUE_COUNT:,} values."
        )
    return document


def parse_option(text: str) -> Any:
    """Return a command-line value in braces or brackets as YAML, and any other as it is."""
    with suppress(yaml.YAMLError):
        value = _parse_yaml(text.encode()) if text.startswith(("{", "[")) else text
        # `{name}` and `[name]` could be the names of columns.
        if ": " in text or (isinstance(value, list) and len(value) > 1):
            return value
    return text


class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Writes no YAML aliases, so that editing one run cannot change another."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def write_yaml(document: Any) -> str:
    return yaml.dump(
        document,
        Dumper=Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=96,
    )


def _format_error(error: Any) -> str:
    if error["type"] == "missing":
        return "This key is required. Add it."
    if error["type"] == "literal_error":
        choices = re.findall(r"'(.*?)'", error["ctx"]["expected"])
        return (
            f"`{error['input']}` is not a value here. {suggest_name(str(error['input']), choices)}"
        )
    text = str(error["msg"]).removeprefix("Value error, ").split(" or instance of")[0]
    if error["type"] != "value_error" and isinstance(error["input"], str):
        text += f", not `{error['input'][:40]}`"
    return text if text.endswith((".", "?")) else f"{text}."


def _format_location(keys: tuple[int | str, ...]) -> str:
    # A single model is validated as a list of one.
    path = ".".join(map(str, keys)).removesuffix(".[key]").replace(".model.0", ".model")
    return path or "top level"


def validate_section[M: BaseModel](model: type[M], document: Any, where: object) -> M:
    try:
        return model.model_validate(document)
    except ValidationError as failure:
        lines = [
            f"{where}: {_format_location(error['loc'])}: {_format_error(error)}"
            for error in failure.errors()[:8]
        ]
        raise ConfigError("\n".join(lines)) from None

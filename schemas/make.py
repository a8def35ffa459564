"""Generate the schemas in this directory from the package: `make schemas`."""

import json
from pathlib import Path

from splitaudit.config.manifest import Manifest
from splitaudit.config.model import Config
from splitaudit.io.artefacts import ALLOWED, COLUMNS, get_artefact_columns
from splitaudit.model_selection.splitters import SPLITTERS


def generate_schemas() -> dict[str, str]:
    config = Config.model_json_schema()
    for section in ("RunConfig", "Seal"):
        config["$defs"][section]["properties"]["split"] = {"enum": [*SPLITTERS, None]}
    artefacts = {
        artefact: {
            name: {"type": kind, "nullable": nullable}
            | ({"enum": ALLOWED[name]} if name in ALLOWED else {})
            for name, (kind, nullable) in get_artefact_columns(artefact).items()
        }
        or "columns named after the user's, each of numbers or of text"
        for artefact in COLUMNS
    }
    documents = {
        "config.schema": config,
        "manifest.schema": Manifest.model_json_schema(),
        "artefacts": artefacts,
    }
    return {
        f"{name}.json": json.dumps(document, indent=1) + "\n"
        for name, document in documents.items()
    }


if __name__ == "__main__":
    for name, text in generate_schemas().items():
        Path(__file__).with_name(name).write_text(text)

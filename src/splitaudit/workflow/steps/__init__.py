"""One module for each rule: read artefacts, call the method, write artefacts."""

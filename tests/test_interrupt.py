"""Ctrl-C while the command is still loading."""

import sys

import pytest

SCRIPT = """
import runpy, signal, sys

class Interrupting:
    def find_spec(self, name, *_):
        if name == "{library}":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise {raised}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupting())
sys.argv[1:] = ["status"]
runpy.run_module("splitaudit", run_name="__main__")
"""


@pytest.mark.parametrize(("library", "raised"), [("typer", "error"), ("jinja2", "ImportError")])
def test_it_ends_the_command_without_a_traceback(project, library, raised):
    script = SCRIPT.format(library=library, raised=raised)
    assert project.run_command([sys.executable, "-c", script], fails=True) == ""

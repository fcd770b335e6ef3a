import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from jaxcog.cli import app

ROOT = Path(__file__).parents[2]


def documented_commands():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            for line in re.findall(r"\bjaxcog (.*?)(?= && | > | # |$)", block, re.MULTILINE):
                yield pytest.param(line, id=f"{page.stem}: {line.strip()}")


@pytest.mark.parametrize("line", list(documented_commands()))
def test_a_documented_command_has_its_required_options_and_no_unknown_one(line):
    command, words = get_command(app), shlex.split(re.sub(r"\$\(\(.*?\)\)", "1", line))
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context(command.name, words).args == []

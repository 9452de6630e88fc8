"""The shell, TOML and JSON examples of the integrator's pages. Those that need no hardware also run in other tests."""

import re
import shlex
from pathlib import Path

import msgspec
import pytest
from fleet import write_mission
from typer.main import get_command

from manyseek.cli import app
from manyseek.mission.document import parse_document
from manyseek.mission.file import check_document, load_mission
from manyseek.robot.address import Address
from manyseek.robot.frames import Frame

DOCS = Path(__file__).parents[2] / "docs"
TEXT = "\n".join((DOCS / page).read_text(encoding="utf-8") for page in ("mission-file.md", "runs.md", "robots.md"))
COMMANDS = get_command(app).commands


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXT, re.DOTALL | re.MULTILINE)


def options_of(*commands):
    return {"--help"} | {option for command in commands for parameter in command.params for option in parameter.opts}


def test_no_example_is_of_a_kind_that_goes_unchecked():
    assert set(re.findall(r"^```(\w*)\n", TEXT, re.MULTILINE)[::2]) == {"sh", "toml", "json", "python"}


@pytest.mark.parametrize("line", "".join(blocks("sh")).replace("\\\n", "").splitlines())
def test_a_shell_example_is_a_whole_command(line):
    program, name, *arguments = shlex.split(line)
    given = COMMANDS[name].make_context(name, arguments).params
    assert program == "manyseek"
    for address in filter(None, [given.get("listen"), *(given.get("peer") or ())]):
        assert Address.parse(address).is_loopback or given["keys"]


def test_every_option_that_is_named_exists():
    for name, rest in re.findall(r"`manyseek (\w+)([^`]*)`", TEXT):
        assert set(re.findall(r"--[a-z-]+", rest)) <= options_of(COMMANDS[name]), name
    assert set(re.findall(r"`(--[a-z-]+)", TEXT)) <= options_of(*COMMANDS.values())


@pytest.mark.parametrize("example", blocks("toml"), ids=lambda example: example.split()[0])
def test_a_toml_example_is_a_mission_or_fits_into_one(example, tmp_path):
    if example.startswith("version"):
        assert check_document(parse_document(example, tmp_path), tmp_path).team
    else:
        mission = load_mission(write_mission(tmp_path, more=example))
        for name, table in parse_document(example, tmp_path).items():
            assert table.items() <= getattr(mission, name).model_dump().items()


def test_the_detector_s_lines_are_frames():
    frames = [msgspec.json.decode(line, type=Frame) for line in "".join(blocks("json")).splitlines()]
    assert [len(frame.detections) for frame in frames] == [0, 1]

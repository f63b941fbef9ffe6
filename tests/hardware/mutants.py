"""`make firmware-mutants`: breaks the firmware's core one token at a time, and expects its tests to fail each time."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.hardware.toolchain import CORE_SOURCES, FIRMWARE
from tests.mutation import has_unexplained, passes_in_child

TESTS = [f"tests/hardware/test_firmware_{name}.py" for name in ("core", "fuzz")]
MUTATED = ["controller.cpp", "controller.h", "command.cpp", "settings.cpp"]
SWAPS = {"==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">", "&&": "||", "||": "&&", "+": "-", "-": "+"}


def mutations(line):
    code = line.partition("//")[0].rstrip()
    if code.startswith("#"):
        return
    for match in re.finditer(r"(?<= )(==|!=|<=?|>=?|&&|\|\||[+-])(?= |$)|\b(true|false|\d+)\b|!(?=[a-z(])", code):
        token = match[0]
        other = SWAPS.get(token) or {"true": "false", "false": "true", "!": ""}.get(token)
        yield code[: match.start()] + (str(int(token) + 1) if other is None else other) + code[match.end() :]
    if re.fullmatch(
        r"  +(?!return|const|bool|char|u?int|static|void|Reply |Command |Axis |Verb |State |Fault |Settings ).*;", code
    ):
        yield f"{{ /* {code.strip()} */ }}"


def passes(library):
    def run_tests():
        os.environ["FIRMWARE_MUTANT"] = str(library)
        return pytest.main(["-xq", "--noconftest", "-pno:cacheprovider", "--tb=no", "-k", "not elf", *TESTS])

    return passes_in_child(run_tests)


def builds(folder, changed):
    stale = [changed] if changed.endswith(".cpp") else CORE_SOURCES
    compiled = subprocess.run(["g++", "-fPIC", "-I.", "-c", *stale], cwd=folder, capture_output=True)
    link = ["g++", "-shared", "-o", "core.so", *folder.glob("*.o")]
    return compiled.returncode == 0 and subprocess.run(link, cwd=folder).returncode == 0


def main():
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import trainer_host.sim.arduino  # noqa: F401  (Imported once here, rather than in every child.)

    tried, survivors = 0, []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(FIRMWARE, Path(scratch, "firmware"), ignore=shutil.ignore_patterns("build")))
        for name in sys.argv[1:] or MUTATED:
            lines = (FIRMWARE / name).read_text().splitlines()
            assert builds(folder, "everything") and passes(folder / "core.so"), "the unchanged core fails its tests"
            for index, line in enumerate(lines):
                for mutant in mutations(line):
                    (folder / name).write_text("\n".join([*lines[:index], mutant, *lines[index + 1 :]]))
                    if builds(folder, name):
                        tried += 1
                        if passes(folder / "core.so"):
                            survivors.append(f"{name}: {mutant.strip()}")
            shutil.copy(FIRMWARE / name, folder / name)
    return has_unexplained(tried, survivors, Path(__file__).parent / "harmless_mutants.txt")


if __name__ == "__main__":
    sys.exit(main())

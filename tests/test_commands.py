"""The two command lines, as people run them."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

import pi_app.cli
import trainer_host.cli
from pi_app.config import ChairConfig, load_config
from pi_app.link.pairing import installed_pairing
from trainer_host.config import load_config as load_trainer_config
from trainer_host.sim.world import WORLDS, load_world

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in this process and in an empty folder. Gives its status, output and errors."""

    def run(line):
        program, *arguments = line.split()
        monkeypatch.setattr(sys, "argv", [program, *arguments])
        with pytest.raises(SystemExit) as stopped:
            (pi_app.cli if program == "chair" else trainer_host.cli).main()
        return stopped.value.code or 0, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def test_the_demo_learns_over_real_sockets_and_leaves_an_actor_and_pictures(tmp_path, run):
    options = f"--world hall --sensing geometry --steps 1100 --speed 1000 --port 0 --run {tmp_path}/demo"
    demo = subprocess.run(
        [sys.executable, "-m", "trainer_host", "demo", *options.split()],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert (demo.returncode, "Traceback" in demo.stderr) == (0, False), demo.stderr
    episodes = [json.loads(line) for line in run("chair-trainer report demo --json")[1].splitlines()]
    assert max(episode["return"] for episode in episodes) == 50  # The advice alone never finds that corner.
    assert (tmp_path / "demo" / "actor.onnx").stat().st_size > 1000
    assert all(cv2.imread(str(tmp_path / "demo" / name)).std() > 10 for name in ("curve.png", "routes.png"))


def test_sim_and_report_print_the_same_json(run):
    status, printed, _ = run("chair-trainer sim --world flat --sensing geometry --steps 90 --demos 1 --run r --json")
    (episode,) = map(json.loads, printed.splitlines())
    assert (status, list(episode)) == (0, ["episode", "steps", "return", "zones", "contacts", "chair_seconds"])
    assert episode["chair_seconds"] == pytest.approx(episode["steps"] / 3, abs=0.34)
    assert run("chair-trainer report r --json")[1] == printed
    assert "was started with another `world`" in run("chair-trainer sim --world doors --sensing geometry --run r")[2]
    Path("local.toml").write_text('link = { address = "127.0.0.1", port = 0 }')
    assert "simulated chair's run" in run("chair-trainer serve r --port 0 --config local.toml")[2]


def test_pairing_takes_two_commands(run, tmp_path):
    (tmp_path / "chair.toml").write_text('data_dir = "data"')
    assert run("chair-trainer pair lab --host 127.0.0.1")[0] == 0
    assert (tmp_path / "lab.pairing.toml").stat().st_mode & 0o077 == 0
    assert run("chair pair lab.pairing.toml --config chair.toml")[0] == 0
    assert (installed_pairing(tmp_path / "data").chair, installed_pairing(tmp_path / "data").hosts) == (
        "lab",
        ("127.0.0.1",),
    )


@pytest.mark.parametrize(
    ("line", "file", "words"),
    [
        ("chair-trainer sim --steps 0", "", ["--steps"]),
        ("chair-trainer sim --world nowhere.toml", "", ["nowhere.toml", "office-a"]),
        ("chair-trainer sim --preset slow", "", ["slow", "fast, thesis"]),
        ("chair-trainer sim --learner dqn", "", ["dqn", "bdpi"]),
        ("chair-trainer sim --world f.toml", "size = [", ["f.toml", "TOML"]),
        (
            "chair-trainer sim --world f.toml",
            (WORLDS / "flat.toml").read_text().replace("tile", "lava"),
            ["f.toml", "floor", "carpet"],
        ),
        ("chair-trainer sim --world f.toml", (WORLDS / "flat.toml").read_text().replace("1.8, 2.2", "5, 6"), ["start"]),
        ("chair-trainer serve --config f.toml", "[link]\nprot = 1", ["f.toml", "link.prot", "`port`"]),
        (
            "chair-trainer serve --config f.toml",
            "[settings]\ndiscount = nan",
            ["f.toml", "settings.discount", "finite"],
        ),
        ("chair-trainer serve --config f.toml", "[task]\nepisode_steps = 'long'", ["f.toml", "episode_steps", "int"]),
        ("chair-trainer pair ../x", "", ["../x", "letters"]),
        ("chair-trainer report nowhere", "", ["nowhere", "no run"]),
        ("chair run --config f.toml", "[safety]\nmax_stick = 1.0", ["f.toml", "safety.max_stick", "0.8"]),
        ("chair run --config f.toml", "[safety]\nrule = 'off'", ["f.toml", "safety.rule", "corridor"]),
        ("chair run --config missing.toml", "", ["missing.toml"]),
        ("chair pair f.toml", "a = 1", ["f.toml", "chair-trainer pair"]),
        ("chair fly", "", ["fly", "--help"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_bad_option_file_or_setting_is_named_in_one_line(run, tmp_path, line, file, words):
    (tmp_path / "f.toml").write_text(file)
    status, printed, error = run(line)
    assert (status > 0, printed, error.count("\n")) == (True, "", 1)
    assert all(word in error for word in words), error


def test_files_as_people_save_them_read_the_same(tmp_path):
    def saved(text):
        path = tmp_path / "Réglages de Zoë" / "mon fichier.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"\xef\xbb\xbf" + text.replace(".0,", ",").replace("\n", "\r\n").encode())
        return path

    assert load_world(saved((WORLDS / "doors.toml").read_text())) == load_world("doors")
    config = load_config(saved('data_dir = "données"\n[safety]\nmax_stick = 0.8\n'))
    assert (config.safety, config.data) == (ChairConfig().safety, tmp_path / "Réglages de Zoë" / "données")
    assert load_trainer_config(saved("seed = 3.0\n[link]\nport = 5000.0\n")).link.port == 5000


def test_the_chair_and_the_server_load_nothing_heavy():
    script = (
        "import sys, importlib, pi_app.cli\n"
        "import pi_app.real_time, pi_app.setup.device_checks\n"
        "for name in pi_app.cli.SUBCOMMANDS: importlib.import_module(f'pi_app.commands.{name}')\n"
        "assert not {'jax', 'torch', 'onnx', 'matplotlib', 'trainer_host'} & set(sys.modules)\n"
        "import trainer_host.dashboard.app, trainer_host.server.running\n"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_help_for_the_trainers_commands_loads_no_more_than_click():
    script = (
        "import sys, importlib, trainer_host.cli\n"
        "for name in trainer_host.cli.SUBCOMMANDS:\n"
        "    importlib.import_module(f'trainer_host.commands.{name}')\n"
        "assert not {'numpy', 'aiohttp', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)

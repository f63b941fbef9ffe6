"""The trainer's settings: one TOML file."""

from pathlib import Path
from typing import Annotated

import click
import msgspec
import platformdirs
from msgspec import Meta

from pi_app.files import load_toml
from pi_app.link.messages import DEFAULT_PORT
from pi_app.records import Record
from trainer_host.presets import Request, make_plan


class LinkConfig(Record):
    address: str = "0.0.0.0"  # Every interface: only paired chairs get past CURVE.
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    keys: str = ""  # a folder; by default the user's own configuration folder

    @property
    def keys_dir(self) -> Path:
        return Path(self.keys).expanduser() if self.keys else platformdirs.user_config_path("wheelchair-rl")


class TrainerConfig(Request):
    link: LinkConfig = LinkConfig()

    @property
    def request(self) -> Request:
        return Request(self.preset, self.learner, self.seed, self.task, self.settings)


def load_config(path: Path | None) -> TrainerConfig:
    if path is None:
        return TrainerConfig()
    config = load_toml(path, TrainerConfig)
    make_plan(config.request, str(path))
    keys = str(path.absolute().parent / config.link.keys_dir)  # A relative path starts at the config file.
    return msgspec.structs.replace(config, link=msgspec.structs.replace(config.link, keys=keys))


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=lambda _context, _option, path: load_config(path),
    help="The trainer's settings, as TOML.",
)

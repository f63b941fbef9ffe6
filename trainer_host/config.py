"""The trainer's settings: one TOML file."""

from pathlib import Path
from typing import Annotated, Self

import platformdirs
from msgspec import Meta
from msgspec.structs import replace

from pi_app.files import load_toml
from pi_app.link.messages import DEFAULT_PORT
from pi_app.link.pairing import Host
from pi_app.records import DEFAULT_ROUTE, Name, Record
from trainer_host.presets import Request, make_plan


class LinkConfig(Record):
    address: str = "0.0.0.0"  # Every interface: only paired chairs get past CURVE.
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    keys: str = ""  # a folder; by default the user's own configuration folder

    @property
    def keys_dir(self) -> Path:
        return Path(self.keys).expanduser() if self.keys else platformdirs.user_config_path("wheelchair-rl")


class DashboardConfig(Record):
    address: str = "127.0.0.1"  # Any but the loopback is served over TLS. "0.0.0.0" is every interface.
    port: Annotated[int, Meta(ge=0, le=65535)] = 8577
    name: Host | None = None  # the host name in its links; by default its address
    certificate: str = ""  # the user's own, as PEM files; by default one is made on first use
    private_key: str = ""

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("`certificate` and `private_key` go together. Give both, or neither")

    def at(self, address: str | None, port: int | None) -> Self:
        return replace(self, address=address or self.address, port=self.port if port is None else port)


class TrainerConfig(Request):
    link: LinkConfig = LinkConfig()
    dashboard: DashboardConfig = DashboardConfig()
    routes: dict[Name, Request] = {}  # more routes for the same folder, each with a preset, learner and task of its own

    def __post_init__(self) -> None:
        for name in self.routes:
            if name == DEFAULT_ROUTE or not name.isprintable() or name != " ".join(name.split()):
                raise ValueError(
                    f"`routes` cannot have the name {name!r}. Use plain words, other than {DEFAULT_ROUTE!r}"
                )


def load_config(path: Path | None) -> TrainerConfig:
    if path is None:
        return TrainerConfig()
    config = load_toml(path, TrainerConfig)
    make_plan(replace(config.request, start_from=None), str(path))  # The learner for that may come as an option.
    for name, request in config.routes.items():
        make_plan(request, f"{path}, route {name!r}", name)

    def anchored(name: str | Path) -> str:  # A relative path starts at the config file.
        return str(path.absolute().parent / Path(name).expanduser()) if name else ""

    own = config.dashboard
    return replace(
        config,
        start_from=config.start_from and anchored(config.start_from),
        routes={n: replace(r, start_from=r.start_from and anchored(r.start_from)) for n, r in config.routes.items()},
        link=replace(config.link, keys=anchored(config.link.keys_dir)),
        dashboard=replace(own, certificate=anchored(own.certificate), private_key=anchored(own.private_key)),
    )

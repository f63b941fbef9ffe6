"""What both command lines share: subcommands that load on demand, and errors in one line."""

import importlib
import sys
from typing import NoReturn

import click

from pi_app.errors import UserError


class LazyGroup(click.Group):
    """Subcommand NAME is `command` in the module `package.NAME`, imported only when it is run."""

    def __init__(self, name: str, about: str, package: str, summaries: dict[str, str]) -> None:
        super().__init__(name, help=about, context_settings={"help_option_names": ["-h", "--help"]})
        self._package = package
        self._summaries = summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries:
            return None
        command: click.Command = importlib.import_module(f"{self._package}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries.items()))


def run(group: click.Group) -> None:
    def fail(message: str, status: int = 1) -> NoReturn:
        click.echo(f"{group.name}: {' '.join(message.split())}", err=True)
        sys.exit(status)

    try:
        sys.exit(
            click.version_option(package_name="wheelchair-rl")(group).main(None, group.name, standalone_mode=False)
        )
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        fail(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else group.name} --help`.", 2)
    except click.ClickException as error:
        fail(error.format_message())
    except UserError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except click.Abort:
        sys.exit(130)

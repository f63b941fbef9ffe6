"""`chair run`: the chair's service."""

import logging

import click

from pi_app.config import ChairConfig, config_option


@click.command("run")
@config_option
def command(config: ChairConfig) -> None:
    """Run the chair. It starts idle, and moves only when a person says so."""
    from pi_app.real_time import run_chair

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    run_chair(config)

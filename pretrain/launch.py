"""Processes under `accelerate launch`: checked to be what the user asked for, and ended together."""

import logging
import os
from collections.abc import Callable

import typer

from tsfoundry.hub.errors import InputError, one_line_errors
from tsfoundry.hub.progress import log

_CPU_RANKS = "For several CPU ranks, set ACCELERATE_USE_CPU=true and launch with --multi_gpu instead of --cpu."


def check_processes(num_processes: int) -> None:
    """Refuse the two launches that Accelerate lets pass with fewer ranks than were asked for."""
    if (started := int(os.environ.get("WORLD_SIZE", 1))) != num_processes:
        raise InputError(f"{started} processes were started, but they would not synchronise. {_CPU_RANKS}")
    # The single-process launcher sets an address only when it was asked for several.
    if {"ACCELERATE_MIXED_PRECISION", "MASTER_ADDR"} <= os.environ.keys() and "WORLD_SIZE" not in os.environ:
        raise InputError(f"Several processes were asked for, but one was started. {_CPU_RANKS}")


def run_script(command: Callable[..., None]) -> None:
    """Run a command on every rank, with notes from the first alone."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(command)
    with one_line_errors():
        if os.environ.get("RANK", "0") != "0":
            log.setLevel(logging.ERROR)
        app()


def leave_together() -> None:
    """End a script's ranks. One that left while another was still reading from it would abort that one."""
    from accelerate import PartialState

    PartialState().wait_for_everyone()
    PartialState().destroy_process_group()

"""Processes under `accelerate launch`: checked to be what the user asked for, and ended together."""

import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import typer

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.program import program
from tsfoundry.hub.progress import log

if TYPE_CHECKING:
    from accelerate import PartialState

_CPU_RANKS = "For several CPU ranks, set ACCELERATE_USE_CPU=true and launch with --multi_gpu instead of --cpu."


def processes() -> "PartialState":
    """This launch's ranks. It refuses the two launches that Accelerate lets pass with fewer than were asked for."""
    from accelerate import PartialState
    from accelerate.utils import parse_flag_from_env

    state = PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU"))
    if (started := int(os.environ.get("WORLD_SIZE", 1))) != state.num_processes:
        raise InputError(f"{started} processes were started, but they would not synchronise. {_CPU_RANKS}")
    # The single-process launcher sets an address only when it was asked for several.
    if {"ACCELERATE_MIXED_PRECISION", "MASTER_ADDR"} <= os.environ.keys() and "WORLD_SIZE" not in os.environ:
        raise InputError(f"Several processes were asked for, but one was started. {_CPU_RANKS}")
    return state


def require_one_process(what: str) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(f"{what} takes one process. For several, build a corpus and launch pretrain/train.py.")


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {key: value for key, value in options.items() if value is not None}


def run_script(command: Callable[..., None]) -> None:
    """Run a command on every rank, with notes from the first alone."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(command)
    with program():
        if os.environ.get("RANK", "0") != "0":
            log.setLevel(logging.ERROR)
        app()


def leave_together() -> None:
    """End a script's ranks. One that left while another was still reading from it would abort that one."""
    state = processes()
    state.wait_for_everyone()
    state.destroy_process_group()

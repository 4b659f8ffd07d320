"""The `gsdist` command. Each command imports what it needs when called, to keep `--help` quick."""

import gc
import logging
import sys
from typing import Annotated

import typer

from gsdist import __version__
from gsdist.cli import data, experiment, report, scaling
from gsdist.errors import UserError

app = typer.Typer(
    help="Genomic-selection experiments on a laptop or a batch cluster.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gsdist {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(experiment.demo)
app.command()(data.simulate)
app.command("import")(data.import_)
app.command()(data.ebv)
app.command()(experiment.run)
app.command()(experiment.status)
app.command()(experiment.export)
app.command()(experiment.predict)
app.command()(report.report)
app.command()(scaling.scaling)


def main() -> None:
    log = logging.getLogger("gsdist")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)
    # Collecting among the libraries' long-lived objects costs a second, on import and at exit.
    gc.set_threshold(50_000)
    try:
        app()
    except (UserError, OSError) as error:
        print(f"gsdist: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()

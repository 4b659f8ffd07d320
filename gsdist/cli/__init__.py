"""The `gsdist` command. Each command imports what it needs when called, to keep `--help` quick."""

import gc
import sys

import typer

from gsdist.cli import data, experiment, report, scaling
from gsdist.errors import UserError

app = typer.Typer(
    help="Genomic-selection experiments on a laptop or a batch cluster.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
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
    # Collecting among the libraries' long-lived objects costs a second, on import and at exit.
    gc.set_threshold(50_000)
    try:
        app()
    except (UserError, OSError) as error:
        print(f"gsdist: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()

"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from neurocomp.cli import messages, values
from neurocomp.cli.outputs import check_outputs

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Data = Annotated[Path, Argument(metavar="DATA", help="A CSV, TSV or whitespace-separated table.")]
Map = Annotated[Path, Argument(metavar="MAP", help="A model file written by fit.")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="One character, tab or space. Detected by default.")
]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, . or , (detected by default).")
]
HeaderRow = Annotated[
    int | None,
    Option(min=0, metavar="N", help="The row of column names; 0 for none. Detected by default."),
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from neurocomp import __version__

        messages.say(f"neurocomp {__version__}")
        raise typer.Exit


@app.callback()
def neurocomp(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train self-organizing maps on tables, and place rows on them."""


@app.command()
def fit(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MAP", help="The file to write.")],
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the U-matrix, as .png, .svg or .pdf.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Train on these. By default, numeric columns but identifiers."),
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these out.")] = None,
    label: Annotated[
        str | None, Option(metavar="COL", help="The column of classes, which is no feature.")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="The column of row weights.")] = None,
    drop_incomplete: Annotated[
        bool, Option("--drop-incomplete", help="Leave out the rows that have gaps.")
    ] = False,
    network: Annotated[
        str, Option(metavar="NAME", help="`neurocomp plugins` lists the names.")
    ] = "som",
    shape: Annotated[
        Any,
        Option(
            parser=values.shape,
            metavar="ROWSxCOLS",
            help="Or one number for a line or ring. Sized from the data by default.",
        ),
    ] = None,
    topology: Annotated[
        str | None, Option(metavar="NAME", help="hexagonal, rectangular, ring, torus, ...")
    ] = None,
    neighbourhood: Annotated[
        str | None, Option(metavar="NAME", help="gaussian, bubble, triangle, ...")
    ] = None,
    algorithm: Annotated[str | None, Option(metavar="NAME", help="batch or online.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Passes over the rows.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Rows to present (online).")] = None,
    radius: Annotated[
        Any, Option(parser=values.span, metavar="START,END", help="Or one constant.")
    ] = None,
    learning_rate: Annotated[
        Any, Option(parser=values.span, metavar="START,END", help="Or one constant (online).")
    ] = None,
    schedule: Annotated[
        Any,
        Option(
            parser=values.schedule,
            metavar="NAME",
            help="exponential, linear, ...; a pair sets the radius's and the rate's apart.",
        ),
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="euclidean, cosine, manhattan, minkowski, ...")
    ] = None,
    p: Annotated[
        float | None, Option("--p", metavar="POWER", help="The Minkowski metric's power.")
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="NAME", help="std (the default), range or none.")
    ] = None,
    init: Annotated[str | None, Option(metavar="NAME", help="pca, sample or random.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes the run repeatable.")] = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Threads. All cores by default.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other parameter of the network."),
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
) -> None:
    """Train a network on a table, and save it."""
    options = {
        "shape": shape,
        "topology": topology,
        "neighbourhood": neighbourhood,
        "algorithm": algorithm,
        "n_epochs": epochs,
        "n_steps": steps,
        "radius": radius,
        "learning_rate": learning_rate,
        "schedule": schedule,
        "metric": metric,
        "p": p,
        "scale": scale,
        "init": init,
        "random_state": seed,
        "n_jobs": jobs,
    }
    given = {name: value for name, value in options.items() if value is not None}
    given.update(map(values.setting, settings or []))
    check_outputs([output, picture], inputs=[data])

    from neurocomp.cli import training
    from neurocomp.io.tables import read_table

    model = training.make_network(network, given)
    if picture:
        training.check_picture(picture, model)
    table = read_table(
        data,
        columns=values.names(columns),
        ignore=values.names(ignore) or [],
        label=label,
        weight=weight,
        separator=separator,
        decimal=decimal,
        header_row=header_row,
    )
    training.train(model, table, drop_incomplete, output, picture)


@app.command()
def predict(
    model_file: Map,
    data: Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="The CSV to write; else standard output."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The table's names for the map's features, in the map's order."),
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
) -> None:
    """Place each row of a table on a saved map."""
    output = None if output == Path("-") else output
    check_outputs([output], inputs=[model_file, data])

    from neurocomp import load
    from neurocomp.cli import placing
    from neurocomp.io.tables import read_table

    model = load(model_file)
    features = values.names(columns) or list(getattr(model, "feature_names_in_", [])) or None
    table = read_table(
        data, columns=features, separator=separator, decimal=decimal, header_row=header_row
    )
    placing.write(placing.place(model, table), output)


@app.command()
def info(model_file: Map) -> None:
    """Describe a saved map."""
    from neurocomp import load
    from neurocomp.cli.describing import describe_model

    messages.say(*describe_model(load(model_file)))


@app.command()
def plugins() -> None:
    """List the topologies, neighbourhoods, schedules and networks."""
    from neurocomp.cli.describing import describe_plugins

    messages.say(*describe_plugins())

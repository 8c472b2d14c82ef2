"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from neurocomp.cli import applications, messages, values
from neurocomp.cli.options import (
    Data,
    Decimal,
    Encoding,
    Features,
    HeaderRow,
    Label,
    Map,
    Output,
    Seed,
    Separator,
    Shape,
    Worksheet,
)
from neurocomp.cli.outputs import check_model_name, check_outputs, writing

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _layout(*options: str | int | None) -> dict[str, Any]:
    return dict(
        zip(("separator", "decimal", "header_row", "encoding", "sheet"), options, strict=True)
    )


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
    """Train self-organizing networks on tables, and place rows on them."""


@app.command()
def fit(
    data: Data,
    output: Output,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a report, as one HTML page.")
    ] = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the U-matrix, as .png, .svg or .pdf.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Train on these. By default, numeric columns but identifiers."),
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these out.")] = None,
    label: Label = None,
    weight: Annotated[str | None, Option(metavar="COL", help="The column of row weights.")] = None,
    drop_incomplete: Annotated[
        bool, Option("--drop-incomplete", help="Leave out the rows that have gaps.")
    ] = False,
    network: Annotated[
        str, Option(metavar="NAME", help="`neurocomp plugins` lists the names.")
    ] = "som",
    size: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Units, prototypes or components, if there is no --shape."),
    ] = None,
    shape: Shape = None,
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
    seed: Seed = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Threads. All cores by default.")] = None,
    checkpoint: Annotated[
        Path | None,
        Option(metavar="FILE", help="Written after each epoch. If it exists, training goes on."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster, from Parquet.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other parameter of the network."),
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    encoding: Encoding = None,
    sheet: Worksheet = None,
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
    check_outputs([output, picture, report, checkpoint], inputs=[data])
    check_model_name(output)

    from neurocomp.cli import showing, training

    model = training.make_network(network, given, size)
    showing.check_views(model, picture, report)
    roles = {"columns": values.names(columns), "ignore": values.names(ignore) or []}
    layout = _layout(separator, decimal, header_row, encoding, sheet)
    training.train(
        model,
        data,
        {**roles, "label": label, "weight": weight, **layout},
        drop_incomplete,
        output=output,
        picture=picture,
        report=report,
        checkpoint=checkpoint,
        scheduler=scheduler,
    )


@app.command()
def predict(
    model_file: Map,
    data: Data,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="The CSV to write; else standard output."),
    ] = None,
    columns: Features = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    encoding: Encoding = None,
    sheet: Worksheet = None,
) -> None:
    """Give each row of a table its unit, class, value, cluster or components."""
    output = None if output == Path("-") else output
    check_outputs([output], inputs=[model_file, data])

    from neurocomp.cli import inputs, placing

    model = inputs.open_model(model_file)
    layout = _layout(separator, decimal, header_row, encoding, sheet)
    placing.predict(model, inputs.pieces_for(model, data, values.names(columns), **layout), output)


@app.command()
def report(
    model_file: Map,
    data: Data,
    output: Output,
    columns: Features = None,
    label: Label = None,
    separator: Separator = None,
    decimal: Decimal = None,
    header_row: HeaderRow = None,
    encoding: Encoding = None,
    sheet: Worksheet = None,
) -> None:
    """Show a table on a saved map, as one HTML page."""
    check_outputs([output], inputs=[model_file, data])

    from neurocomp.cli import inputs, showing

    model = inputs.open_model(model_file)
    showing.check_views(model, None, output)
    layout = _layout(separator, decimal, header_row, encoding, sheet)
    table, X = inputs.read_for(model, data, values.names(columns), label=label, **layout)
    with writing(output) as file:
        file.write(showing.page(model, table, X, data))


@app.command()
def export(model_file: Map, output: Output) -> None:
    """Convert a saved map to .onnx, .h (C), .cod (SOM_PAK), .wts or .umx (ESOM), or .ncz."""
    check_outputs([output], inputs=[model_file])

    from neurocomp.io.models import WRITERS, load, save
    from neurocomp.io.sources import format_suffix

    if format_suffix(output) not in WRITERS and output.suffix.lower() != ".ncz":
        raise ValueError(f"cannot write {output}: the formats are {', '.join(WRITERS)} and .ncz")
    save(load(model_file), output)
    messages.say(f"Wrote {output}")


@app.command()
def info(model_file: Map) -> None:
    """Describe a saved map."""
    from neurocomp.cli.describing import describe_model
    from neurocomp.cli.inputs import open_model

    messages.say(*describe_model(open_model(model_file)))


@app.command()
def plugins() -> None:
    """List the topologies, neighbourhoods, schedules and networks."""
    from neurocomp.cli.describing import describe_plugins

    messages.say(*describe_plugins())


for command in applications.COMMANDS:
    app.command()(command)

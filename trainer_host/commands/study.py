"""`chair-trainer study`: run settings by seeds, and compare them."""

from contextlib import closing
from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="For the results.  [default: runs/studies/NAME]"
)
@click.option("--workers", type=click.IntRange(1, 1024), help="Runs at a time.  [default: one for each core]")
@click.option("--ray", "cluster", metavar="ADDRESS", help="Run on this Ray cluster, and not on local processes.")
@click.option("--again", is_flag=True, help="Repeat the runs that are already stored, as after a change to the code.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per variant, in place of the table.")
def command(file: Path, out: Path | None, workers: int | None, cluster: str | None, again: bool, as_json: bool) -> None:
    """Run the study in FILE, and leave its curves and summary. The same command resumes.

    \b
    command = "gym"              # or "sim"
    [base]                       # options of every run
    env = "CartPole-v1"
    steps = 10000
    target = 475
    [each]                       # every combination is run, and pooled
    seed = [1, 2, 3]
    [variants]                   # what is compared
    default = {}
    one-critic = { settings.critics = 1 }
    """
    import msgspec
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from pi_app.files import write_whole
    from trainer_host.study.curves import draw_curves, draw_ranking
    from trainer_host.study.execute import execute, stored
    from trainer_host.study.plan import plan
    from trainer_host.study.summary import by_variant, summarise, table, verdict

    if cluster and workers:
        raise click.UsageError("--workers is for local processes, and a cluster uses all its cores. Give only one.")
    runs = plan(file)
    folder = out or Path("runs/studies") / file.stem
    folder.mkdir(parents=True, exist_ok=True)
    distinct = {run.key: run for run in runs}
    done = {} if again else {key: result for key, run in distinct.items() if (result := stored(run, folder))}
    waiting = [run for key, run in distinct.items() if key not in done]

    log = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    log.print(f"{len(waiting)} runs to do, and {len(done)} already in {folder}.")
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=log, transient=True, refresh_per_second=1)
    with progress, closing(execute(waiting, folder, workers, cluster)) as results:
        bar = progress.add_task("runs", total=len(distinct), completed=len(done))
        for result in results:
            done[result.run.key] = result
            log.print(f"[{len(done)}/{len(distinct)}] {result.run.label}: {verdict(result)}")
            progress.advance(bar)

    groups = by_variant(msgspec.structs.replace(done[run.key], run=run) for run in runs)
    summaries = [summarise(variant, results) for variant, results in groups.items()]
    write_whole(folder / "summary.json", msgspec.json.format(msgspec.json.encode({"format": 1, "variants": summaries})))
    write_whole(folder / "curves.png", draw_curves(groups, runs[0].mean_of, file.stem))
    if runs[0].point:
        write_whole(folder / "ranking.png", draw_ranking(groups, file.stem))
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(summaries), nl=False)
    else:
        Console().print(table(summaries, on_chair=runs[0].command == "sim"))
    log.print(f"The curves are in {folder / 'curves.png'}{', beside ranking.png' * bool(runs[0].point)}.")
    if crashed := sum(summary.crashed for summary in summaries):
        raise click.ClickException(
            f"{crashed} of {len(runs)} runs crashed. Mend the cause shown above, and run this again."
        )

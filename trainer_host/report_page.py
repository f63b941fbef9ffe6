"""The report: one HTML page that needs no other file, and each route's pooled figure as SVG and PDF."""

import base64
import html
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from trainer_host.figures import draw_run, pooled_figure
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.tensorboard import write_events
from trainer_host.training.success import running_means, success

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>wheelchair-rl report</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #18212e; max-width: 920px; margin: 32px auto; padding: 0 16px; }
h2 { margin-top: 40px; border-bottom: 2px solid #1f5fbf; } h2, h3, td { overflow-wrap: anywhere; }
img { display: block; max-width: 100%; margin: 16px 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; font-size: 14px; }
th, td { padding: 5px 10px; text-align: right; border-bottom: 1px solid #d7dde6; }
tr > :first-child { text-align: left; }
summary { color: #1f5fbf; cursor: pointer; margin: 8px 0; } pre { background: #f3f5f9; padding: 12px; overflow: auto; }
</style>
<h1>wheelchair-rl report</h1>
"""
SUMMARY = "run", "chair", "episodes", "steps", "minutes", "last mean of 5", "goal in training", "goal in tries"
EPISODES = "episode", "kind", "ending", "steps", "return", "presses", "backup cost", "own reward"


class Run(NamedTuple):
    name: str
    store: RunStore
    results: list[Result]


def write_report(folders: Sequence[tuple[Path, Mapping[str, RunStore]]], out: Path, human: float | None) -> list[Path]:
    routes: dict[str, list[Run]] = defaultdict(list)
    for folder, stores in folders:
        for route, store in stores.items():
            if results := store.results():
                routes[route].append(Run(str(folder), store, results))
    written, parts = [], [HEAD]
    for number, (route, runs) in enumerate(routes.items(), 1):
        parts += [f"<h2>Route: {html.escape(route)}</h2>", _table(SUMMARY, map(_summary, runs))]
        parts.append("<p>Goals are counted over the last ten episodes of each kind.</p>")
        if figure := pooled_figure([run.results for run in runs], human):
            stem = "returns" if len(routes) == 1 else f"returns-{number}"  # A name is never a path.
            written += [out / f"{stem}.pdf", out / f"{stem}.svg"]
            for path in written[-2:]:
                figure.savefig(path)
            parts.append(_picture(written[-1], "svg+xml", "Return against steps, over all runs"))
        for run in runs:
            write_events(run.store.folder, run.results)
            written += (pictures := draw_run(run.store))
            parts += [
                f"<h3>{html.escape(run.name)}</h3>",
                *(_picture(p, "png", p.stem) for p in pictures),
                _details(run),
            ]
    if not routes:
        parts.append("<p>No episode has finished yet.</p>")
    (out / "report.html").write_text("\n".join([*parts, "</html>\n"]), "utf-8", "replace")
    return [*written, out / "report.html"]


def _summary(run: Run) -> Sequence[object]:
    results = run.results
    means = [mean for mean in running_means(results) if mean is not None]
    with_goal = [result for result in results if result.earned is None]
    rates = success(with_goal, "training"), success(with_goal, "evaluation")
    return (
        run.name,
        "simulated" if any(result.zones is not None for result in results) else "real",
        len(results),
        results[-1].steps,
        sum(result.driven_s for result in results) / 60,
        means[-1] if means else "–",
        *(f"{reached} of {episodes}" if episodes else "–" for reached, episodes in rates),
    )


def _details(run: Run) -> str:
    rows = [(r.episode, r.kind, r.ending, r.length, r.total, r.presses, r.backup, r.earned or 0.0) for r in run.results]
    plan = msgspec.json.format(msgspec.json.encode(run.store.note("plan", dict))).decode()
    lost = run.store.lost_records()
    return (
        f"{f'<p><b>{lost} records of this run were lost.</b></p>' if lost else ''}"
        f"<details><summary>Episodes</summary>{_table(EPISODES, rows)}</details>"
        f"<details><summary>Settings</summary><pre>{html.escape(plan)}</pre></details>"
    )


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>\n"

    return f"<table>{line('th', columns)}{''.join(line('td', row) for row in rows)}</table>"


def _picture(path: Path, kind: str, description: str) -> str:
    return f'<img alt="{description}" src="data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}">'

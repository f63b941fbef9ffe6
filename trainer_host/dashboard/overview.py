"""What the page is told of the chair, the trainer and the routes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from trainer_host.dashboard.desk import Desk
from trainer_host.server.hub import RouteView
from trainer_host.training.success import running_means, success


def live(desk: Desk, reports: int) -> dict[str, Any]:
    """`reports` counts what the chair has sent, so that a page can tell when it has fallen silent."""
    hub, report = desk.hub, desk.hub.report
    return {
        "type": "live",
        "chair": hub.chair,
        "reports": reports,
        "status": report and report.status,
        "loop_ms": report and report.loop_ms,
        "unsent": report and report.unsent,
        "waiting_for": hub.waiting_for,
        "behind_steps": hub.behind_steps,
        "lost_records": sum(view.lost_records for view in hub.routes.values()),
        "operator": desk.operator and desk.operator.sender,
        "viewers": len(desk.guests) - bool(desk.operator),
        "revision": hub.revision,
        "scene": desk.simulator and desk.simulator.scene,
    }


def route(view: RouteView, names: Sequence[str]) -> dict[str, Any]:
    results, standing = view.results, view.standing
    since = [result for result in results if result.episode > standing.since_episode]
    driven_s = accumulate(result.driven_s for result in results)
    return {
        "routes": sorted(names),
        "task": view.plan.task,
        "learner": view.plan.request.learner,
        "advised": view.advisor is not None,
        "standing": standing,
        "kept": view.kept,
        "best": view.best,
        "success": {
            "training": success(results, "training"),
            "evaluation": success(since, "evaluation"),
            "deployed": success(since, "deployed"),
        },
        "episodes": [
            {"episode": r.episode, "kind": r.kind, "return": r.total, "mean": mean, "minutes": round(s / 60, 3)}
            for r, mean, s in zip(results, running_means(results), driven_s, strict=True)
        ],
    }

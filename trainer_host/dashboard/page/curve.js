// The learning curve: each episode's return against minutes driven.

import { $, svg } from "./dom.js";

const MARGIN = { left: 36, right: 12, top: 8, bottom: 34 };

function ticks(low, high) {
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) => +((first + index) * step).toPrecision(6));
}

export function drawCurve(allEpisodes) {
  const { clientWidth: width, clientHeight: height } = $("curve");
  const episodes = allEpisodes.filter(({ kind }) => kind !== "deployed");
  const returns = episodes.map((episode) => episode.return);
  const across = ticks(0, Math.max(1, episodes.at(-1)?.minutes ?? 10));
  const up = ticks(Math.min(0, ...returns), Math.max(episodes.length ? 10 : 50, ...returns));
  const x = (minutes) => MARGIN.left + (minutes / across.at(-1)) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => MARGIN.top + ((up.at(-1) - value) / (up.at(-1) - up[0])) * (height - MARGIN.top - MARGIN.bottom);
  const text = (atX, atY, anchor, content) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, content);
  const means = episodes.filter(({ mean }) => mean !== null).map(({ minutes, mean }) => `${x(minutes)},${y(mean)}`);
  const dot = (episode) =>
    svg("circle", { class: episode.kind, cx: x(episode.minutes), cy: y(episode.return), r: 4 },
      svg("title", {}, `Episode ${episode.episode} (${episode.kind}): ${episode.return}`));
  $("curve").replaceChildren(
    ...up.map((value) => svg("line", { class: "grid", x1: x(0), x2: width - MARGIN.right, y1: y(value), y2: y(value) })),
    ...up.map((value) => text(x(0) - 6, y(value) + 4, "end", value)),
    ...across.map((minutes) => text(x(minutes), height - 19, "middle", minutes)),
    text(x(across.at(-1) / 2), height - 3, "middle", episodes.length ? "return, by minutes driven" : "No episode has finished yet"),
    ...episodes.map(dot),
    svg("polyline", { class: "mean", points: means.join(" ") }),
  );
}

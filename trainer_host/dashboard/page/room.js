// The simulator's room from above. A real chair does not know where it is.

import { $, setText, svg } from "./dom.js";

const PAST_TRAILS = 6;
const CHAIR_RADIUS_M = 0.32;

export class Room {
  #chair = null;
  #trails = null;
  #trail = null;

  constructor(session) {
    this.session = session;
    session.addEventListener("hello", ({ detail }) => this.#build(detail.world));
  }

  #build(world) {
    this.world = world;
    $("room-card").hidden = !world;
    if (!world) return;
    const [width, depth] = world.size;
    const box = ([x0, y0, x1, y1], attributes) => svg("rect", { x: x0, y: depth - y1, width: x1 - x0, height: y1 - y0, ...attributes });
    const label = ([x0, y0, x1, y1], index) =>
      svg("text", { x: (x0 + x1) / 2, y: depth - (y0 + y1) / 2, "font-size": Math.max(width / 42, depth / 16) }, index + 1 === world.zones.length ? "goal" : index + 1);
    this.#trails = svg("g");
    this.#trail = null;
    this.#chair = svg("g", {}, svg("path", { class: "view", d: "M0.3 0L1.1 -1.39A1.6 1.6 0 0 1 1.1 1.39Z" }), svg("circle", { class: "chair", r: CHAIR_RADIUS_M }));
    $("room").setAttribute("viewBox", `-0.1 -0.1 ${width + 0.2} ${depth + 0.2}`);
    $("room").replaceChildren(
      box([0, 0, width, depth], { class: "floor" }),
      ...world.zones.map((zone, index) => box(zone, { class: "zone", "fill-opacity": (0.4 * (index + 1)) / world.zones.length })),
      ...world.obstacles.map((obstacle) => box(obstacle, { class: "obstacle" })),
      box([0, 0, width, depth], { class: "walls" }),
      ...world.zones.map(label),
      this.#trails,
      this.#chair,
    );
  }

  draw() {
    const { live, status } = this.session;
    if (!this.world || !live?.scene) return;
    const [x, fromBottom, heading] = live.scene.pose;
    const y = this.world.size[1] - fromBottom;
    this.#chair.setAttribute("transform", `translate(${x} ${y}) rotate(${(-heading * 180) / Math.PI})`);
    setText($("zone"), `zone ${live.scene.zone} of ${this.world.zones.length}`);
    if (!status) return;
    if (this.#trail && (!status.kind || status.step < this.step)) this.#trail = null;
    this.step = status.step;
    if (!status.kind || live.scene.returning) return;
    if (!this.#trail) {
      this.#trails.lastChild?.classList.add("past");
      if (this.#trails.children.length > PAST_TRAILS) this.#trails.firstChild.remove();
      this.#trail = this.#trails.appendChild(svg("polyline", { class: "trail" }));
    }
    const points = this.#trail.points;
    const last = points[points.length - 1];
    if (!last || Math.hypot(last.x - x, last.y - y) > 0.05) points.appendItem(Object.assign($("room").createSVGPoint(), { x, y }));
  }
}

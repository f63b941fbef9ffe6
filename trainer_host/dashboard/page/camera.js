// The picture with the readings and the backup policy's regions, and the actor's probabilities.

import { $, fill, html, setText } from "./dom.js";
import { Socket } from "./link.js";

const WIDTH = 320;
const HEIGHT = 240;
const OLD_MS = 1500;
const BACKUP = { slowing: "Backup: slowing", stopping: "Backup: stopping", turning: "Backup: turning away" };

export class Camera {
  #frame = null;
  #context = $("camera").getContext("2d");
  #socket = new Socket("video", { onMessage: (buffer) => this.#take(new Uint8Array(buffer)) });

  constructor(session) {
    this.session = session;
    session.addEventListener("closed", () => this.#socket.drop());
    this.#context.scale($("camera").width / WIDTH, $("camera").height / HEIGHT);
  }

  // A line of JSON with the regions and the readings, then the JPEG.
  async #take(bytes) {
    const split = bytes.indexOf(10);
    const [regions, readings] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, split)));
    const picture = await createImageBitmap(new Blob([bytes.subarray(split + 1)])).catch(() => null);
    this.#frame?.picture?.close();
    this.#frame = { picture, regions, readings, atMs: performance.now() };
    this.#socket.send(0);
  }

  draw() {
    const status = this.session.status;
    $("camera").classList.toggle("stale", !status);
    $("backup").hidden = !BACKUP[status?.backup];
    if (!status) return;
    setText($("backup"), BACKUP[status.backup] ?? "");
    this.#drawProbabilities(status);

    const context = this.#context;
    const frame = this.#frame?.picture && performance.now() - this.#frame.atMs < OLD_MS ? this.#frame : null;
    if (frame?.drawn) return;
    context.clearRect(0, 0, WIDTH, HEIGHT);
    if (frame) {
      frame.drawn = true;
      context.drawImage(frame.picture, 0, 0, WIDTH, HEIGHT);
      frame.regions.toReversed().forEach((polygon, index, all) => this.#outline(polygon, index === all.length - 1 ? "#ff5a5a" : "#ffc53d"));
    } else {
      Object.assign(context, { fillStyle: "#5b6676", font: "11px system-ui, sans-serif", textAlign: "center" });
      context.fillText("No picture", WIDTH / 2, HEIGHT / 2);
    }
    context.fillStyle = "#2fd980";
    (frame?.readings ?? status.readings)?.forEach((reading, bin, all) => {
      context.beginPath();
      context.arc(((bin + 0.5) * WIDTH) / all.length, Math.max(2, (1 - reading) * HEIGHT), 2.2, 0, 2 * Math.PI);
      context.fill();
    });
  }

  #outline(polygon, colour) {
    const context = Object.assign(this.#context, { strokeStyle: colour, fillStyle: `${colour}26`, lineWidth: 1 });
    context.beginPath();
    for (const [x, y] of polygon) context.lineTo(x, y);
    context.closePath();
    context.fill();
    context.stroke();
  }

  #drawProbabilities({ actions, probabilities }) {
    const gauge = (name) => html("div", {}, html("span", {}, name, html("b")), html("div", { class: "bar" }));
    fill($("probabilities"), actions, () => actions.map(gauge));
    [...$("probabilities").children].forEach((node, index) => {
      const share = `${Math.round(100 * (probabilities[index] ?? 0))}%`;
      setText(node.querySelector("b"), probabilities.length ? share : "");
      node.lastChild.style.setProperty("--share", share);
    });
  }
}

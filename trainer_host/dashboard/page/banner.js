// The mode in large type, why the chair stopped, who is in control, and the health of link and loop.

import { $, setText, tiles } from "./dom.js";
import { isMoving } from "./session.js";

const DOING = { training: "Training", evaluation: "Trying", deployed: "Running" };
const HINTS = {
  training: "Press Good for each zone gained, and Bad for each one lost.",
  evaluation: "It is not exploring. Press Goal when it gets there.",
  deployed: "It stops by itself when it arrives.",
};

function roaming({ reward, left_s: leftS }) {
  const until = leftS === null ? "after this episode" : `in ${Math.floor(leftS / 60)} min ${Math.floor(leftS % 60)} s`;
  return `It rewards itself (${reward}), and stops ${until}.`;
}

function headline({ hello, live, status, stopping, isDriver, held }) {
  const unconfirmed = stopping || isMoving(live?.status) ? "The chair has not confirmed a stop. Use its own stop button. " : "";
  if (!hello && !live) return ["lost", "Connecting", "If this lasts, the trainer is off or has no room for another viewer."];
  if (!hello && live.scene && live.status?.ending === "interrupted") return ["idle", "Demo finished", "Its results are in the terminal."];
  if (!hello) return ["lost", "No signal", `${unconfirmed}The trainer does not answer. Trying again.`];
  if (!status) return ["lost", "No signal", unconfirmed + (live?.chair ? "The chair has gone quiet." : (live?.waiting_for ?? ""))];
  if (stopping) return ["lost", "Stopping…", "Waiting for the chair to confirm."];
  if (status.mode === "fault") return ["fault", "Fault", status.message];
  if (status.mode === "auto" && status.reward !== "operator") return ["auto", DOING[status.kind], roaming(status)];
  if (status.mode === "auto") return ["auto", DOING[status.kind], live.scene?.teaching ? "It is learning from presses of Good and Bad." : HINTS[status.kind]];
  if (status.mode === "manual" && (held || !isDriver)) return ["manual", "By hand", status.kind ? "It learns from this." : "This is not learned from."];
  if (status.mode === "manual") {
    const orResume = status.kind === "demonstration" ? "" : ", or press Resume";
    return ["manual", "Paused", `Hold an arrow to drive${orResume}.`];
  }
  if (live.scene?.returning) return ["idle", "Stopped", `${status.message.split(". ")[0].replace(/\.$/, "")}. Putting the chair back…`];
  const placed = live.scene && status.message.replace(/Bring the chair back.*|Move it clear.*/, "The chair is back at the start.");
  return ["idle", "Stopped", placed || status.message || "Ready. Press Start to begin an episode."];
}

export function drawBanner(session) {
  const { hello, live, status, inControl } = session;
  const [tone, mode, message] = headline(session);
  $("banner").dataset.tone = tone;
  setText($("mode"), mode);
  setText($("message"), message);
  setText($("route-name"), status ? `Route: ${status.route}` : "");
  setText($("step"), status?.kind ? `${status.leg ? `${status.leg}, ` : ""}step ${status.step}` : status?.deployed ? "deployed" : "");
  if (!hello || !live) return;

  document.body.classList.toggle("watching", !inControl);
  $("seat").hidden = inControl;
  $("take-control").hidden = hello.role !== "operator";
  setText($("seat-text"), live.operator && hello.role === "operator" ? "Another page is in control." : "You are watching, and can stop the chair.");
  $("simulator").classList.toggle("last", !live.scene?.teaching);
  $("simulator").hidden = !(live.scene && inControl);
  setText($("simulator-text"), live.scene?.teaching ? "A simulated operator is teaching." : "You are teaching, in real time.");
  setText($("simulate"), live.scene?.teaching ? "Teach it yourself" : "Hand it back");
  $("certificate").hidden = !hello.certificate;
}

let health = { atMs: 0, reports: 0 };

export function drawHealth({ hello, live, status }) {
  const elapsedMs = performance.now() - health.atMs;
  if (!live || elapsedMs < 500) return;
  const perSecond = Math.max(0, Math.round((1000 * (live.reports - health.reports)) / elapsedMs));
  health = { atMs: performance.now(), reports: live.reports };
  const loopMs = live.loop_ms?.[1];
  setText($("waiting"), hello ? live.waiting_for : "");
  tiles($("health"), [
    ["Link, reports", status ? `${perSecond}/s` : "down", !status || perSecond < 8],
    ["Camera, frames", status ? `${Math.round(status.frames_per_s)}/s` : "–", status?.frames_per_s < 10],
    ...(live.scene ? [] : [["Loop, p99", status && loopMs ? `${loopMs.toFixed(1)} ms` : "–", loopMs > 50]]),
    ["Still to learn", `${live.behind_steps + (live.unsent ?? 0)} steps`],
    ["Viewers", String(live.viewers)],
    ...(live.lost_records ? [["Lost", `${live.lost_records} records`, true]] : []),
  ]);
}

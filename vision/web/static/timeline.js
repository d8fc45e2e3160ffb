// A day on one line for each camera. A click opens an event, and a drag picks a period.

import { byId, html, kindLabel, svg } from "./dom.js";
import { KINDS, addDays, clockOf, count, dateName, dayName, dayOf } from "./format.js";
import { percent, secondsBetween, size } from "./format.js";

const STATES = {
  online: "Online",
  offline: "Offline",
  stopped: "Not watched",
  files: "From files",
};
const REACH_PX = 12;
const DRAG_PX = 6;

export class Timeline {
  #data = null;
  #drawn = "";
  #dragStart = null;

  constructor({ onOpen, onPeriod }) {
    this.onOpen = onOpen;
    this.onPeriod = onPeriod;
    const showDay = (day) => onPeriod(day, day);
    byId("day").onchange = ({ target }) => target.value > "1970" && showDay(target.value);
    byId("day").onclick = ({ target }) => target.showPicker();
    byId("day-before").onclick = () => showDay((byId("day").value = this.#dayAfter(-1)));
    byId("day-after").onclick = () => showDay((byId("day").value = this.#dayAfter(1)));
    byId("legend").append(...Object.keys(KINDS).map((kind) => html("li", {}, kindLabel(kind))));
  }

  /** The events of the line that holds this one, from left to right. */
  idsAround(id) {
    const lines = (this.#data?.cameras ?? []).map(({ marks }) => marks.flatMap((mark) => mark.ids));
    return lines.find((ids) => ids.includes(id)) ?? [];
  }

  show(data, status, onlyCamera) {
    byId("timeline").hidden = !status.cameras.length;
    const asked = status.cameras.filter(
      ({ name }) => name.toLowerCase() === onlyCamera.toLowerCase(),
    );
    const cameras = asked.length ? asked : status.cameras;
    const nowS = Math.round(secondsBetween(data.hours[0], status.now) / 60) * 60;
    const look = JSON.stringify([cameras, nowS]);
    if ((data === this.#data && look === this.#drawn) || this.#dragStart !== null) return;
    this.#drawn = look;
    this.#data = data;
    const marks = new Map(data.cameras.map((camera) => [camera.name, camera.marks]));
    const total = [...marks.values()].flat().reduce((sum, mark) => sum + mark.ids.length, 0);
    byId("day").value = data.day;
    byId("day-name").textContent = `${dayName(data.day, dayOf(status.now))}, ${dateName(data.day)}`;
    byId("day-summary").textContent = count(total, "event");
    const lane = (camera) =>
      html(
        "div",
        { class: "lane" },
        label(camera),
        this.#track(marks.get(camera.name) ?? [], nowS),
      );
    byId("lanes").replaceChildren(this.#axis(), ...cameras.map(lane));
    byId("tip").hidden = true;
  }

  #dayAfter(days) {
    return addDays(byId("day").value || this.#data.day, days);
  }

  /** The hours that get a line and a label. They go by the clock, also when it changes. */
  #ticks() {
    const hours = this.#data.hours.map((iso, place) => ({
      hour: +iso.slice(11, 13),
      at: place * 3600,
    }));
    return hours.filter(({ hour }) => hour % 2 === 0);
  }

  #axis() {
    const labels = this.#ticks().map(({ hour, at }) => {
      const node = html("time", { class: hour % 6 ? "minor" : null }, this.#clock(at));
      node.style.left = `${(100 * at) / this.#data.length_s}%`;
      return node;
    });
    return html("div", { class: "lane axis" }, html("div", { class: "hours" }, labels));
  }

  #track(marks, nowS) {
    const { length_s, since_s, until_s } = this.#data;
    const grid = this.#ticks()
      .slice(1)
      .map(({ at }) => `M${at} 0v32`);
    // Motion lies underneath, so that a busy camera cannot hide a rare event.
    const kinds = Object.keys(KINDS).map((kind) => {
      const boxes = marks.filter((mark) => mark.kind === kind);
      const d = boxes
        .map((mark) => `M${mark.start_s} 7H${mark.end_s}V25H${mark.start_s}z`)
        .join("");
      return d && svg("path", { class: "marks", "data-kind": kind, d });
    });
    const track = svg(
      "svg",
      {
        class: "track",
        viewBox: `0 0 ${length_s} 32`,
        preserveAspectRatio: "none",
        "aria-hidden": true,
      },
      svg("path", { class: "grid", d: grid.join("") }),
      svg("path", { class: "period", d: this.#period(since_s, until_s) }),
      kinds,
      nowS > 0 && nowS < length_s && svg("path", { class: "now", d: `M${nowS} 0v32` }),
    );
    this.#listen(track, marks);
    return track;
  }

  #period(fromS, toS) {
    return toS - fromS < this.#data.length_s ? `M${fromS} -2H${toS}V34H${fromS}z` : "";
  }

  #listen(track, marks) {
    const secondAt = (x) => {
      const box = track.getBoundingClientRect();
      return Math.min(Math.max((x - box.left) / box.width, 0), 0.99999) * this.#data.length_s;
    };
    const markAt = (x) =>
      nearest(marks, secondAt(x), (REACH_PX * this.#data.length_s) / track.clientWidth);
    const dragged = (x) =>
      this.#dragStart !== null && Math.abs(x - this.#dragStart) > DRAG_PX
        ? [secondAt(this.#dragStart), secondAt(x)].sort((a, b) => a - b)
        : null;
    const shade = (fromS, toS) => {
      for (const path of byId("lanes").querySelectorAll(".period")) {
        path.setAttribute("d", this.#period(fromS, toS));
      }
    };
    track.onpointerdown = (pointer) => {
      if (pointer.button) return;
      this.#dragStart = pointer.clientX;
      track.setPointerCapture(pointer.pointerId);
    };
    track.onpointermove = ({ clientX }) => {
      const [period, mark] = [dragged(clientX), markAt(clientX)];
      if (period) shade(...period);
      const times = period ?? [mark?.start_s ?? secondAt(clientX)];
      const what =
        !period && mark ? ` · ${KINDS[mark.kind]}${mark.ids[1] ? ` ×${mark.ids.length}` : ""}` : "";
      showTip(times.map((at) => this.#clock(at)).join(" – ") + what, clientX, track);
    };
    track.onpointerup = ({ clientX }) => {
      if (this.#dragStart === null) return;
      const [period, mark] = [dragged(clientX), markAt(clientX)];
      this.#dragStart = null;
      if (period) this.onPeriod(...period.map((at) => `${this.#data.day} ${this.#clock(at)}`));
      else if (mark) this.onOpen(mark.ids[0]);
    };
    track.onpointercancel = () => {
      this.#dragStart = null;
      shade(this.#data.since_s, this.#data.until_s);
    };
    track.onpointerleave = () => (byId("tip").hidden = true);
  }

  #clock(second) {
    const hour = this.#data.hours[Math.floor(second / 3600)].slice(11, 13);
    return `${hour}:${String(Math.floor((second % 3600) / 60)).padStart(2, "0")}`;
  }
}

function nearest(marks, second, reach) {
  const distance = (mark) => Math.max(mark.start_s - second, second - mark.end_s, 0);
  return marks
    .filter((mark) => distance(mark) <= reach)
    .sort((a, b) => distance(a) - distance(b))[0];
}

function showTip(text, x, track) {
  const tip = byId("tip");
  tip.hidden = false;
  tip.textContent = text;
  const left = Math.min(x - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 16);
  tip.style.left = `${Math.max(left, 4)}px`;
  tip.style.top = `${track.getBoundingClientRect().top - tip.offsetHeight - 4}px`;
}

function label(camera) {
  const { state, state_since: since, dropped_share: dropped } = camera;
  const facts = [size(camera.stored_bytes), dropped !== null && `${percent(dropped)} dropped`];
  const explanation = [
    since && `${STATES[state]} since ${dateName(dayOf(since))} ${clockOf(since)}.`,
    dropped !== null && `${percent(dropped)} of the footage held no event and was not kept.`,
    camera.skipped_frames &&
      `${count(camera.skipped_frames, "frame")} not analysed for lack of time.`,
    camera.lost_packets && `${count(camera.lost_packets, "packet")} lost for lack of time.`,
  ];
  return html(
    "div",
    { class: "camera", title: [camera.name, ...explanation].filter(Boolean).join("\n") },
    html(
      "div",
      { class: "camera-name" },
      html("b", {}, camera.name),
      html("span", { class: `state ${state}` }, STATES[state] ?? state),
    ),
    html("small", {}, facts.filter(Boolean).join(" · ")),
  );
}

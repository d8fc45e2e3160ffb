// One event: its clip, its plates, and the keys that step to the next.

import { request } from "./api.js";
import { byId, html, iconButton, kindLabel, makeClosable, notice } from "./dom.js";
import { clockOf, dateName, dayOf, length, percent, secondsBetween, sentence } from "./format.js";

const SEEK_S = 2;
const LEAD_IN_S = 2;
const CONVERSION_POLL_MS = 500;

const dialog = byId("player");
const video = byId("video");

export class Player {
  #id = null;
  #event = null;

  constructor({ onStep, onClose, onFind, onChange }) {
    this.onFind = onFind;
    this.onChange = onChange;
    makeClosable(dialog);
    // The event comes a moment after the closing, when the dialog may be open again.
    dialog.onclose = () => this.#id !== null && !dialog.open && onClose();
    byId("previous").onclick = () => onStep(-1);
    byId("next").onclick = () => onStep(1);
    video.onerror = () => this.#explainFailure();
    // A browser without the video's codec may still play its sound, and report no error.
    video.onloadedmetadata = () => video.videoWidth || this.#explainFailure();
    const keys = {
      arrowleft: () => onStep(-1),
      arrowright: () => onStep(1),
      " ": () => (video.paused ? play() : video.pause()),
      j: () => (video.currentTime -= SEEK_S),
      l: () => (video.currentTime += SEEK_S),
      d: () => byId("download").hidden || byId("download").click(),
    };
    // Caught on the way down, before the video's own controls take the arrows.
    addEventListener("keydown", (press) => dialog.open && runKey(keys, press), true);
  }

  async open(id, { searchedPlateId } = {}) {
    if (id === this.#id) return;
    this.#id = id;
    video.controls = true; // building them would delay the first view
    let event;
    try {
      event = await request(`events/${encodeURIComponent(id)}`);
    } catch (error) {
      if (id === this.#id) this.#showMissing(error);
      return;
    }
    if (id !== this.#id) return;
    this.#describe(event);
    const plate = event.plates.find((plate) => plate.id === searchedPlateId);
    this.#load(event.h264 ?? event.clip, (plate ?? event).start);
    if (!dialog.open) dialog.showModal();
  }

  close() {
    this.#id = this.#event = null;
    unload();
    dialog.close();
  }

  setNeighbours(hasPrevious, hasNext) {
    byId("previous").disabled = !hasPrevious;
    byId("next").disabled = !hasNext;
  }

  /** Follow an event that is still being recorded. Its clip is loaded again when it runs out. */
  async refresh() {
    const shown = this.#event;
    if (!shown?.ongoing || dialog.querySelector("form")) return;
    const event = await request(`events/${shown.id}`);
    if (shown !== this.#event || dialog.querySelector("form")) return;
    const look = (event) => JSON.stringify([event.ongoing, event.plates]);
    if (look(event) === look(shown)) this.#event = event;
    else this.#describe(event);
    if (event.ongoing && event.clip === shown.clip && !video.ended) return;
    const watchedS = video.currentTime;
    this.#load(event.clip, event.start);
    if (watchedS) video.currentTime = watchedS;
  }

  #showMissing(error) {
    this.#event = null;
    unload();
    byId("event-title").textContent = `Event ${this.#id}`;
    byId("event-time").textContent = "";
    byId("event-plates").replaceChildren();
    byId("download").hidden = true;
    showNotice(notice("warning", "This event cannot be shown", sentence(error.message)));
    if (!dialog.open) dialog.showModal();
  }

  #describe(event) {
    this.#event = event;
    const when = `${dateName(dayOf(event.start))}, ${clockOf(event.start)}`;
    byId("event-title").replaceChildren(
      kindLabel(event.kind),
      html("span", { class: "muted" }, event.camera),
    );
    byId("event-time").textContent = `${when} · ${event.ongoing ? "ongoing" : length(event)}`;
    const plates = event.plates.map((plate) => this.#plate(plate));
    const none = html("p", { class: "muted" }, "No plate was read in this event.");
    byId("event-plates").replaceChildren(...(plates.length ? plates : [none]));
    byId("download").hidden = !event.clip;
    byId("download").href = `${event.h264 ?? event.clip}?download=1`;
  }

  #load(address, moment) {
    unload();
    showNotice(address ? null : withoutClip(this.#event));
    if (!address) return;
    video.poster = this.#event.thumbnail ?? "";
    video.controls = true;
    // Browsers remember a video by its address, even when told not to, and a live clip grows.
    video.src = `${address}?at=${Date.now()}`;
    this.#seekTo(moment);
  }

  #seekTo(moment) {
    video.currentTime =
      Math.max(secondsBetween(this.#event.clip_start, moment) - LEAD_IN_S, 0) || 0;
    play();
  }

  async #explainFailure() {
    const [event, address] = [this.#event, video.getAttribute("src")];
    if (!address) return;
    video.pause();
    video.controls = false;
    const probe = await fetch(address, { method: "HEAD" }).catch(() => null);
    if (address !== video.getAttribute("src")) return;
    if (!probe?.ok) {
      const cause = probe ? "Its file is no longer in the store." : "The server does not answer.";
      showNotice(notice("warning", "The clip cannot be loaded", cause));
    } else if (event.h264) {
      showNotice(notice("warning", "This browser cannot play H.264", "Download the clip instead."));
    } else {
      const convert = html(
        "button",
        { class: "primary", onclick: () => this.#convert(event.id) },
        "Convert and play",
      );
      const offer = "A copy in H.264 can be made. The original stays as it is.";
      showNotice(notice("camera", "This browser cannot play the clip", offer, convert));
    }
  }

  async #convert(id) {
    const isShown = () => this.#event?.id === id;
    showNotice(notice(null, "Converting…", "This goes on if you look at other events meanwhile."));
    try {
      while (isShown()) {
        const { h264 } = await request(`events/${id}/h264`, { method: "POST" });
        if (h264 && isShown()) {
          this.#describe({ ...this.#event, h264 });
          return this.#load(h264, this.#event.start);
        }
        await new Promise((resume) => setTimeout(resume, CONVERSION_POLL_MS));
      }
    } catch (error) {
      if (isShown())
        showNotice(notice("warning", "The clip was not converted", sentence(error.message)));
    }
  }

  #plate(plate) {
    const facts = [
      plate.corrected ? "Corrected" : `${percent(plate.confidence)} sure`,
      clockOf(plate.start),
      ["left", "right"].includes(plate.direction) ? `heading ${plate.direction}` : plate.direction,
    ];
    const note = html("small", {}, facts.filter(Boolean).join(" · "));
    const row = html(
      "div",
      { class: "plate-row" },
      html("span", { class: "plate-text" }, plate.text),
      iconButton("edit", `Correct ${plate.text}`, () => this.#edit(plate, row, note)),
      iconButton("search", `Find ${plate.text}`, () => this.onFind(plate.text)),
    );
    const jump = {
      class: "crop",
      title: "Play from here",
      onclick: () => this.#seekTo(plate.start),
    };
    const crop =
      plate.crop && html("button", jump, html("img", { src: plate.crop, alt: "Play from here" }));
    return html("div", { class: "plate" }, crop, row, note);
  }

  #edit(plate, row, note) {
    const eventId = this.#event.id;
    const finish = (event) => {
      if (this.#event?.id !== eventId) return;
      this.#describe(event);
      video.parentElement.focus();
    };
    const input = html("input", {
      class: "plate-text",
      value: plate.text,
      "aria-label": "Correct plate",
      required: "",
    });
    const send = async (options) => {
      try {
        const event = await request(`plates/${plate.id}`, options);
        finish(event);
        this.onChange(event);
      } catch (error) {
        note.setAttribute("role", "alert");
        note.textContent = sentence(error.message);
      }
    };
    const onsubmit = (submission) => {
      submission.preventDefault();
      send({ method: "PATCH", body: JSON.stringify({ text: input.value }) });
    };
    const remove = () =>
      confirm(`Remove ${plate.text} from this event?`) && send({ method: "DELETE" });
    const onkeydown = (press) => {
      if (press.key !== "Escape") return;
      press.preventDefault();
      finish(this.#event);
    };
    const save = html("button", { class: "primary" }, "Save");
    const cancel = iconButton("close", "Cancel", () => finish(this.#event));
    row.replaceWith(html("form", { class: "plate-row", onsubmit, onkeydown }, input, save, cancel));
    note.after(html("button", { onclick: remove }, "This is not a plate"));
    input.focus();
    input.select();
  }
}

function runKey(keys, press) {
  const action = keys[press.key.toLowerCase()];
  const taken = press.target.closest(press.key === " " ? "input, button, video" : "input");
  if (!action || taken || press.ctrlKey || press.metaKey || press.altKey) return;
  press.preventDefault();
  press.stopPropagation();
  action();
}

function play() {
  video.play().catch(() => {}); // a failure to play comes as the video's error event too
}

function unload() {
  video.controls = false;
  video.removeAttribute("src");
  video.removeAttribute("poster");
  video.load();
}

function showNotice(content) {
  byId("stage-notice").replaceChildren(content ?? "");
}

function withoutClip(event) {
  if (event.kind === "offline") {
    return notice("no-camera", "The camera was offline", "There is no footage from this time.");
  }
  return event.ongoing
    ? notice(null, "Recording has just begun", "The clip will be here in a moment.")
    : notice("warning", "This event has no clip", "The disk may have been full at the time.");
}

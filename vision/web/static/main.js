// The address is the page's state: every control changes the address, and the page follows it.

import { request } from "./api.js";
import { byId, html } from "./dom.js";
import { KINDS, dayOf, percent, sentence, size } from "./format.js";
import { PhotoReader } from "./photo.js";
import { Player } from "./player.js";
import { Results } from "./results.js";
import { Timeline } from "./timeline.js";

const NO_FILTERS = { plate: "", camera: "", kind: "", since: "", until: "" };
const REFRESH_MS = 3000;
const TYPING_PAUSE_MS = 150;

const form = byId("filters");
const inAddress = (name) => new URLSearchParams(location.search).get(name) ?? "";
const findPlate = (plate) => go({ ...NO_FILTERS, plate, event: "" });
const clear = () => go(NO_FILTERS);

let filters = null;
let cameraNames = [];
let latestLoad = 0;
let shown = null;
let stepAlongTimeline = false;

const results = new Results({ onOpen: (id) => openEvent(id, false), onClear: clear });
const timeline = new Timeline({
  onOpen: (id) => openEvent(id, true),
  onPeriod: (since, until) => go({ since, until }),
});
const player = new Player({
  onStep: step,
  onClose: () =>
    history.state === "opened here" ? history.back() : go({ event: "" }, { replace: true }),
  onFind: findPlate,
  onChange: (event) => results.update(event),
});
const photoReader = new PhotoReader({ onFind: findPlate });

function go(changes, { replace = false, state = replace ? history.state : null } = {}) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (String(value).trim()) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  if (address.href !== location.href)
    history[replace ? "replaceState" : "pushState"](state, "", address);
  followAddress();
}

function followAddress() {
  const wanted = Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, inAddress(name)]));
  const isNewSearch = JSON.stringify(wanted) !== JSON.stringify(filters);
  if (isNewSearch) {
    filters = wanted;
    showFilters();
    load();
  }
  const id = inAddress("event");
  if (id) player.open(id, { searchedPlateId: results.matchedPlateId(+id) });
  else player.close();
  showNeighbours();
}

async function load() {
  const thisLoad = ++latestLoad;
  const query = filters;
  const known = thisLoad === 1 ? JSON.parse(byId("first-answers").textContent) : {};
  const ask = (path) => known[path] ?? request(path, { query }).catch((error) => error);
  const before = shown;
  const askedDay = before?.query !== query && ask("timeline");
  const [status, page] = await Promise.all([ask("status"), ask("events")]);
  // A busy day is the largest answer, so a refresh asks for it only after something has changed.
  const news = JSON.stringify([page, status.cameras?.map((camera) => camera.last_event)]);
  const day = await (askedDay || (news === before.news ? before.day : ask("timeline")));
  if (thisLoad !== latestLoad) return;
  shown = day instanceof Error ? null : { query, news, day };
  const outage = [status, page].find((answer) => answer instanceof Error && answer.status !== 400);
  byId("connection").hidden = !outage;
  if (outage) {
    byId("connection").textContent = `${sentence(outage.message)} Trying again…`;
    return;
  }
  showStatus(status);
  if (page instanceof Error) results.showError(page);
  else results.show(query, page, dayOf(status.now));
  if (!(day instanceof Error)) timeline.show(day, status, query.camera);
  showNeighbours();
  if (thisLoad === 1) performance.mark("first-view"); // benchmarks/search.py reads this
}

async function keepFresh() {
  if (!document.hidden) await Promise.allSettled([load(), player.refresh()]);
  setTimeout(keepFresh, REFRESH_MS);
}

function showFilters() {
  showCameraChoices();
  fillSelect(form.elements.kind, "All kinds", Object.entries(KINDS), filters.kind);
  for (const name of ["plate", "since", "until"]) {
    const input = form.elements[name];
    if (input.value.trim() !== filters[name].trim()) input.value = filters[name];
  }
  byId("clear").hidden = !Object.values(filters).some(Boolean);
  document.title = filters.plate ? `${filters.plate} · kvision` : "kvision";
}

function showCameraChoices() {
  const choices = cameraNames.map((name) => [name, name]);
  fillSelect(form.elements.camera, "All cameras", choices, filters.camera);
}

function fillSelect(select, anyLabel, choices, chosen) {
  const options = new Map([["", anyLabel], [chosen, chosen || anyLabel], ...choices]);
  select.replaceChildren(...[...options].map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}

function showStatus(status) {
  photoReader.maxBytes = status.max_photo_bytes;
  const names = status.cameras.map((camera) => camera.name);
  if (JSON.stringify(names) !== JSON.stringify(cameraNames)) {
    cameraNames = names;
    showCameraChoices();
  }
  const states = status.cameras.map((camera) => camera.state);
  const online = states.filter((state) => state === "online").length;
  const watched = states.filter((state) => state !== "files").length;
  const totals = [
    watched > 0 && ["cameras online", `${online} of ${watched}`],
    ["stored", size(status.stored_bytes)],
    ["free", size(status.free_bytes)],
    status.dropped_share !== null && ["dropped as quiet", percent(status.dropped_share)],
  ];
  const total = ([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value));
  byId("totals").replaceChildren(...totals.filter(Boolean).map(total));
}

function openEvent(id, fromTimeline) {
  stepAlongTimeline = fromTimeline;
  go({ event: id }, { state: "opened here" });
}

/** The open event's neighbours: in the grid, or on its camera's line if it was opened from there. */
function neighbours() {
  const id = +inAddress("event");
  const inGrid = !stepAlongTimeline && results.ids.includes(id);
  const ids = inGrid ? results.ids : timeline.idsAround(id);
  const place = ids.indexOf(id);
  if (inGrid && place >= ids.length - 3)
    results.loadMore().then((grew) => grew && showNeighbours());
  return { [-1]: ids[place - 1], [1]: ids[place + 1] };
}

function showNeighbours() {
  const around = neighbours();
  player.setNeighbours(around[-1] !== undefined, around[1] !== undefined);
}

function step(direction) {
  const id = neighbours()[direction];
  if (id !== undefined) go({ event: id }, { replace: true });
}

let typing;
form.elements.plate.oninput = ({ target, isComposing }) => {
  clearTimeout(typing);
  // One entry in the history for a whole plate, not one for each of its characters.
  const search = () => go({ plate: target.value }, { replace: Boolean(filters.plate) });
  if (!isComposing) typing = setTimeout(search, TYPING_PAUSE_MS);
};
form.elements.plate.addEventListener("compositionend", form.elements.plate.oninput);
form.onchange = form.onsubmit = (change) => {
  change.preventDefault();
  go(Object.fromEntries(new FormData(form)));
};
byId("clear").onclick = clear;
addEventListener("keydown", (press) => {
  if (press.key !== "/" || press.target.closest("input, dialog")) return;
  press.preventDefault();
  form.elements.plate.focus();
});
addEventListener("popstate", followAddress);

followAddress();
setTimeout(keepFresh, REFRESH_MS);

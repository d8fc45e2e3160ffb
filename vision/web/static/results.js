// The grid of events. It grows as the user scrolls, and takes in new events as they come.

import { request } from "./api.js";
import { byId, html, icon, kindLabel, notice } from "./dom.js";
import { clockOf, dateName, dayName, dayOf, length, sentence } from "./format.js";

const MATCHES = {
  exact: "Exact matches",
  "look-alike": "Look-alike plates",
  partial: "Partial matches",
  "partial look-alike": "Partial matches with look-alikes",
};

export class Results {
  #filters = {};
  #events = [];
  #next = null;
  #today = "";
  #loadingMore = null;
  #nodes = new Map();

  constructor({ onOpen, onClear }) {
    this.onOpen = onOpen;
    this.onClear = onClear;
    const more = byId("more");
    more.onclick = () => this.loadMore();
    const reached = ([entry]) => entry.isIntersecting && this.loadMore();
    new IntersectionObserver(reached, { rootMargin: "600px" }).observe(more);
  }

  get ids() {
    return this.#events.map((event) => event.id);
  }

  matchedPlateId(eventId) {
    const event = this.#events.find(({ id }) => id === eventId);
    return event?.plates.find((plate) => plate.match && plate.match === event.match)?.id;
  }

  /** Show a first page. If the filters are the same object, the pages after it stay. */
  show(filters, page, today) {
    const last =
      page.next && filters === this.#filters ? this.ids.indexOf(page.events.at(-1).id) : -1;
    const later = last < 0 ? [] : this.#events.slice(last + 1);
    if (!later.length) this.#next = page.next;
    this.#filters = filters;
    this.#today = today;
    this.#setEvents([...page.events, ...later]);
  }

  showError(error) {
    this.#filters = {};
    this.#events = [];
    this.#next = null;
    this.#place([notice("warning", "This search cannot be run", sentence(error.message))]);
  }

  /** Take in an event that has changed. It keeps its place, whether or not it still matches. */
  update(changed) {
    const updated = (event) =>
      event.id === changed.id ? { ...changed, match: event.match } : event;
    if (this.ids.includes(changed.id)) this.#setEvents(this.#events.map(updated));
  }

  /** Resolves to whether the grid has grown. */
  loadMore() {
    this.#loadingMore ??= this.#fetchMore().finally(() => (this.#loadingMore = null));
    return this.#loadingMore;
  }

  async #fetchMore() {
    const [filters, after] = [this.#filters, this.#next];
    if (!after) return false;
    // The button stays for another try, and the regular refresh reports a lost server.
    const page = await request("events", { query: { ...filters, after } }).catch(() => null);
    if (!page || filters !== this.#filters || after !== this.#next) return false;
    this.#next = page.next;
    this.#setEvents([...this.#events, ...page.events]);
    return true;
  }

  #setEvents(events) {
    this.#events = [...new Map(events.map((event) => [event.id, event])).values()];
    const kept = new Map();
    const reused = (key, build) => kept.set(key, kept.get(key) ?? this.#nodes.get(key) ?? build());
    for (const event of this.#events) {
      const day = dayOf(event.start);
      const heading = event.match
        ? [MATCHES[event.match]]
        : [dayName(day, this.#today), dateName(day)];
      reused(heading.join(), () => html("h2", {}, heading[0], html("span", {}, heading[1])));
      // An ongoing event's end moves all the time, which is no reason to load its picture again.
      const look = JSON.stringify({ ...event, end: event.ongoing || event.end });
      reused(look, () => card(event, this.onOpen));
    }
    if (!events.length) reused(JSON.stringify(this.#filters), () => this.#empty());
    this.#nodes = kept;
    this.#place([...kept.values()]);
  }

  /** Move as little as possible, so that focus and scroll position survive a refresh. */
  #place(nodes) {
    const grid = byId("results");
    const wanted = new Set(nodes);
    for (const child of [...grid.children]) if (!wanted.has(child)) child.remove();
    let next = grid.firstChild;
    for (const node of nodes) {
      if (node === next) next = next.nextSibling;
      else grid.insertBefore(node, next);
    }
    byId("more").hidden = !this.#next;
  }

  #empty() {
    if (!Object.values(this.#filters).some(Boolean)) {
      return notice(
        "camera",
        "No events yet",
        "Events appear here as they are recorded, from a camera or from files:",
        html("code", {}, "kvision watch URL --store DIR"),
        html("code", {}, "kvision tag VIDEOS --store DIR"),
      );
    }
    const advice = this.#filters.plate
      ? "Try a shorter part of the plate, or ? for a character that you are not sure of."
      : "Try a longer period, or another camera or kind.";
    const clear = html("button", { onclick: this.onClear }, "Clear the filters");
    return notice("search", "No event matches", advice, clear);
  }
}

function card(event, onOpen) {
  const plates = event.plates.toSorted((a, b) => !a.match - !b.match);
  const crops = plates.filter((plate) => plate.crop).slice(0, 3);
  const onclick = (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    onOpen(event.id);
  };
  const address = new URLSearchParams(location.search);
  address.set("event", event.id);
  // Matches are grouped by closeness and not by day, so each needs its date.
  const date = event.match && html("span", { class: "date" }, dateName(dayOf(event.start)));
  return html(
    "a",
    {
      class: "panel card",
      href: `?${address}`,
      "data-kind": event.kind,
      "data-id": event.id,
      onclick,
    },
    html(
      "div",
      { class: "thumbnail" },
      icon(event.kind === "offline" ? "no-camera" : "camera"),
      event.thumbnail && picture(event.thumbnail),
      kindLabel(event.kind, "badge"),
      event.ongoing
        ? html("span", { class: "badge length ongoing" }, "Ongoing")
        : html("span", { class: "badge length" }, length(event)),
      html(
        "div",
        { class: "crops" },
        crops.map((plate) => picture(plate.crop)),
      ),
    ),
    html(
      "div",
      { class: "caption" },
      html(
        "div",
        {},
        html("time", { datetime: event.start }, date, clockOf(event.start)),
        html("span", { class: "muted", title: event.camera }, event.camera),
      ),
      plates.length > 0 &&
        html(
          "span",
          { class: `plate-text ${plates[0].match ? "matched" : ""}` },
          plates[0].text,
          plates.length > 1 && html("small", {}, ` +${plates.length - 1}`),
        ),
    ),
  );
}

function picture(src) {
  return html("img", { loading: "lazy", src, alt: "", onerror: ({ target }) => target.remove() });
}

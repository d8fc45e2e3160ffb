// Read the plates in a photo that is dropped, pasted or chosen.

import { request } from "./api.js";
import { byId, html, iconButton, makeClosable, notice, svg } from "./dom.js";
import { percent, sentence, size } from "./format.js";

const dialog = byId("photo");

export class PhotoReader {
  maxBytes = Infinity;
  #file = null;

  constructor({ onFind }) {
    this.onFind = onFind;
    makeClosable(dialog);
    const chooser = byId("photo-file");
    byId("choose-photo").onclick = () => chooser.click();
    chooser.onchange = () => {
      this.#read(chooser.files[0]);
      chooser.value = "";
    };
    addEventListener("paste", (paste) => this.#read(paste.clipboardData.files[0]));
    addEventListener("dragover", (drag) => {
      if (!drag.dataTransfer.types.includes("Files")) return;
      drag.preventDefault();
      byId("drop-hint").hidden = false;
    });
    addEventListener(
      "dragleave",
      (drag) => drag.relatedTarget || (byId("drop-hint").hidden = true),
    );
    addEventListener("drop", (drop) => {
      byId("drop-hint").hidden = true;
      if (!drop.dataTransfer.files.length) return;
      drop.preventDefault();
      this.#read(drop.dataTransfer.files[0]);
    });
  }

  async #read(file) {
    if (!file) return;
    this.#file = file;
    byId("player").close();
    byId("photo-name").textContent = file.name;
    show(notice(null, "Reading…"), []);
    if (!dialog.open) dialog.showModal();
    try {
      if (file.size > this.maxBytes)
        throw new Error(`larger than ${size(this.maxBytes)}, the limit`);
      const answer = await request("read", { method: "POST", query: { preview: 1 }, body: file });
      if (file === this.#file) show(outlined(answer), this.#plates(answer.plates));
    } catch (error) {
      if (file === this.#file)
        show(notice("warning", "This file cannot be read", sentence(error.message)), []);
    }
  }

  #plates(plates) {
    if (!plates.length) {
      return [
        html(
          "p",
          { class: "muted" },
          "No plate could be read. A closer or sharper photo may help.",
        ),
      ];
    }
    return plates.map(({ text, confidence, region, color }) => {
      const find = () => {
        dialog.close();
        this.onFind(text);
      };
      const facts = [`${percent(confidence)} sure`, region.toUpperCase(), color];
      return html(
        "div",
        { class: "plate" },
        html(
          "div",
          { class: "plate-row" },
          html("span", { class: "plate-text" }, text),
          iconButton("search", `Find ${text}`, find),
        ),
        html("small", {}, facts.filter(Boolean).join(" · ")),
      );
    });
  }
}

function show(picture, plates) {
  byId("photo-stage").replaceChildren(picture);
  byId("photo-plates").replaceChildren(...plates);
}

function outlined({ width, height, preview, plates }) {
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "The photo, with its plates outlined",
    },
    svg("image", { href: preview, width, height }),
    plates.map((plate) => svg("polygon", { points: plate.corners.join(" ") })),
  );
}

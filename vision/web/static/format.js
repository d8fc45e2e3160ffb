// Words and numbers for people. Times are shown as the server wrote them, in its zone: the same
// clock that typed times mean, wherever the browser is.

export const KINDS = {
  motion: "Motion",
  occluded: "Occluded",
  moved: "Moved",
  defocused: "Defocused",
  offline: "Offline",
};

const DAY_MS = 86_400_000;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

export const dayOf = (iso) => iso.slice(0, 10);
export const clockOf = (iso) => iso.slice(11, 19);
export const secondsBetween = (start, end) => (Date.parse(end) - Date.parse(start)) / 1000;
// Nearly all is not all, so only a whole share is rounded up to 100%.
export const percent = (share) => `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`;
// The first call of toLocaleString loads a locale, which would delay the first view.
export const count = (number, noun) =>
  `${String(number).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${number === 1 ? "" : "s"}`;

export function addDays(day, days) {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

export function dateName(day) {
  const date = new Date(day);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
}

export function dayName(day, today) {
  if (day === today) return "Today";
  return addDays(day, 1) === today ? "Yesterday" : WEEKDAYS[new Date(day).getUTCDay()];
}

export function length(event) {
  const seconds = Math.round(secondsBetween(event.start, event.end));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return minutes < 2880 ? `${+(minutes / 60).toFixed(1)} h` : `${Math.round(minutes / 1440)} days`;
}

export function size(bytes) {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes || 1) / 3), 1), 4);
  const value = bytes / 1000 ** power;
  return `${+value.toFixed(value < 10 ? 1 : 0)} ${"kMGT"[power - 1]}B`;
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

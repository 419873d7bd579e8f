// Requests, elements and boards. Text from games and files only ever enters the page as text.
export const get = id => document.getElementById(id);
export const percent = (share, digits = 0) => share === null ? "–" : `${(100 * share).toFixed(digits)}%`;
export const state = {attributes: [], lists: [], valid: false, savedText: ""};
export const text = () => get("text").value;

const SUPPORTS = ["0.002", "0.005", "0.01", "0.02", "0.03", "0.05", "0.07", "0.1", "0.15", "0.2", "0.3", "0.5"];
export const support = () => SUPPORTS[get("support").value];

export async function ask(action, given = {}) {
  const options = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(given)};
  const reply = await fetch(`/api/${action}`, options).catch(() => {
    throw new Error("The workbench does not answer. Is it still running in your terminal? Download keeps your text.");
  });
  if (reply.ok) return reply.json();
  const {error} = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The request failed (${reply.status}).`), {status: reply.status});
}

export function warn(message, ...remedies) {
  get("alert").hidden = !message;
  get("alert").firstChild.textContent = message && message[0].toUpperCase() + message.slice(1);
  get("remedies").replaceChildren(...remedies, button("Dismiss", () => warn("")));
}

// Runs work that fills a part of the page. Of several under way, only the latest may show its result.
const latest = new Map();
export async function filling(part, work) {
  const turn = Symbol(), current = () => latest.get(part) === turn;
  latest.set(part, turn);
  part.setAttribute("aria-busy", true);
  try {
    await work(current);
  } catch (error) {
    if (current()) warn(error.message);
  } finally {
    if (current()) part.setAttribute("aria-busy", false);
  }
}

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const button = (label, onclick, properties = {}) => make("button", {type: "button", onclick, ...properties}, label);

export function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// A diagram that the server drew. It holds nothing from games or files.
export const diagram = svg => make("template", {innerHTML: svg}).content.firstChild;

export const corner = square => [square.charCodeAt(0) - 97, 8 - square[1]];

export function drawPieces(pieces) {
  const ranks = [..."87654321"].map(rank => [..."abcdefgh"].map(file => pieces[file + rank] ?? "1").join(""));
  return drawFen(ranks.join("/"));
}

export function squareButton(square, label, onclick) {
  const [x, y] = corner(square), element = button("", onclick, {title: label, ariaLabel: label});
  Object.assign(element.style, {left: `${12.5 * x}%`, top: `${12.5 * y}%`});
  return element;
}

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  make("a", {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

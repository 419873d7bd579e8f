// Elements, numbers and messages. Text from games and files only ever enters the page as text.
export const get = id => document.getElementById(id);
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// Squares, moves and the names of files keep their small letters.
export const capitalised = text => /^([a-h][-1-8]|\S*\.\w)/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);

// Modules tell each other of "place", "selection", "text", "check", "chosen" and "trouble".
const events = new EventTarget();
export const emit = name => events.dispatchEvent(new Event(name));
export const on = (names, listener) => names.split(" ").forEach(name => events.addEventListener(name, () => listener()));

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const button = (label, onclick, properties = {}) => make("button", {type: "button", onclick, ...properties}, label);
export const faint = (...children) => make("p", {className: "faint"}, ...children);
export const row = (...children) => make("div", {className: "row"}, ...children);

// A diagram that the server drew, with all its text escaped.
export const diagram = svg => make("template", {innerHTML: svg}).content.firstChild;

// The banner has one message at a time. Its `topic` lets whatever raised it take it down, and nothing else.
let shownTopic = null;
export function warn(message, {topic = "", remedies = [], calm = false} = {}) {
  shownTopic = topic;
  Object.assign(get("alert"), {hidden: false, className: calm ? "calm" : ""});
  get("alert").firstChild.textContent = capitalised(message);
  get("remedies").replaceChildren(...remedies, button("Dismiss", () => unwarn(topic)));
}

export const isWarning = topic => topic === shownTopic && !get("alert").hidden;

export function unwarn(topic) {
  if (topic === shownTopic) get("alert").hidden = true;
}

export function confirmed(question, action) {
  const dialog = get("confirming");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".main").textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => { dialog.onclose = () => resolve(dialog.returnValue === "yes"); });
}

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  make("a", {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Whether a key press belongs to a field, or to a dialog, rather than to the page.
export const isTyping = event => Boolean(event.target.closest("input:not([type=checkbox], [type=range]), textarea"));
export const isInDialog = () => Boolean(document.querySelector("dialog[open]"));

// A double click acts once, whatever has come under the pointer by then. Buttons marked `data-repeats` are
// meant to be clicked fast. So are those marked `data-answers`, but not faster than a question can be read.
const BOUNCE_MS = 250;
let lastClick = 0;
addEventListener("click", event => {
  const target = event.target.closest("button"), wait = event.timeStamp - lastClick;
  lastClick = event.timeStamp;
  if (event.detail < 2 || !target || "repeats" in target.dataset || ("answers" in target.dataset && wait > BOUNCE_MS)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

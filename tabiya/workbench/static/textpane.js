// The files as text, with line numbers and their mistakes marked.
import {button, get, make, on} from "./dom.js";
import {change, checked, choose, chosen, files, firstError, isChecked, work} from "./drafts.js";

const PLACEHOLDERS = {
  lists: "Your lists appear here as you click.\nYou can also type them, or edit them here.",
  rules: "The concepts that you name appear here.",
};
let file = "lists";

const caretLine = () => work[file].slice(0, get("text").selectionStart).split("\n").length;
const isOn = (list, line) => list.lines[0] <= line && line <= list.lines[1];

function offsetOf(fault) {
  const lines = work[file].split("\n"), line = Math.min(fault.line ?? 1, lines.length) - 1;
  const before = [...lines[line]].slice(0, (fault.column ?? 1) - 1).join("");  // columns count characters
  return lines.slice(0, line).reduce((sum, text) => sum + text.length + 1, 0) + before.length;
}

function followScroll() {
  get("marks").scrollTo(get("text").scrollLeft, get("text").scrollTop);
  get("numbers").scrollTop = get("text").scrollTop;
}

function reveal(line) {
  const area = get("text"), height = parseFloat(getComputedStyle(area).lineHeight), top = (line - 1) * height;
  if (top < area.scrollTop || top + 2 * height > area.scrollTop + area.clientHeight) area.scrollTop = top - height;
}

function showMarks() {
  const source = work[file], faults = isChecked() ? checked.faults.filter(fault => fault.file === file && fault.line) : [], parts = [];
  const list = isChecked() && file === "lists" && !firstError("lists") && checked.lists[chosen];
  let at = 0;
  for (const fault of faults.toSorted((a, b) => offsetOf(a) - offsetOf(b))) {
    const start = offsetOf(fault) - Number(!(source[offsetOf(fault)] ?? "").trim());
    if (start < at) continue;
    parts.push(source.slice(at, start), make("mark", {className: fault.error ? "" : "doubt"}, source.slice(start, at = start + fault.width)));
  }
  get("marks").replaceChildren(...parts, `${source.slice(at)}\n\n`);
  const styleOf = line => faults.some(fault => fault.error && fault.line === line) ? "faulty" : list && isOn(list, line) ? "chosen" : "";
  get("numbers").replaceChildren(...source.split("\n").map((_, index) => make("div", {className: styleOf(index + 1)}, index + 1)), "\n\n");
  followScroll();
}

// Keeps the caret at the end of whatever an undo or a click has changed.
function showText() {
  const area = get("text"), [old, text] = [area.value, work[file]];
  area.placeholder = PLACEHOLDERS[file];
  if (old !== text) {
    let same = 0;
    while (same < Math.min(old.length, text.length) && old.at(-1 - same) === text.at(-1 - same)) same++;
    area.value = text;
    const caret = old ? text.length - same : 0;
    area.setSelectionRange(caret, caret);
    reveal(caretLine());
  }
  showMarks();
}

function open(wanted) {
  if (file !== wanted) get("text").value = "";
  file = wanted;
  for (const tab of get("files").children) tab.ariaPressed = tab.value === file;
  showText();
}

function goTo(fault) {
  open(fault.file);
  get("text").focus();
  get("text").setSelectionRange(offsetOf(fault), offsetOf(fault) + fault.width);
  reveal(fault.line ?? 1);
}

function showFaults() {
  const where = fault => (files.rules ? `${files[fault.file].name ?? "The lists"}, line` : "Line");
  const label = fault => `${fault.line ? `${where(fault)} ${fault.line}:` : "The file"} ${fault.message}`;
  get("faults").replaceChildren(...checked.faults.map(fault =>
    make("li", {className: fault.error ? "" : "doubt"}, button(label(fault), () => goTo(fault), {className: "link"}))));
}

// The board edits the list that the caret is in.
function followCaret() {
  if (file !== "lists" || document.activeElement !== get("text") || !isChecked() || firstError("lists")) return;
  const line = caretLine(), index = checked.lists.findIndex(list => isOn(list, line));
  if (index >= 0 && !(checked.lists[chosen] && isOn(checked.lists[chosen], line))) choose(index);
}

export function startTextPane() {
  const area = get("text");
  get("files").hidden = !files.rules;
  get("files").append(...Object.keys(files).map(name => button(files[name].name ?? "The lists", () => open(name), {value: name})));
  area.readOnly = false;  // anything typed before this would have been overwritten
  area.oninput = () => change("typing", {[file]: area.value}, {typing: true});
  area.onscroll = followScroll;
  area.onclick = area.onkeyup = followCaret;
  on("text", showText);
  on("check", () => { showFaults(); followCaret(); showMarks(); });
  on("chosen", () => {
    showMarks();
    if (file === "lists" && document.activeElement !== area && checked?.lists[chosen]) reveal(checked.lists[chosen].lines[0]);
  });
  open("lists");
}

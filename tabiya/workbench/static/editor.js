// The list file: as text, and as pieces to click. The text is the truth, and the board follows it.
import {ask, button, download, drawPieces, filling, get, make, squareButton, state, text, warn} from "./common.js";

let onChange, stamp, file, chosen = 0, edits = Promise.resolve(), typing;
export const chosenList = () => chosen < state.lists.length ? chosen : -1;
const membersOf = index => state.lists[index] ? [state.lists[index].key, ...state.lists[index].attributes] : [];

function drawChoice() {
  const members = membersOf(chosen), options = state.lists.map((list, index) => new Option(`${index + 1}. ${list.key}: ${list.attributes.join(" ")}`));
  get("which").replaceChildren(...options, ...members.length ? [] : [new Option("a new list")]);
  get("which").selectedIndex = chosen;
  get("delete").disabled = !members.length;
  for (const element of get("picker").querySelectorAll("button")) {
    element.setAttribute("aria-pressed", members.includes(element.dataset.name));
    element.classList.toggle("key", members[0] === element.dataset.name);
  }
  get("hint").textContent = members.length ? `The key is ${members[0]}, in orange. Click pieces to add them or take them out.` : "Click the piece that is the key of a new list.";
}

function drawFaults(faults) {
  const source = text(), lines = source.split("\n"), parts = [];
  const offset = fault => lines.slice(0, (fault.line ?? 1) - 1).reduce((sum, line) => sum + line.length + 1, 0) + (fault.column ?? 1) - 1;
  let at = 0;
  for (const fault of faults.filter(fault => fault.line).sort((a, b) => offset(a) - offset(b))) {
    const start = offset(fault) - Number(!(source[offset(fault)] ?? "").trim());
    if (start < at) continue;
    parts.push(source.slice(at, start), make("mark", {className: fault.error ? "" : "doubt"}, source.slice(start, at = start + fault.width)));
  }
  get("marks").replaceChildren(...parts, source.slice(at) + "\n\n");
  get("marks").scrollTo(get("text").scrollLeft, get("text").scrollTop);
  const goTo = fault => { get("text").focus(); get("text").setSelectionRange(offset(fault), offset(fault) + fault.width); };
  const label = fault => (fault.line ? `Line ${fault.line}: ` : "The file ") + fault.message;
  get("faults").replaceChildren(...faults.slice(0, 5).map(fault => make("li", {}, button(label(fault), () => goTo(fault), {className: "link"}))));
}

const showSaved = () => get("saved").value = text() !== state.savedText ? "Not saved yet" : stamp ? `Saved in ${file}` : "";

function check() {
  showSaved();
  return filling(get("faults"), async current => {
    const found = await ask("check", {text: text()});
    if (!current()) return;
    Object.assign(state, {lists: found.lists, valid: !found.faults.some(fault => fault.error)});
    chosen = Math.min(chosen, state.lists.length);
    drawFaults(found.faults);
    drawChoice();
    onChange();
  });
}

export function setText(value) {
  get("text").value = value;
  return check();
}

// Edits wait their turn, so that quick clicks all count. `change` maps the list's members to its new ones.
export function edit(index, change) {
  edits = edits.then(async () => {
    const before = text(), found = await ask("edit", {text: before, index, members: change(membersOf(index))});
    if (text() === before) await setText(found.text);
  }).catch(error => warn(error.message));
}

async function load() {
  const found = await ask("state");
  ({stamp, file} = found);
  state.savedText = found.text;
  warn("");
  return found;
}

export async function save() {
  if (!file) return download("lists.pl", state.savedText = text());
  const saving = text();
  try {
    ({stamp} = await ask("save", {text: saving, stamp}));
    state.savedText = saving;
    showSaved();
    onChange();
  } catch (error) {
    const theirs = button("Load that version, and drop mine", async () => setText((await load()).text));
    warn(error.message, ...error.status === 409 ? [button("Download mine", () => download(file, text())), theirs] : []);
  }
}

export async function startEditor(changed) {
  const found = await load(), toggled = name => members => members.includes(name) ? members.filter(other => other !== name) : [...members, name];
  onChange = changed;
  Object.assign(state, {attributes: found.attributes, hasFile: Boolean(file), ruleFile: found.rule_file});
  get("picker").append(drawPieces(Object.fromEntries(found.attributes.map(attribute => [attribute.square, attribute.piece]))));
  found.attributes.forEach(attribute => {
    const element = squareButton(attribute.square, `${attribute.title} (${attribute.name})`, () => edit(chosen, toggled(attribute.name)));
    element.dataset.name = attribute.name;
    get("picker").append(element);
    if (attribute.gone > 0.5) get("picker").querySelector(`use[x="${45 * (attribute.square.charCodeAt(0) - 97)}"][y="${45 * (8 - attribute.square[1])}"]`).setAttribute("opacity", .4);
  });
  const choose = index => { chosen = index; drawChoice(); if (get("only").checked) onChange(); };
  get("which").onchange = () => choose(get("which").selectedIndex);
  get("new").onclick = () => choose(state.lists.length);
  get("delete").onclick = () => edit(chosen, () => []);
  get("text").oninput = () => { clearTimeout(typing); get("marks").replaceChildren(); showSaved(); typing = setTimeout(check, 100); };
  get("text").onscroll = () => get("marks").scrollTo(get("text").scrollLeft, get("text").scrollTop);
  get("save").hidden = !file;
  get("save").onclick = save;
  get("download").onclick = () => download(file ?? "lists.pl", text());
  addEventListener("keydown", event => { if ((event.ctrlKey || event.metaKey) && event.key === "s") { event.preventDefault(); save(); } });
  addEventListener("beforeunload", event => { if (text() !== state.savedText) event.preventDefault(); });
  await setText(found.text);
  return found;
}

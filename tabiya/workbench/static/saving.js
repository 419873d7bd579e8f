// Save, Download, Undo and Redo, by click and by key.
import {ask} from "./api.js";
import {button, download, get, isInDialog, isTyping, on, unwarn, warn} from "./dom.js";
import {change, files, history, inTurn, redo, store, undo, work} from "./drafts.js";

const nameOf = file => files[file].name ?? "lists.pl";
const unsaved = () => Object.keys(files).filter(file => work[file] !== files[file].text);

function showStatus() {
  const written = Object.values(files).filter(file => file.stamp).map(file => file.name);
  const status = unsaved().length ? "Not saved yet" : written.length ? `Saved in ${written.join(" and ")}` : "";
  Object.assign(get("saved"), {value: status, title: status, className: unsaved().length ? "unsaved" : ""});
  for (const [id, steps, keys] of [["undo", history.past, "Ctrl-Z"], ["redo", history.future, "Ctrl-Y"]]) {
    Object.assign(get(id), {ariaDisabled: !steps.length, title: steps.length ? `${get(id).textContent} ${steps.at(-1).label} (${keys})` : ""});
  }
}

function record(file, text, stamp) {
  Object.assign(files[file], {text, stamp});
  store();
  showStatus();
}

function downloadFile(file) {
  download(nameOf(file), work[file]);
  if (!files[file].name) record(file, work[file], "");
}

function offerRemedies(file, {message, details = {}}) {
  const overwrite = label => button(label, () => { files[file].stamp = details.stamp; save(); });
  const load = button("Load that version", () => inTurn(() => {
    change(`loading ${nameOf(file)}`, {[file]: details.text});
    record(file, details.text, details.stamp);
    warn("That version is loaded. Undo brings yours back.", {topic: "save", calm: true});
  }));
  const choices = {missing: [overwrite("Save it there again")], changed: [load, overwrite("Save mine over it")]}[details.conflict] ?? [];
  warn(message, {topic: "save", remedies: [...choices, button("Download mine", () => downloadFile(file))]});
}

// A file that has not been edited is saved too, unless another editor has changed it: there is nothing to lose.
function save() {
  return inTurn(async () => {
    for (const file of Object.keys(files)) {
      const text = work[file], isEdited = text !== files[file].text;
      try {
        if (!files[file].name && isEdited) downloadFile(file);
        else if (files[file].name && (isEdited || text)) record(file, text, (await ask("save", {file, text, stamp: files[file].stamp})).stamp);
      } catch (error) {
        if (isEdited || error.details?.conflict !== "changed") return offerRemedies(file, error);
        change(`loading ${nameOf(file)}`, {[file]: error.details.text});
        record(file, error.details.text, error.details.stamp);
      }
    }
    unwarn("save");
  });
}

export function startSaving() {
  const hasFile = Object.values(files).some(file => file.name);
  get("save").hidden = !hasFile;
  get("download").classList.toggle("main", !hasFile);
  get("save").onclick = save;
  get("download").onclick = () => inTurn(() => Object.keys(files).filter(file => file === "lists" || work[file]).forEach(downloadFile));
  get("undo").onclick = undo;
  get("redo").onclick = redo;
  addEventListener("keydown", event => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    const key = event.key.toLowerCase(), isOtherField = isTyping(event) && event.target !== get("text");
    const action = key === "s" ? save : isOtherField || isInDialog() ? null : {z: event.shiftKey ? redo : undo, y: redo}[key];
    if (!action) return;
    event.preventDefault();
    action();
  });
  get("text").addEventListener("beforeinput", event => {  // the browser's own menu
    const action = {historyUndo: undo, historyRedo: redo}[event.inputType];
    if (!action) return;
    event.preventDefault();
    action();
  });
  // The browser keeps the work for this address, but the next workbench may get another port.
  addEventListener("beforeunload", event => { if (unsaved().length) event.preventDefault(); });
  on("text", showStatus);
  showStatus();
}

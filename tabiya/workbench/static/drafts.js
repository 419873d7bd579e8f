// The expert's work: both files' texts and the marked examples, with their history. The text is the truth.
import {ask, context} from "./api.js";
import {button, emit, warn, unwarn} from "./dom.js";
import {keep, recall} from "./storage.js";

const KEPT_STEPS = 500, STORED_CHARACTERS = 500_000, TYPING_PAUSE_MS = 1000, CHECK_DELAY_MS = 120;

export let work = {lists: "", rules: "", examples: []};
export let chosen = 0;  // the list that the board edits; one past the last is a new list
export let checked = null;  // the latest reply of `check`, with the `work` that it is about
export const history = {past: [], future: []};
export const files = {};  // for "lists" and "rules": its `name`, and its `text` and `stamp` when last read or saved

let queue = Promise.resolve(), lastTyped = 0, checkTimer, checking = null;

export const isChecked = () => checked?.work.lists === work.lists && checked.work.rules === work.rules;
export const firstError = file => checked.faults.find(fault => fault.error && (!file || fault.file === file));
export const membersOf = list => list ? [list.key, ...list.attributes] : [];
// The lists alone, so that a comment or a name changes nothing that is worked out from them.
export const listsKey = () => JSON.stringify([checked.lists.map(membersOf), checked.computed]);

export function store() {
  const room = Math.floor(STORED_CHARACTERS / JSON.stringify(work).length / 2);
  const latest = steps => steps.slice(Math.max(steps.length - room, 0));
  const isKept = keep("work", {work, chosen, files, past: latest(history.past), future: latest(history.future)});
  if (!isKept) warn("This browser cannot keep your work across a reload, so save it often.", {topic: "storage"});
}

export function choose(index) {
  chosen = index;
  store();
  emit("chosen");
}

function takeCheck(reply, about) {
  checked = {...reply, work: about};
  if (!firstError("lists")) chosen = Math.min(chosen, checked.lists.length);
  unwarn("check");
  emit("check");
}

// Resolves once `checked` is about the texts as they stand.
export async function settle() {
  while (!isChecked()) {
    clearTimeout(checkTimer);
    const about = work;
    if (checking?.about !== about) checking = {about, reply: ask("check", {text: about.lists})};
    const {reply} = checking;
    try {
      const found = await reply;
      if (work === about && !isChecked()) takeCheck(found, about);
    } finally {
      if (checking?.reply === reply) checking = null;
    }
  }
}

export const recheck = () => settle().catch(error => warn(error.message, {topic: "check", remedies: [button("Try again", recheck)]}));

function become(next, {check = null, delay = 0} = {}) {
  work = next;
  if (files.rules) context.rule_text = work.rules;
  store();
  emit("text");
  clearTimeout(checkTimer);
  if (check) takeCheck(check, work);
  else if (isChecked()) emit("check");
  else checkTimer = setTimeout(recheck, delay);
}

// One step that Undo takes back. Typing without a pause is one step.
export function change(label, changes, {typing = false, check = null} = {}) {
  const next = {...work, ...changes};
  if (JSON.stringify(next) === JSON.stringify(work)) return;
  if (!typing || Date.now() - lastTyped > TYPING_PAUSE_MS) history.past = [...history.past.slice(1 - KEPT_STEPS), {work, chosen, label}];
  history.future = [];
  lastTyped = typing ? Date.now() : 0;
  become(next, {check, delay: typing ? CHECK_DELAY_MS : 0});
}

// Clicks wait their turn, so that quick ones all count, and in order.
export function inTurn(action) {
  const result = queue.then(action);
  queue = result.catch(() => {});
  return result;
}

export const act = action => inTurn(action).then(() => unwarn("edit"), error => warn(error.message, {topic: "edit"}));

// Has the server rewrite the texts. If they were typed in meanwhile, it asks again rather than lose the typing.
// `request` gives the reply, or nothing to leave them alone. Returns whether it gave one.
export async function rewrite(label, request) {
  for (;;) {
    await settle();
    const before = work, reply = await request();
    if (!reply) return false;
    if (work.lists !== before.lists || work.rules !== before.rules) continue;
    change(label, {lists: reply.text, rules: reply.rule_text ?? work.rules}, {check: reply.faults && reply});
    return true;
  }
}

function travel(from, to) {
  const step = history[from].pop();
  if (!step) return;
  history[to].push({work, chosen, label: step.label});
  [chosen, lastTyped] = [step.chosen, 0];
  become(step.work);
}

export const undo = () => act(() => travel("past", "future"));
export const redo = () => act(() => travel("future", "past"));

// Unsaved work from before a reload comes back, with the stamp that it started from, so Save still sees a clash.
export function startDrafts(state) {
  const onDisk = {lists: {name: state.file, text: state.text, stamp: state.stamp}};
  if (state.rule_file) onDisk.rules = {name: state.rule_file, text: state.rule_text, stamp: state.rule_stamp};
  const kept = recall("work"), texts = {};
  for (const [file, found] of Object.entries(onDisk)) {
    const isUnsaved = kept && kept.work[file] !== kept.files[file].text && kept.work[file] !== found.text;
    files[file] = isUnsaved ? kept.files[file] : found;
    texts[file] = isUnsaved ? kept.work[file] : found.text;
  }
  if (kept) {
    Object.assign(history, {past: kept.past, future: kept.future});
    ({work, chosen} = kept);
    change("loading the file", texts);
  }
  become({...work, ...texts});
}

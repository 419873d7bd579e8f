// The work that the server keeps on disk, by name. Each entry has versions, and a tab replaces only the one that it
// went on from, so two tabs never lose each other's. What the server has not yet taken waits in the browser.
import {ask} from "./api.js";
import {emit} from "./dom.js";

const MOST_REPLACED = 100;
export let trouble = null;  // why the disk could not be reached, until it is

let prefix = "", onDisk = {}, sending = null;
const held = {};  // the version that this tab goes on from
const unsent = {};
const onlyHere = new Set();  // names whose version another tab replaced before this one was reloaded
const passed = new Set();  // the ids that this tab has held or replaced

// A browser may have no room, or allow no storage. The disk is what counts.
export function inBrowser(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export const hasUnsent = () => Object.keys(unsent).length > 0;
export const recall = name => structuredClone(held[name]?.value ?? null);
export const others = name => (onDisk[name] ?? []).filter(({id}) => !passed.has(id));
export const isReplaced = name => !unsent[name] && !onDisk[name]?.some(({id}) => id === held[name]?.id);

// Goes on from another version, and leaves this tab's where it is.
export function hold(name, version) {
  passed.delete(held[name]?.id);
  passed.add(version.id);
  onlyHere.delete(name);
  held[name] = version;
  inBrowser(() => sessionStorage.setItem(prefix + name, JSON.stringify(version)));
}

// The value takes the place of this tab's version, and of the `absorbed` ones. With null, nothing does.
export function keep(name, value, absorbed = []) {
  const text = JSON.stringify(value), isSame = text === JSON.stringify(held[name]?.value ?? null);
  if (!onlyHere.delete(name) && isSame && !absorbed.length) return;
  const waiting = unsent[name], version = {id: crypto.randomUUID(), value: JSON.parse(text)};
  // One that waited may have been sent meanwhile, by this tab or by a new one.
  const earlier = (waiting?.replaces ?? []).filter((_, place, all) => place < MOST_REPLACED || place >= all.length - MOST_REPLACED);
  const replaces = [...earlier, ...held[name] ? [held[name].id] : [], ...absorbed.map(({id}) => id)];
  for (const id of [...replaces, version.id]) passed.add(id);
  held[name] = version;
  unsent[name] = {name, ...version, replaces};
  inBrowser(() => localStorage.removeItem(`${prefix}unsent-${waiting?.id}`));
  inBrowser(() => localStorage.setItem(`${prefix}unsent-${version.id}`, JSON.stringify(unsent[name])));
  inBrowser(() => sessionStorage.removeItem(prefix + name));
  inBrowser(() => sessionStorage.setItem(prefix + name, JSON.stringify(version)));
  if (!trouble) send();
}

export const post = ({name, id, value, replaces}) => ask("keep", {name, id, value, replaces});

async function sendAll() {
  while (hasUnsent()) {
    await Promise.all(Object.values(unsent).map(async entry => {
      await post(entry);
      const {name, id, value, replaces} = entry;
      onDisk[name] = [...(onDisk[name] ?? []).filter(version => !replaces.includes(version.id)), {id, value}];
      inBrowser(() => localStorage.removeItem(`${prefix}unsent-${id}`));
      if (unsent[name] === entry) delete unsent[name];
      else unsent[name].replaces = unsent[name].replaces.filter(other => !replaces.includes(other));
    }));
  }
}

function setTrouble(error) {
  trouble = error;
  emit("trouble");
}

// Resolves, with whether all is on disk, once the server has answered.
export function send() {
  sending ??= sendAll().then(() => true, error => { setTrouble(error); return false; }).finally(() => {
    sending = null;
    if (hasUnsent() && !trouble) send();
  });
  return sending;
}

// What is on disk now, as the route `kept` gives it. Null if that is not known.
export async function lookAtDisk() {
  try {
    if (!await send()) return null;
    const before = Object.values(held), found = await ask("kept");
    if (trouble) setTrouble(null);
    if (hasUnsent() || Object.values(held).some(version => !before.includes(version))) return null;
    Object.assign(onDisk, found.versions);
    return found;
  } catch (error) {
    setTrouble(error);
    return null;
  }
}

// A tab that is reloaded goes on from its own versions, and a new one from the latest. Returns the reply of `kept`.
export async function openStorage(filesId) {
  prefix = `tabiya-2-${filesId}-`;
  for (const key of inBrowser(() => Object.keys(localStorage).filter(key => key.startsWith(`${prefix}unsent-`))) ?? []) {
    const entry = inBrowser(() => JSON.parse(localStorage.getItem(key)));
    if (entry) await post(entry).then(() => localStorage.removeItem(key), setTrouble);
  }
  const found = await ask("kept", {everything: true});
  onDisk = found.versions;
  for (const [name, versions] of Object.entries(onDisk)) {
    const own = inBrowser(() => JSON.parse(sessionStorage.getItem(prefix + name))), version = own?.value ? own : versions.at(-1);
    if (version) passed.add((held[name] = version).id);
    if (version && isReplaced(name)) onlyHere.add(name);
  }
  return found;
}

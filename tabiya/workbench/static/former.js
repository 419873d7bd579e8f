// Work that a release before the store on disk left in the browser. It is moved to the disk when it is found.
import {inBrowser, post} from "./storage.js";

// That release did not record which version of the file an earlier text came from, so Save will ask.
const UNKNOWN = {text: "", stamp: "unknown"};

function entriesOfWork({work, chosen, files, past, future}) {
  const isBehind = future.some(({label}) => label.startsWith("loading"));
  const drafts = Object.entries(files).filter(([file, {text}]) => work[file] !== text)
    .map(([file, {text, stamp}]) => [file, {text: work[file], base: isBehind ? UNKNOWN : {text, stamp}}]);
  const steps = (list, from = work) => list.map((step, place) => {
    const next = list[place + 1]?.work ?? from, changed = Object.keys(files).filter(file => step.work[file] !== next[file]);
    const without = (some, others) => some.filter(one => !others.some(other => JSON.stringify(other) === JSON.stringify(one)));
    return {
      label: step.label, chosen: step.chosen, texts: Object.fromEntries(changed.map(file => [file, {text: step.work[file], base: UNKNOWN}])),
      marked: without(step.work.examples, next.examples), unmarked: without(next.examples, step.work.examples),
    };
  });
  const history = {chosen, past: steps(past), future: steps(future), texts: {}};
  return [...drafts, ["examples", work.examples.length ? work.examples : null], ["history", history]];
}

async function idOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return btoa(String.fromCharCode(...new Uint8Array(digest)));
}

// A tab's own copy goes last, so that the tab goes on from it. The same work always gets the same id.
export async function takeOverFormer(filesId) {
  for (const storage of inBrowser(() => [localStorage, sessionStorage]) ?? []) {
    for (const name of ["work", "guess", "quiz", "worth", "learned"]) {
      const key = `tabiya-1-${filesId}-${name}`, value = inBrowser(() => JSON.parse(storage.getItem(key)));
      const entries = value && inBrowser(() => name === "work" ? entriesOfWork(value) : [[name, value]]);
      if (!entries) continue;
      for (const [name, value] of entries) await post({name, id: await idOf(JSON.stringify(value)), value, replaces: []});
      storage.removeItem(key);
    }
  }
}

// Keeps the page in step with the disk, where another editor, tab or workbench may be at work, and tells of trouble.
import {button, get, isWarning, on, unwarn, warn} from "./dom.js";
import {absorbExamples, files, inTurn, recheck, seeFile, work} from "./drafts.js";
import {downloadFile, offerOtherDraft, saves} from "./toolbar.js";
import {hasUnsent, lookAtDisk, trouble} from "./storage.js";

const LOOK_EVERY_MS = 3000;
const told = new Set();
let run, shownTrouble = null;

function troubleWords() {
  const isServer = !trouble.status || trouble.status === 403 || trouble.details.conflict === "files";
  const kept = hasUnsent() ? "Your latest changes are not on disk yet: they are only in this browser." : "All your work until now is kept on disk.";
  if (!isServer) return `${trouble.message} ${kept}`;
  if (trouble.status === 403) return `${trouble.message} This tab then goes on by itself. ${kept}`;
  return `${trouble.status ? trouble.message : "The workbench has stopped."} ${kept} For this tab to go on, start it on the same files with --port ${location.port || 80}, and open the address that it prints.`;
}

function showTrouble() {
  const words = trouble && troubleWords(), texts = Object.keys(files).filter(file => work[file]);
  if (words === shownTrouble && (!words || get("alert").hidden || isWarning("trouble"))) return;
  shownTrouble = words;
  if (words) warn(words, {topic: "trouble", remedies: hasUnsent() && texts.length ? [button("Download the text", () => texts.forEach(downloadFile))] : []});
  else unwarn("trouble");
  if (!words) recheck();
}

function follow(found) {
  for (const file of Object.keys(files)) seeFile(file, found.files[file]);
  absorbExamples();
  offerOtherDraft();
  for (const notice of found.notices.filter(notice => !told.has(notice))) {
    told.add(notice);
    warn(notice, {topic: "unread"});
  }
}

async function look() {
  if (document.hidden && !hasUnsent()) return;
  const savesBefore = saves, found = await lookAtDisk();
  if (!found) return;
  if (found.run !== run) return location.reload();  // the games may be others, and so may every figure
  inTurn(() => saves === savesBefore && follow(found));
}

export function startWatching(found) {
  run = found.run;
  follow(found);
  on("trouble text", showTrouble);
  showTrouble();
  const lookOnAndOn = () => setTimeout(() => look().finally(lookOnAndOn), LOOK_EVERY_MS);
  lookOnAndOn();
  addEventListener("focus", look);
  addEventListener("visibilitychange", look);
  addEventListener("beforeunload", event => { if (hasUnsent()) event.preventDefault(); });
}

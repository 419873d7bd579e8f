// The dialog that names a concept, or renames it. It edits the text, so Undo takes it back and nothing is saved.
import {ask} from "./api.js";
import {capitalised, get} from "./dom.js";
import {inTurn, rewrite, work} from "./drafts.js";
import {say} from "./lists.js";

// `given` has a `pattern` to name, or the id of a `concept` to rename.
export function askName(given, description, title = "") {
  const dialog = get("naming");
  let isBusy = false;
  const showFault = (message = "", isClash = false) => {
    get("naming-fault").textContent = capitalised(message);
    get("replace").hidden = !isClash;
  };
  const submit = async confirmed => {
    if (isBusy) return;
    isBusy = true;
    const title = get("title").value;
    try {
      await inTurn(() => rewrite(`the name “${title}”`, () => ask(given.concept ? "rename" : "name", {...given, text: work.lists, title, confirmed})));
      if (get("replace").onclick === replace) dialog.close();
      say(`“${title.trim()}” is now under Names. It is not saved yet.`);
    } catch (error) {
      showFault(error.message, error.details?.conflict === "library");
    } finally {
      isBusy = false;
    }
  };
  const replace = () => submit(true);
  get("title").value = title;
  get("naming-about").textContent = description;
  showFault();
  get("title").oninput = () => showFault();
  get("cancel").onclick = () => dialog.close();
  get("replace").onclick = replace;
  dialog.querySelector("form").onsubmit = event => { event.preventDefault(); submit(false); };
  dialog.showModal();
  get("title").select();
}

// Changes to the chosen list. Each waits its turn, and acts on the list as it then stands.
import {ask} from "./api.js";
import {get} from "./dom.js";
import {act, checked, choose, chosen, firstError, membersOf, rewrite, settle, work} from "./drafts.js";

export const subjectOf = member => member.split(".")[0];
// "wN" is some white knight. It has no values of its own, so as a key it needs one of its relations.
export const isBareSubject = name => /^([wb]([PNBR]|Any)|white|black|move|prev|reply)$/.test(name);

export function say(message) {
  Object.assign(get("hint"), {textContent: message, className: "telling"});
}

// While a list is broken its place among the others is uncertain, so the board edits none.
function isBlocked() {
  const fault = firstError("lists");
  if (fault) say(`First mend ${fault.line ? `line ${fault.line}` : "the file"}, or press Undo. Until then the board changes no list.`);
  return Boolean(fault);
}

// `changed` maps the list's members to its new ones, or to nothing to leave it alone. Returns whether it did change.
export const editList = (label, changed, index = () => chosen) => rewrite(label, async () => {
  const members = !isBlocked() && changed(membersOf(checked.lists[index()]));
  return members && ask("edit", {text: work.lists, index: index(), members});
});

function without(members, name) {
  const [key, ...rest] = members.filter(member => member !== name);
  if (name === members[0]) return say("That is the key of this list, so it stays. Delete removes the whole list.");
  if (isBareSubject(key) && !rest.some(member => subjectOf(member) === key)) return say("The key needs one of its relations. Delete removes the whole list.");
  return [key, ...rest];
}

// The first relation of a new list brings its subject as the key.
export function withMember(members, name) {
  if (members.includes(name)) return members;
  return members.length || !name.includes(".") ? [...members, name] : [subjectOf(name), name];
}

export const toggle = name => act(() => editList("that click", members => members.includes(name) ? without(members, name) : withMember(members, name)));

export const makeKey = name => act(() => editList("the new key", ([key, ...rest]) =>
  [name, ...isBareSubject(key) ? [] : [key], ...rest.filter(member => member !== name)]));

export const newList = () => act(async () => {
  await settle();
  if (isBlocked()) return;
  get("only").checked = checked.lists.length > 0;  // or the other lists' concepts would bury its own
  choose(checked.lists.length);
});

export const deleteList = () => act(async () => {
  if (!await editList("deleting the list", members => members.length > 0 && [])) return;
  choose(Math.max(Math.min(chosen, checked.lists.length - 1), 0));
  say("The list is deleted. Undo brings it back.");
});

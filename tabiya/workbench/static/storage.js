// What the browser keeps across a reload. Each tab has its own copy; a new tab starts from the latest.
let prefix = "";

export function openStorage(id) {
  prefix = `tabiya-1-${id}-`;
}

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(prefix + name) ?? localStorage.getItem(prefix + name));
  } catch {
    return null;
  }
}

// Returns false if the browser has no room, or allows no storage.
export function keep(name, value) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(prefix + name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// A page whose state is in its address, after the "#". A subclass has `render()`, and calls it once to begin.
class AddressedPage {
  // Each menu, given by its id, sets the entry of that name.
  constructor(menus) {
    addEventListener("hashchange", () => this.render());
    for (const name of menus) document.getElementById(name).onchange = event => this.change({[name]: event.target.value});
  }

  get place() { return new URLSearchParams(location.hash.slice(1)); }

  // An empty value removes its entry.
  change(values) {
    const place = this.place;
    for (const [name, value] of Object.entries(values)) {
      if (value) place.set(name, value);
      else place.delete(name);
    }
    location.replace(`#${place}`);
    this.render();
  }
}

// The address holds the reader's place: #chapter=3&show=white-2&game=1&ply=40&flip=1, or #map&from=3&to=7.
class Book {
  constructor(games, map) {
    Object.assign(this, {games, map, page: null, viewer: null, mapView: null});
    addEventListener("hashchange", () => this.render());
    addEventListener("click", event => this.click(event));
    addEventListener("keydown", event => this.press(event));
    addEventListener("beforeprint", () => document.querySelectorAll(".whole-book .page, .page:not([hidden])").forEach(page => this.prepareToPrint(page)));
    addEventListener("afterprint", () => document.body.classList.remove("whole-book"));
    document.getElementById("print").onclick = () => { document.body.classList.add("whole-book"); print(); };
    document.getElementById("filter").oninput = event => this.filter(event.target.value);
    for (const end of ["from", "to"]) document.getElementById(end).onchange = event => this.change({[end]: event.target.value});
    this.render();
  }

  get place() { return new URLSearchParams(location.hash.slice(1)); }

  // Changes the place within a page. The Back button is kept for moving between pages.
  change(values) {
    const place = this.place;
    for (const [name, value] of Object.entries(values)) {
      if (value === null || value === "") place.delete(name);
      else place.set(name, value);
    }
    location.replace(`#${place}`.replace("map=", "map"));
    this.render();
  }

  static board(data, flipped) {
    const words = text => text ? text.split(" ") : [];
    return drawFen(data.fen, {flipped, pale: data.pale ?? "", arrows: words(data.arrows), marked: words(data.marked)});
  }

  static drawDiagrams(page, selector) {
    for (const diagram of page.querySelectorAll(selector)) {
      if (!diagram.firstChild) diagram.append(Book.board(diagram.dataset, page.wasFlipped ?? Boolean(diagram.closest("[data-flipped]"))));
    }
  }

  prepareToPrint(page) {
    Book.drawDiagrams(page, ".diagram");
    for (const folded of page.querySelectorAll("details")) folded.open = true;
    page.querySelector(".printed-games")?.replaceChildren(...this.games[page.dataset.number - 1].map(GameViewer.printed));
  }

  render() {
    const place = this.place, id = place.has("map") ? "map" : `chapter-${place.get("chapter")}`;
    const page = document.querySelector(`.page[id="${CSS.escape(id)}"]`) ?? document.getElementById("contents");
    if (page !== this.page) {
      if (this.page) { this.page.hidden = true; this.page.scrolled = scrollY; }
      [this.page, this.viewer, page.hidden] = [page, null, false];
      document.title = page.dataset.title;
      scrollTo(0, page.id === "contents" ? page.scrolled ?? 0 : 0);
    }
    if (page.id === "map") this.renderMap(place);
    else if (page.id === "contents") Book.drawDiagrams(page, ".diagram");
    else this.renderChapter(place);
  }

  renderChapter(place) {
    const {page} = this, flipped = (place.get("flip") === "1") !== ("flipped" in page.dataset);
    if (page.wasFlipped !== flipped) page.querySelectorAll(".diagram").forEach(diagram => diagram.replaceChildren());
    page.wasFlipped = flipped;
    Book.drawDiagrams(page, ".diagram:not(.for-print)");
    const views = [...page.querySelectorAll("[data-show]")], shown = views.find(view => view.dataset.show === place.get("show")) ?? views[0];
    for (const view of views) {
      view.classList.toggle("shown", view === shown);
      (view.querySelector("button") ?? view).ariaPressed = view === shown;
    }
    const folded = shown.closest("details");
    if (folded) folded.open = true;
    page.querySelector(".lead .board").replaceChildren(Book.board(shown.dataset, flipped));
    page.querySelector(".lead figcaption").textContent = shown.dataset.caption;
    this.renderGame(place, flipped);
  }

  renderGame(place, flipped) {
    const {page} = this, games = this.games[page.dataset.number - 1];
    const game = games[place.get("game") - 1] ?? games[0], number = games.indexOf(game) + 1;
    if (!game) return;
    if (this.viewer?.game !== game) {
      const isFirstSight = !this.viewer;
      this.viewer = new GameViewer(page.querySelector(".viewer"), game, ply => this.change({game: number, ply}));
      for (const button of page.querySelectorAll(".game-list button")) button.ariaPressed = Number(button.dataset.game) === number;
      page.querySelector(".game-title").textContent = game.title;
      page.querySelector(".game-remark").textContent = game.remark;
      if (isFirstSight && place.has("game")) page.querySelector(".viewer figure").scrollIntoView({block: "center"});
    }
    const ply = parseInt(place.get("ply"));
    this.viewer.show(Number.isNaN(ply) ? game.key : ply, flipped !== game.reversed);
  }

  click(event) {
    const [game, flip, view] = ["[data-game]", "[data-flip]", "[data-show]"].map(selector => event.target.closest(selector));
    if (game) {
      this.change({game: game.dataset.game, ply: null});
      this.page.querySelector(".viewer figure").scrollIntoView({block: "nearest"});
    } else if (flip) this.change({flip: this.place.get("flip") === "1" ? null : 1});
    else if (view) this.change({show: view.matches("li.shown") ? null : view.dataset.show});
  }

  press(event) {
    const step = {ArrowLeft: "back", ArrowRight: "forward"}[event.key];
    if (!this.page.dataset.number || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "f") this.change({flip: this.place.get("flip") === "1" ? null : 1});
    if (step && this.viewer) {
      event.preventDefault();
      this.viewer.press(step);
      this.page.querySelector(".viewer .board").scrollIntoView({block: "nearest"});
    }
  }

  filter(text) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const entry of document.querySelectorAll(".entries > li")) {
      entry.hidden = !words.every(word => entry.dataset.words.toLowerCase().includes(word));
      found += !entry.hidden;
    }
    document.getElementById("found").value = words.length ? `${found || "None"} found` : "";
  }

  renderMap(place) {
    const {html} = GraphView;
    if (!this.mapView) {
      const describe = node => {
        const end = (name, text) => html("button", {type: "button", className: "link", onclick: () => this.change({[name]: node.id})}, text);
        return [html("p", {}, html("a", {href: `#chapter=${node.id}`}, `Read chapter ${node.id}`), " · ", end("from", "from here"), " · ", end("to", "to here"))];
      };
      this.mapView = new GraphView(document.getElementById("graph"), this.map, {describe});
      this.mapView.element.addEventListener("choose", ({detail}) => this.change({node: detail.id}));
    }
    const [from, to] = ["from", "to"].map(end => this.mapView.nodes.has(place.get(end)) ? place.get(end) : "");
    [document.getElementById("from").value, document.getElementById("to").value] = [from, to];
    const routes = from && to && from !== to ? likeliestRoutes(this.mapView.nodes.get(from), this.mapView.nodes.get(to), 3) : null;
    const shown = routes?.[place.get("route") - 1] ?? routes?.[0];
    // The moves are all in the first structure's colours, though a step may reverse those of the next.
    const isReversedAfter = edges => edges.filter(edge => edge.swaps).length % 2 === 1;
    const step = (edge, index, route) => [
      " → ", html("b", {}, isReversedAfter(route.slice(0, index)) ? edge.mirrored : edge.label), html("small", {}, ` ${edge.remark}`),
      ` → ${edge.target.label}`, isReversedAfter(route.slice(0, index + 1)) ? " (colours reversed)" : "",
    ];
    const line = (route, index) => html("li", {}, html("button", {type: "button", className: "link", ariaPressed: route === shown, onclick: () => this.change({route: index + 1})},
      route[0].source.label, ...route.flatMap(step)));
    const none = html("p", {}, "These games show no way from the first to the second. Pawns cannot move back, so try it the other way round.");
    document.getElementById("routes").replaceChildren(!routes ? "" : routes.length ? html("ol", {}, ...routes.map(line)) : none);
    this.mapView.choose(place.get("node"), {quietly: true});
    this.mapView.showRoute(shown ? [from, ...shown.map(edge => edge.to)] : []);
  }
}

// The routes, as lists of edges, that games are likeliest to take: a step's chance is its `share` of its source's games.
function likeliestRoutes(start, goal, count) {
  const open = [{node: start, edges: [], chance: 1}], visits = new Map(), routes = [];
  while (open.length && routes.length < count) {
    const {node, edges, chance} = open.sort((a, b) => a.chance - b.chance).pop();
    visits.set(node, (visits.get(node) ?? 0) + 1);
    if (node === goal) routes.push(edges);
    else if (visits.get(node) <= count) {
      const onward = node.edges.filter(edge => edge.source === node && edge.target !== node && !edges.some(taken => taken.source === edge.target));
      open.push(...onward.map(edge => ({node: edge.target, edges: [...edges, edge], chance: chance * edge.share})));
    }
  }
  return routes;
}

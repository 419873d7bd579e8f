// The address holds the reader's place: #chapter=3&show=plan-2, #chapter=3&game=1&ply=40&flip=1,
// #list=3-plan-2&game=5120&ply=40, or #map&from=3&to=7.
class Book {
  constructor({games, map, volumes}) {
    Object.assign(this, {games, map, page: null, viewer: null, mapPage: null, listPage: new ListPage(this, volumes)});
    history.scrollRestoration = "manual";
    addEventListener("hashchange", () => location.hash === this.shownHash || this.arrive());
    addEventListener("click", event => this.click(event));
    addEventListener("keydown", event => this.press(event));
    addEventListener("beforeprint", () => document.querySelectorAll(".whole-book .page, .page:not([hidden])").forEach(page => this.prepareToPrint(page)));
    addEventListener("afterprint", () => document.body.classList.remove("whole-book"));
    document.getElementById("print").onclick = () => { document.body.classList.add("whole-book"); print(); };
    document.getElementById("filter").oninput = event => {
      document.getElementById("found").value = ChapterText.search(document.querySelectorAll(".entries > li"), event.target.value);
    };
    this.arrive();
  }

  get place() { return new URLSearchParams(location.hash.slice(1)); }

  get isFlipped() { return this.place.get("flip") === "1"; }

  // Changes the place within a page. The Back button is kept for following links.
  change(values) {
    const place = this.place;
    for (const [name, value] of Object.entries(values)) {
      if (value === null || value === "") place.delete(name);
      else place.set(name, value);
    }
    location.replace(`#${place}`.replace("map=", "map"));
    this.render();
  }

  // After a link, it scrolls to what the address names. After Back, it scrolls to where the reader was.
  arrive() {
    const target = this.render();
    if (history.state || !target) scrollTo(0, history.state?.scrolled ?? 0);
    else target.scrollIntoView({block: target.matches("section") ? "start" : "center"});
  }

  // Returns the part of the page that the address names, if any.
  render() {
    const place = this.place, id = ["map", "list"].find(name => place.has(name)) ?? `chapter-${place.get("chapter")}`;
    const page = document.querySelector(`.page[id="${CSS.escape(id)}"]`) ?? document.getElementById("contents");
    this.shownHash = location.hash;
    if (page !== this.page) {
      if (this.page) this.page.hidden = true;
      [this.page, this.viewer, page.hidden] = [page, null, false];
      document.title = page.dataset.title;
    }
    ChapterText.draw(page, this.isFlipped);
    if (page.id === "map") (this.mapPage ??= new MapPage(this, this.map)).render(place);
    if (page.id === "list") this.listPage.render(place);
    return page.dataset.number ? this.renderChapter(place) : null;
  }

  renderChapter(place) {
    const {page} = this, games = this.modelGames(page), shown = ChapterText.pick(page, place.get("show"));
    if (!page.querySelector(".sections")) this.listSections();
    const game = games[place.get("game") - 1] ?? games[0];
    if (!game) return shown;
    // Reached from one of its plans, a game opens where that plan begins, with that plan's arrows.
    const arrows = game.plans[place.get("plan")];
    game.arrows = arrows ?? game.mainArrows;
    this.showGame(game, games.indexOf(game) + 1, "flipped" in page.querySelector(".chapter-text").dataset, arrows && arrows[0][0] - 1);
    page.querySelectorAll(".model-games a").forEach((link, index) => { link.ariaCurrent = games[index] === game; });
    return place.has("game") ? page.querySelector(".viewer figure") : shown;
  }

  modelGames(page) {
    const games = this.games[page.dataset.number - 1];
    for (const game of games.filter(game => !game.mainArrows)) Object.assign(game, {san: sanOfMoves(game.fen, game.uci), mainArrows: game.arrows});
    return games;
  }

  listSections() {
    const {html} = GraphView, {page} = this;
    const link = ({dataset}) => html("a", {href: `#chapter=${page.dataset.number}&show=${dataset.show}`}, dataset.heading);
    page.querySelector(".chapter-head > div").append(html("p", {className: "sections screen-only"}, ...[...page.querySelectorAll("[data-heading]")].map(link)));
  }

  showGame(game, number, isFromBlack, firstPly = game.key) {
    const {page} = this, ply = parseInt(this.place.get("ply"));
    if (this.viewer?.game !== game) {
      this.viewer = new GameViewer(page.querySelector(".viewer"), game, step => this.change({game: number, ply: step}));
      page.querySelector(".game-title").textContent = game.title;
      page.querySelector(".game-remark").textContent = game.remark;
    }
    this.viewer.show(Number.isNaN(ply) ? firstPly : ply, this.isFlipped !== isFromBlack !== game.reversed);
  }

  prepareToPrint(page) {
    ChapterText.draw(page, page === this.page && this.isFlipped);
    for (const folded of page.querySelectorAll("details")) folded.open = true;
    page.querySelector(".printed-games")?.replaceChildren(...this.modelGames(page).map(game => GameViewer.printed(game)));
  }

  flip() { this.change({flip: this.isFlipped ? null : 1}); }

  click(event) {
    const link = event.target.closest("a[href^='#']");
    if (event.target.closest("[data-flip]")) this.flip();
    if (link?.hash === location.hash) {
      history.replaceState(null, "");
      this.arrive();
    } else if (link) history.replaceState({scrolled: scrollY}, "");
  }

  press(event) {
    const step = {ArrowLeft: "back", ArrowRight: "forward"}[event.key];
    if (!this.page.matches(".chapter, #list") || event.target.matches("input") || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "f") this.flip();
    if (step && this.viewer) {
      event.preventDefault();
      this.viewer.press(step);
      this.page.querySelector(".viewer .board").scrollIntoView({block: "nearest"});
    }
  }
}

// What the book and the workbench both do with the text of an atlas's chapter.
const ChapterText = {
  // Draws each diagram from its attributes. Those under `data-flipped` are seen from the other side.
  draw(part, flipped = false) {
    const words = text => text ? text.split(" ") : [];
    for (const diagram of part.querySelectorAll(".diagram")) {
      const {fen, pale = "", arrows, marked} = diagram.dataset, isFlipped = flipped !== Boolean(diagram.closest("[data-flipped]"));
      if (diagram.isFlipped === isFlipped) continue;
      diagram.isFlipped = isFlipped;
      diagram.replaceChildren(drawFen(fen, {flipped: isFlipped, pale, arrows: words(arrows), marked: words(marked)}));
    }
  },

  // Picks out the part with this name, and returns it.
  pick(page, name) {
    const parts = [...page.querySelectorAll("[data-show]")], shown = parts.find(part => part.dataset.show === name);
    for (const part of parts) part.classList.toggle("shown", part === shown);
    return shown;
  },

  // Without case, accents or apostrophes, as the entries' words are.
  folded: text => text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f'’]/g, "").replace(/\s+/g, " ").trim(),

  // Hides the entries whose `data-words` lack the phrase; if none has it, those that lack one of its words.
  // Those that have it in a name, before the "||", come first.
  search(entries, text) {
    const phrase = ChapterText.folded(text), having = words => [...entries].filter(entry => words.every(word => entry.dataset.words.includes(word)));
    const found = having([phrase]).length ? having([phrase]) : having(phrase.split(" "));
    for (const entry of entries) {
      entry.hidden = !found.includes(entry);
      entry.style.order = entry.dataset.words.split(" || ")[0].includes(phrase) ? -1 : 0;
    }
    return phrase ? `${found.length || "None"} found` : "";
  },
};

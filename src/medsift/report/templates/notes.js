"use strict";

const element = (id) => document.getElementById(id);
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ");
const number = (count) => count.toLocaleString("en");
const notes = Array.from(document.querySelectorAll(".note"), (card) => ({ card, rows: [...card.querySelectorAll(".row")] }));

const kinds = new Map();
for (const { rows } of notes) for (const row of rows) kinds.set(row.dataset.kind, (kinds.get(row.dataset.kind) ?? 0) + 1);
for (const [kind, count] of [...kinds].sort((a, b) => b[1] - a[1])) {
  element("kind").add(new Option(`${kind} (${number(count)})`, kind));
}
element("kind").options[0].text = document.querySelector(".status") ? "Any status" : "Any label";

function filter() {
  const query = plain(element("query").value).trim();
  const kind = element("kind").value;
  const doubtful = element("doubtful").checked;
  let shown = 0;
  for (const note of notes) {
    // Rows that hold the query; or all of them, if only the note's text or id holds it.
    let rows = note.rows;
    let holdsQuery = true;
    if (query) {
      note.rowTexts ??= rows.map((row) => plain(row.textContent));
      note.text ??= plain(Array.from(note.card.querySelectorAll("h2, .text"), (each) => each.textContent).join(" "));
      const matching = rows.filter((_, at) => note.rowTexts[at].includes(query));
      holdsQuery = matching.length > 0 || note.text.includes(query);
      if (matching.length) rows = matching;
    }
    const kept = new Set(rows.filter((row) => (!kind || row.dataset.kind === kind) && (!doubtful || row.matches(".doubtful"))));
    note.card.hidden = !holdsQuery || (!kept.size && Boolean(kind || doubtful));
    if (note.card.hidden) continue;
    shown++;
    let heading;
    for (const body of note.card.querySelectorAll("tbody")) {
      body.hidden = !kept.has(body);
      if (body.matches(".heading")) heading = body;
      else if (heading && !body.hidden) heading.hidden = false;
    }
  }
  const all = `${number(notes.length)} ${notes.length === 1 ? "note" : "notes"}`;
  element("count").value = query || kind || doubtful ? `${number(shown)} of ${all}` : all;
}

// A click on a row brings its text into view, and a click on a highlight its row.
document.addEventListener("click", ({ target }) => {
  const clicked = target.closest(".note mark, .row");
  if (!clicked || !getSelection().isCollapsed) return;
  const group = [...clicked.classList].find((name) => /^m\d+$/.test(name));
  const isRow = clicked.matches(".row");
  const other = clicked.closest(".note").querySelector(isRow ? `mark.${group}:not(.cue)` : `.row.${group}`);
  other?.scrollIntoView({ block: "nearest" });
  if (!isRow) other?.focus({ preventScroll: true });
});

element("filter").addEventListener("input", filter);
element("filter").hidden = false;
filter();

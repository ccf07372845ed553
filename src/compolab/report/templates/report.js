// Sorting, filtering, and the way from a cell to its runs and their wrong predictions.
// Users' text reaches the page only as text nodes.
"use strict";

const RUNS_AT_A_TIME = 100;
const FEWEST_ROWS_TO_FILTER = 13;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const spell = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${spell(number)} ${noun}${number === 1 ? "" : "s"}`;

// Entries that start with a number go by it, words follow, and missing entries are always last.
function sorted(rows, textOf, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => {
    const text = textOf(row);
    return { row, text, number: parseFloat(text.replaceAll(/,(?=\d{3})/g, "").replace("−", "-")) };
  });
  keyed.sort(
    (a, b) =>
      (a.text === "–") - (b.text === "–") ||
      isNaN(a.number) - isNaN(b.number) ||
      direction * (a.number - b.number || collator.compare(a.text, b.text)),
  );
  return keyed.map((each) => each.row);
}

function sortByHeadings(table, sort) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const onclick = () => {
      const isAscending = heading.ariaSort !== "ascending";
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.ariaSort = isAscending ? "ascending" : "descending";
      sort(column, isAscending ? 1 : -1);
    };
    heading.append(element("button", { onclick, title: "Sort" }, ...heading.childNodes));
  });
}

// Each word that is typed must start a word of the row, so that "solved" does not find "unsolved".
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (texts) => {
    const row = words.length ? ` ${texts.join(" ").toLowerCase()}` : "";
    return words.every((word) => row.includes(` ${word}`));
  };
}

const searchBox = (oninput) =>
  element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput });

function enhance(table) {
  const rowsOf = (part) => [...part.querySelectorAll("tr:has(td)")];
  sortByHeadings(table, (column, direction) => {
    for (const body of table.tBodies) {
      body.append(...sorted(rowsOf(body), (row) => row.cells[column].textContent, direction));
    }
  });
  if (rowsOf(table).length < FEWEST_ROWS_TO_FILTER) return;
  const box = searchBox(() => {
    const matches = matcher(box.value);
    for (const row of rowsOf(table)) {
      row.hidden = !matches([...row.cells].map((cell) => cell.textContent));
    }
  });
  table.parentElement.before(element("div", { className: "controls" }, box));
}

// Each token is a box of its own, so that lines stay in step and no script turns their order round.
function tokenLine([before, text, mark, after], widths) {
  const tokens = text ? text.split(" ") : [];
  if (mark === tokens.length) tokens.push("(ends)");
  const boxes = tokens.map((token, place) => {
    const box = element(place === mark ? "mark" : "span", {}, token);
    box.style.minWidth = `${widths[place] ?? 0}ch`;
    return box;
  });
  const more = (count) => (count ? [element("span", { className: "note" }, `(${spell(count)} more)`)] : []);
  const parts = [...more(before), ...boxes, ...more(after)];
  return element("dd", { className: "line" }, ...parts.flatMap((part) => [part, " "]));
}

function mistakeList(mistake, isAligned) {
  const names = ["source", "target", "prediction"];
  const inStep = names.slice(isAligned ? 0 : 1);
  const widths = [];
  for (const [, text] of inStep.map((name) => mistake[name])) {
    if (text === "<no-answer>") continue;
    text.split(" ").forEach((token, place) => (widths[place] = Math.max(widths[place] ?? 0, token.length)));
  }
  const lines = names.map((name) => [name, tokenLine(mistake[name], inStep.includes(name) ? widths : [])]);
  if (mistake.blame) lines.push(["blamed on", element("dd", {}, mistake.blame)]);
  return element("dl", {}, ...lines.flatMap(([name, line]) => [element("dt", {}, name), line]));
}

function runDetail({ id, wrong, remark }, { rows = [], is_aligned: isAligned, problem } = {}) {
  const sentences = [remark, problem].filter(Boolean);
  if (rows.length) {
    sentences.push(`${spell(rows.length)} of ${plural(wrong, "wrong row")}. The marks show where the output first departs.`);
  } else if (wrong) {
    sentences.push(`This page holds none of its ${plural(wrong, "wrong row")}.`);
  } else if (!remark) {
    sentences.push("Every test row is right.");
  }
  const call = element("code", {}, `compolab.load_predictions(folder, "${id}")`);
  return element(
    "div",
    {},
    ...sentences.map((sentence) => element("p", {}, sentence)),
    ...rows.map((mistake) => mistakeList(mistake, isAligned)),
    element("p", { className: "note" }, ...(wrong ? [call, " gives all that the run kept."] : [`Run ${id}`])),
  );
}

// Returns the function that shows the runs of one cell.
function browseRuns(place, { headings, keyColumns, runs: records, mistakes }) {
  let runs = records.map(([id, cell, wrong, remark, texts]) => ({ id, cell, wrong, remark, texts }));
  let limit = RUNS_AT_A_TIME;
  const side = (column) => ({ className: column <= keyColumns ? "text" : "" });

  // The column after those that name a cell holds the outcome.
  const choices = headings.slice(0, keyColumns + 1).map((heading, column) => {
    const values = [...new Set(runs.map((run) => run.texts[column]))];
    const options = [`any ${heading}`, ...values].map((value) => element("option", {}, value));
    const select = element("select", { ariaLabel: heading, onchange: () => show() }, ...options);
    select.hidden = values.length < 2;
    return { select, values };
  });
  const box = searchBox(() => show());
  const status = element("span", { role: "status" });
  const more = element("button", { onclick: () => show(limit + 4 * RUNS_AT_A_TIME) }, "Show more");
  const head = element("tr", {}, ...headings.map((text, column) => element("th", side(column), text)));
  const body = element("tbody", {});
  const table = element("table", {}, element("thead", {}, head), body);

  function rowOf(run) {
    const button = element("button", { ariaExpanded: "false" }, run.texts[0]);
    const cells = run.texts.map((text, column) => element("td", side(column), column ? text : button));
    let detail;
    const onclick = () => {
      if (detail) detail.remove();
      const content = detail ? null : element("td", { colSpan: headings.length }, runDetail(run, mistakes[run.id]));
      detail = content && element("tr", { className: "detail" }, content);
      if (detail) row.after(detail);
      button.ariaExpanded = String(Boolean(detail));
    };
    const row = element("tr", { className: "run", onclick }, ...cells);
    return row;
  }

  function show(count = RUNS_AT_A_TIME) {
    const matches = matcher(box.value);
    const wanted = choices.map(({ select, values }) => values[select.selectedIndex - 1]);
    const found = runs.filter(
      (run) =>
        wanted.every((value, column) => value === undefined || value === run.texts[column]) &&
        matches([run.id, run.remark, ...run.texts]),
    );
    limit = count;
    body.replaceChildren(...found.slice(0, limit).map(rowOf));
    status.textContent = `${spell(found.length)} of ${plural(runs.length, "run")}`;
    more.hidden = found.length <= limit;
  }

  sortByHeadings(table, (column, direction) => {
    runs = sorted(runs, (run) => run.texts[column], direction);
    show();
  });
  place.append(
    element("div", { className: "controls" }, ...choices.map((each) => each.select), box, status),
    element("div", { className: "scroll" }, table),
    element("div", { className: "controls" }, more),
  );
  show();

  return (cell) => {
    const texts = runs.find((run) => run.cell === cell)?.texts.slice(0, keyColumns) ?? [];
    choices.forEach(({ select, values }, column) => (select.selectedIndex = values.indexOf(texts[column]) + 1));
    box.value = "";
    show();
  };
}

document.querySelectorAll("table.sortable").forEach(enhance);
const runList = document.getElementById("runs");
const showCell = browseRuns(runList, JSON.parse(document.getElementById("run-data").textContent));

// A link opens the chapter that it leads into.
function follow(hash) {
  const cell = hash.match(/^#cell-(\d+)$/);
  if (cell) showCell(Number(cell[1]));
  const target = cell ? runList.closest("details") : document.getElementById(hash.slice(1));
  const chapter = target?.closest("details");
  if (chapter) chapter.open = true;
  target?.scrollIntoView();
}

addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", ({ target }) => target.hash && target.hash === location.hash && follow(target.hash));
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
follow(location.hash);

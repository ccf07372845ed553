// Sorting, filtering, copying, and the way from a cell to its runs and their wrong predictions.
// Users' text reaches the page only as text nodes.
"use strict";

const RUNS_AT_FIRST = 100;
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

// A number is the same with its commas or without, and with either minus sign.
const searchable = (text) =>
  text.normalize("NFC").toLowerCase().replaceAll(/(?<=\d),(?=\d{3})/g, "").replaceAll("−", "-");

// The rows that show every word of the query. Where a word starts a word of some row, only such rows
// count, so that "solved" does not find "unsolved".
function matching(rows, textsOf, query) {
  const words = searchable(query).split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  const texts = rows.map((row) => searchable(textsOf(row).join(" ")));
  const tests = words.map((word) => {
    const start = new RegExp(`(?<![a-z0-9])${word.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`);
    return texts.some((text) => start.test(text)) ? (text) => start.test(text) : (text) => text.includes(word);
  });
  return rows.filter((_, place) => tests.every((test) => test(texts[place])));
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
  const rows = rowsOf(table);
  if (rows.length < FEWEST_ROWS_TO_FILTER) return;
  const textsOf = (row) => [...row.parentElement.querySelectorAll("th"), ...row.cells].map((cell) => cell.textContent);
  const status = element("span", { role: "status" });
  const box = searchBox(() => {
    const found = new Set(matching(rows, textsOf, box.value));
    for (const row of rows) row.hidden = !found.has(row);
    for (const body of table.tBodies) body.hidden = rowsOf(body).every((row) => row.hidden);
    status.textContent = `${spell(found.size)} of ${plural(rows.length, "row")}`;
  });
  table.parentElement.before(element("div", { className: "controls" }, box, status));
}

// The older way to copy also works in a page that is served without HTTPS.
function copy(text) {
  const oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", oncopy);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", oncopy);
  return isCopied;
}

// What is copied is the very file that the link beside it downloads.
function offerCopies(files) {
  const status = element("span", { role: "status" });
  const buttons = [...files.querySelectorAll("a")].map((link) => {
    const onclick = () => {
      const bytes = Uint8Array.from(atob(link.href.split(",")[1]), (byte) => byte.charCodeAt(0));
      const isCopied = copy(new TextDecoder().decode(bytes));
      status.textContent = isCopied ? `${link.textContent} copied.` : "This browser did not copy it.";
    };
    return element("button", { onclick, ariaLabel: link.ariaLabel.replace("Download", "Copy") }, link.textContent);
  });
  files.append(element("span", {}, "Copy", ...buttons.flatMap((button) => [" ", button])), status);
}

// The page holds each SVG once, as the picture.
function offerPicture(figure) {
  const pdf = figure.querySelector(".files a");
  const link = element("a", { href: figure.querySelector("img").src }, "SVG");
  link.download = pdf.download.replace(/pdf$/, "svg");
  link.ariaLabel = pdf.ariaLabel.replace("PDF", "SVG");
  pdf.before(link, " ");
}

// A phone shows no scroll bar, so an edge says that there are more columns.
function markOverflow(frame) {
  const mark = () => {
    frame.classList.toggle("continues", frame.scrollLeft + frame.clientWidth < frame.scrollWidth - 1);
    frame.classList.toggle("continues-below", frame.scrollTop + frame.clientHeight < frame.scrollHeight - 1);
  };
  frame.addEventListener("scroll", mark);
  new ResizeObserver(mark).observe(frame);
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

// Returns the function that shows the runs of some cells.
function browseRuns(place, { headings, keyColumns, runs: records, mistakes }) {
  let runs = records.map(([id, cell, wrong, remark, texts]) => ({ id, cell, wrong, remark, texts }));
  let limit = RUNS_AT_FIRST;
  const side = (column) => ({ className: column <= keyColumns ? "text" : "" });

  // The column after those that name a cell holds the outcome.
  const choices = headings.slice(0, keyColumns + 1).map((heading, column) => {
    const values = [...new Set(runs.map((run) => run.texts[column]))];
    const numberOf = (value) => Number(value.replaceAll(",", ""));
    if (!values.map(numberOf).some(Number.isNaN)) values.sort((first, second) => numberOf(first) - numberOf(second));
    const options = [`any ${heading}`, ...values].map((value) => element("option", {}, value));
    const select = element("select", { ariaLabel: heading, onchange: () => show() }, ...options);
    select.hidden = values.length < 2;
    return { select, values };
  });
  const box = searchBox(() => show());
  const status = element("span", { role: "status" });
  const showAll = element("button", {});
  const head = element("tr", {}, ...headings.map((text, column) => element("th", { scope: "col", ...side(column) }, text)));
  const body = element("tbody", {});
  const table = element("table", {}, element("thead", {}, head), body);
  const frame = element("div", { className: "scroll", role: "group", ariaLabel: "Runs", tabIndex: 0 }, table);

  // A run keeps its row and its open detail, wherever sorting and filtering put them.
  function rowOf(run) {
    const button = element("button", { ariaExpanded: "false" }, run.texts[0]);
    const cells = run.texts.map((text, column) => element("td", side(column), column ? text : button));
    const onclick = () => {
      run.detail?.remove();
      const content = run.detail ? null : element("td", { colSpan: headings.length }, runDetail(run, mistakes[run.id]));
      run.detail = content && element("tr", { className: "detail" }, content);
      if (run.detail) run.row.after(run.detail);
      button.ariaExpanded = String(Boolean(run.detail));
    };
    return element("tr", { className: "run", onclick }, ...cells);
  }

  function show() {
    const wanted = choices.map(({ select, values }) => values[select.selectedIndex - 1]);
    const found = matching(runs, (run) => run.texts, box.value).filter((run) =>
      wanted.every((value, column) => value === undefined || value === run.texts[column]),
    );
    const shown = found.filter((run, place) => place < limit || run.detail);
    body.replaceChildren();
    for (const run of shown) body.append((run.row ??= rowOf(run)), ...(run.detail ? [run.detail] : []));
    showAll.hidden = shown.length === found.length;
    showAll.textContent = `Show all ${spell(found.length)}`;
    status.textContent =
      `${spell(found.length)} of ${plural(runs.length, "run")}` + (showAll.hidden ? "" : `, ${spell(shown.length)} shown`);
  }

  showAll.onclick = () => {
    limit = Infinity;
    show();
    frame.focus(); // the button that had the focus is gone
  };
  sortByHeadings(table, (column, direction) => {
    runs = sorted(runs, (run) => run.texts[column], direction);
    show();
  });
  const controls = [...choices.map((each) => each.select), box, status, showAll];
  place.append(element("div", { className: "controls" }, ...controls), frame);
  show();

  return (cells) => {
    const members = runs.filter((run) => cells.includes(run.cell));
    choices.forEach(({ select, values }, column) => {
      const shared = [...new Set(members.map((run) => run.texts[column]))];
      select.selectedIndex = column < keyColumns && shared.length === 1 ? values.indexOf(shared[0]) + 1 : 0;
    });
    box.value = "";
    show();
    return frame;
  };
}

document.querySelectorAll("table.sortable").forEach(enhance);
document.querySelectorAll(".copyable").forEach(offerCopies);
document.querySelectorAll("figure").forEach(offerPicture);
const runData = JSON.parse(document.getElementById("run-data").textContent);
const showCells = browseRuns(document.getElementById("runs"), runData);
document.querySelectorAll(".scroll").forEach(markOverflow);

// A link opens the chapter that it leads into, and takes the keyboard's focus along.
function follow(hash) {
  const cells = hash.match(/^#cell-([\d-]+)$/)?.[1].split("-").map(Number);
  const target = cells ? showCells(cells) : document.getElementById(hash.slice(1));
  const chapter = target?.closest("details");
  if (!chapter) return;
  chapter.open = true;
  (cells ? chapter : target).scrollIntoView();
  const focused = target === chapter ? chapter.querySelector("summary") : target;
  if (focused.tabIndex < 0) focused.tabIndex = -1;
  focused.focus({ preventScroll: true });
}

addEventListener("hashchange", () => follow(location.hash));
// A link to where the page already is changes no hash.
addEventListener("click", (event) => {
  if (!location.hash || event.target.closest("a")?.getAttribute("href") !== location.hash) return;
  event.preventDefault();
  follow(location.hash);
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
follow(location.hash);

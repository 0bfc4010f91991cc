"use strict";
// Users' text enters the page only as text nodes, never as markup.
const MAX_MATRIX_CLASSES = 40, MAX_PLOTTED_INTERVALS = 25, LONG_TEXT = 24, CHARACTER_PX = 7;
const CURVE_COLOURS = ["#2f7ed8", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#8c8c8c"];
const SVG_TAGS = new Set(["svg", "g", "line", "polyline", "circle", "text", "title"]);
const filters = document.querySelector("#filters");
const details = JSON.parse(document.querySelector("#details").textContent);

function make(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const numberIn = cell => cell.dataset.value === undefined ? null : Number(cell.dataset.value);
const shortened = (text, length) => text.length > length ? text.slice(0, length - 1) + "…" : text;
const scale = (from, to, start, end) => value => start + (end - start) * (value - from) / (to - from);

function turnIntoButton(textNode, action) {
  const button = make("button", { type: "button" }, textNode.textContent);
  button.onclick = action;
  textNode.replaceWith(button);
}

function sortBy(board, header) {
  const order = header.getAttribute("aria-sort");
  const descending = order ? order === "ascending" : header.matches(".metric, .test");
  board.headers.forEach(other => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const sorted = [...board.rows].sort((first, second) => {
    const [a, b] = [first, second].map(row => row.line.cells[header.cellIndex]);
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent; // blanks go last
    const difference = header.matches(".number")
      ? numberIn(a) - numberIn(b) : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    return descending ? -difference : difference;
  });
  board.body.append(...sorted.map(row => row.line));
}

function confusionTable({ classes, cells }) {
  if (classes.length > MAX_MATRIX_CLASSES) {
    const worst = cells.filter(([truth, guess]) => truth !== guess).sort((a, b) => b[2] - a[2]).slice(0, 20);
    return make("ul", {}, ...worst.map(([truth, guess, count]) =>
      make("li", {}, `${classes[truth]} taken for ${classes[guess]}: ${count}`)));
  }
  const counts = classes.map(() => classes.map(() => 0));
  for (const [truth, guess, count] of cells) counts[truth][guess] = count;
  const lines = counts.map((row, truth) => {
    const total = row.reduce((sum, count) => sum + count) || 1;
    return make("tr", {}, make("th", { scope: "row" }, classes[truth]), ...row.map(count => make(
      "td", { style: `--share: ${100 * count / total}%`, class: count / total > 0.65 ? "dense" : "" }, count || "")));
  });
  const names = classes.map(name => make("th", { scope: "col" }, make("span", {}, name)));
  return make("div", { class: "scroll" }, make("table", { class: "confusion" },
    make("caption", {}, "Rows are true classes, columns are predictions."),
    make("thead", {}, make("tr", {}, make("th", {}), ...names)), make("tbody", {}, ...lines)));
}

function showRuns(row) {
  const dialog = document.querySelector("#runs");
  dialog.querySelector("h3").textContent = row.name;
  dialog.lastElementChild.replaceChildren(...row.runs.flatMap(run => [
    make("h4", {}, run.title), run.command && make("pre", {}, run.command), run.classes ? confusionTable(run) : ""]));
  dialog.showModal();
}

function percentTicks(rows) {
  const low = 100 * Math.min(...rows.map(row => row.low ?? row.value));
  const high = 100 * Math.max(...rows.map(row => row.high ?? row.value));
  const step = [1, 2, 5, 10, 20].find(size => high - low <= 5 * size) ?? 20;
  const first = Math.min(Math.floor(low / step), 100 / step - 1);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, n) => (first + n) * step);
}

function mark(row, [x1, y1], [x2, y2], [cx, cy], label) {
  return make("g", { class: "mark" }, make("title", {}, `${row.name}: ${row.headline}`),
    make("line", { class: "interval", x1, y1, x2, y2 }), make("circle", { cx, cy, r: 4.5 }), label);
}

function intervalPlot(rows, width) {
  const ticks = percentTicks(rows), bottom = 24 * rows.length + 4;
  const left = Math.min(0.45 * width, 14 + CHARACTER_PX * Math.max(...rows.map(row => row.name.length + 4)));
  const x = scale(ticks[0] / 100, ticks.at(-1) / 100, left, width - 14);
  return make("svg", { width, height: bottom + 20 },
    ...ticks.flatMap(tick => [
      make("line", { class: "grid", x1: x(tick / 100), x2: x(tick / 100), y1: 0, y2: bottom }),
      make("text", { class: "tick", x: x(tick / 100), y: bottom + 15, "text-anchor": "middle" }, tick)]),
    ...rows.map((row, n) => {
      const y = 24 * n + 14, name = shortened(`${row.rank}. ${row.name}`, Math.floor(left / CHARACTER_PX));
      return mark(row, [x(row.low ?? row.value), y], [x(row.high ?? row.value), y], [x(row.value), y],
        make("text", { x: 0, y: y + 4 }, name));
    }));
}

// A logarithmic axis has no zero, so a cost of zero gets a place of its own on the left.
function costPlot(rows, column, width) {
  const cost = row => numberIn(row.line.cells[column]);
  const measured = rows.filter(row => cost(row) !== null);
  if (!measured.length) return "";
  const powers = measured.map(cost).filter(value => value > 0).map(Math.log10);
  const lowest = powers.length ? Math.floor(Math.min(...powers)) : 0;
  const highest = Math.max(lowest + 1, ...powers.map(Math.ceil));
  const step = Math.ceil((highest - lowest) / 5), zero = lowest - step, places = [];
  for (let power = powers.length < measured.length ? zero : lowest; power < highest + step; power += step) places.push(power);
  const ticks = percentTicks(measured), bottom = 220, compact = new Intl.NumberFormat("en", { notation: "compact" });
  const x = scale(places[0], places.at(-1), 46, width - 24), y = scale(ticks[0] / 100, ticks.at(-1) / 100, bottom, 10);
  return make("svg", { width, height: bottom + 24 },
    ...ticks.flatMap(tick => [
      make("line", { class: "grid", x1: 32, x2: width, y1: y(tick / 100), y2: y(tick / 100) }),
      make("text", { class: "tick", x: 26, y: y(tick / 100) + 4, "text-anchor": "end" }, tick)]),
    ...places.map(power => make("text", { class: "tick", x: x(power), y: bottom + 18, "text-anchor": "middle" },
      power === zero ? "0" : compact.format(10 ** power).replace("K", "k").replace("B", "G"))),
    ...measured.map(row => {
      const at = x(cost(row) > 0 ? Math.log10(cost(row)) : zero);
      return mark(row, [at, y(row.low ?? row.value)], [at, y(row.high ?? row.value)], [at, y(row.value)],
        make("text", { x: at + 8, y: y(row.value) + 4 }, row.rank));
    }));
}

// False accepts on a logarithmic axis.
function rocPlot(rows, width) {
  const lowest = Math.min(Math.log10(rows[0].roc[0][0]), -1), bottom = 220;
  const x = scale(lowest, 0, 46, width - 24), y = scale(0, 1, bottom, 10);
  const powers = Array.from({ length: 1 - Math.ceil(lowest) }, (_, n) => -n);
  return make("svg", { width, height: bottom + 30 + 18 * rows.length },
    ...[0, 20, 40, 60, 80, 100].flatMap(tick => [
      make("line", { class: "grid", x1: 32, x2: width, y1: y(tick / 100), y2: y(tick / 100) }),
      make("text", { class: "tick", x: 26, y: y(tick / 100) + 4, "text-anchor": "end" }, tick)]),
    ...powers.map(power =>
      make("text", { class: "tick", x: x(power), y: bottom + 18, "text-anchor": "middle" }, Number(`1e${power + 2}`))),
    ...rows.map((row, n) => {
      const points = row.roc.map(([wrong, right]) => [x(Math.log10(wrong)), y(right)]), key = bottom + 36 + 18 * n;
      return make("g", { class: "curve", stroke: CURVE_COLOURS[n] }, make("title", {}, `${row.name}: ${row.headline}`),
        make("polyline", { points: points.join(" ") }), make("line", { x1: 0, x2: 20, y1: key, y2: key }),
        make("text", { x: 26, y: key + 4 }, shortened(`${row.rank}. ${row.name}`, Math.floor(width / CHARACTER_PX))));
    }));
}

function draw(board) {
  const rows = board.rows.filter(row => !row.line.hidden), width = board.intervals.clientWidth;
  if (!rows.length || !width) return;
  board.intervals.replaceChildren(intervalPlot(rows.slice(0, MAX_PLOTTED_INTERVALS), width));
  if (rows[0].roc) board.curves.replaceChildren(rocPlot(rows.slice(0, CURVE_COLOURS.length), width));
  if (board.axis.value) board.costs.replaceChildren(costPlot(rows, Number(board.axis.value), width));
}

function setUp(section, number) {
  const table = section.querySelector(".ranking"), body = table.tBodies[0], headers = [...table.tHead.rows[0].cells];
  const headline = table.querySelector("th.metric"), costs = headers.filter(header => header.matches(".cost.number"));
  const rows = [...body.rows].map((line, n) => ({
    ...details[number][n], line, rank: line.cells[0].textContent, headline: line.cells[headline.cellIndex].textContent,
    text: [...line.cells].map(cell => cell.textContent).join(" ").toLowerCase(),
  }));
  const axis = make("select", { "aria-label": "Cost" },
    ...costs.map(header => make("option", { value: header.cellIndex }, header.textContent)));
  const board = { section, body, headers, rows, axis, intervals: make("div", {}), curves: make("div", {}), costs: make("div", {}) };
  for (const header of headers) turnIntoButton(header.firstChild, () => sortBy(board, header));
  for (const row of rows) {
    const cells = row.line.cells;
    turnIntoButton(cells[1].firstChild, () => showRuns(row));
    row.line.classList.toggle("best", row.rank === "1");
    cells[headline.cellIndex].classList.add("headline");
    for (const header of headers.filter(header => header.matches(".fact, .cost"))) {
      cells[header.cellIndex].classList.toggle("long", cells[header.cellIndex].textContent.length > LONG_TEXT);
    }
  }
  const top = rows.length > MAX_PLOTTED_INTERVALS ? `, top ${MAX_PLOTTED_INTERVALS}` : "";
  section.querySelector(".charts").append(
    make("figure", { class: "intervals" },
      make("figcaption", {}, `${headline.textContent} (%) with 95% intervals${top}`), board.intervals),
    rows[0].roc ? make("figure", { class: "roc" },
      make("figcaption", {}, "True accepts (%) against false accepts (%), best rows"), board.curves) : "",
    costs.length ? make("figure", { class: "costs" },
      make("figcaption", {}, `${headline.textContent} (%) against `, axis), board.costs) : "");
  axis.onchange = () => draw(board);
  return board;
}

const boards = [...document.querySelectorAll(".board")].map(setUp);

function refresh() {
  const { text, ...chosen } = Object.fromEntries(new FormData(filters));
  const terms = text.toLowerCase().split(/\s+/);
  for (const { section, rows } of boards) {
    for (const row of rows) row.line.hidden = !terms.every(term => row.text.includes(term));
    section.hidden = rows.every(row => row.line.hidden)
      || Object.entries(chosen).some(([field, value]) => value && section.dataset[field] !== value);
  }
  for (const kind of document.querySelectorAll(".kind")) kind.hidden = !kind.querySelector(".board:not([hidden])");
  document.querySelector("#nothing").hidden = boards.some(board => !board.section.hidden);
  boards.forEach(draw);
}

filters.oninput = window.onresize = refresh;
filters.onsubmit = event => event.preventDefault();
refresh();

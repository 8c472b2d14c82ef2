"use strict";
// Users' text reaches the page only through textContent and title, never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { colours, features, labels, words } = data;

function unpack(text, Type = Float64Array) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Type(bytes.buffer);
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, title: text, className });
}

function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

/** Writes numbers with enough digits to tell apart those from low to high. */
function formatter([low, high]) {
  const size = Math.max(-low, high), span = high - low || size;
  const decimals = span > 0 ? 2 - Math.floor(Math.log10(span)) : 0;
  const digits = Math.min(Math.max(decimals, 0), 7);
  const plain = new Intl.NumberFormat("en", { maximumFractionDigits: digits, signDisplay: "negative" });
  const isExtreme = decimals > 7 || size >= 1e13;
  const precision = Math.min(Math.max(Math.ceil(Math.log10(size / span)) + 3, 3), 16) || 3;
  return (value) => Number.isNaN(value) ? "–"
    : isExtreme && value ? value.toPrecision(precision) : plain.format(value);
}

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// The units

const centres = unpack(data.centres), hits = unpack(data.hits);
const clusters = unpack(data.clusters, Int32Array), links = unpack(data.links, Int32Array);
const borders = unpack(data.borders, Float32Array);
const nUnits = hits.length, nRows = hits.reduce((sum, n) => sum + n);
const clusterName = (unit) => clusters[unit] < 0 ? "no cluster" : `cluster ${clusters[unit]}`;
const place = (unit) => [centres[2 * unit], centres[2 * unit + 1]];
const corners = (unit, zoom = 1) =>
  data.outline.map(([x, y]) => [centres[2 * unit] + zoom * x, centres[2 * unit + 1] + zoom * y]);
const reach = Math.hypot(...data.outline[0]);
const [[left, width], [upper, height]] = [0, 1].map((axis) => {
  const [low, high] = extent(centres.filter((_, i) => i % 2 === axis));
  const margin = extent(data.outline.map((corner) => corner[axis]))[1];
  return [low - margin, high - low + 2 * margin];
});

function unitNear(x, y, within) {
  let best = -1;
  for (let unit = 0; unit < nUnits; unit++) {
    const distance = Math.hypot(centres[2 * unit] - x, centres[2 * unit + 1] - y);
    if (distance < within) [best, within] = [unit, distance];
  }
  return best;
}

const allPlanes = unpack(data.planes);
const planes = features.map((_, f) => {
  const values = allPlanes.subarray(f * nUnits, (f + 1) * nUnits), range = extent(values);
  const mean = values.reduce((sum, value, unit) => sum + value * hits[unit] / nRows, 0);
  return { values, range, mean, format: formatter(range) };
});

const classes = labels?.classes && {
  places: unpack(labels.places, Int8Array),
  counts: unpack(labels.counts, Int32Array),
  totals: unpack(labels.totals, Int32Array),
};

/** A unit's most frequent labels. */
function labelsOf(unit) {
  if (!classes) return [];
  const k = classes.places.length / nUnits;
  return Array.from(classes.places.subarray(unit * k, unit * k + k), (index, i) => ({
    name: labels.classes.at(index),
    colour: colours.palette[index] ?? colours.other,
    share: classes.counts[unit * k + i] / classes.totals[unit],
  })).filter(({ share }) => share > 0);
}

const withShare = ({ name, share }) => `${name} (${Math.round(100 * share)}%)`;

// The views: each gives a unit's colour and its reading

/** Values above `top`, if there is one, share the last colour. */
function numbers(values, ramp, top = null) {
  const [low, most] = extent(values), high = top ?? most, format = formatter([low, high]);
  const shade = (value) => high > low ? Math.min((value - low) / (high - low), 1) : 0.5;
  return {
    colour: (unit) => ramp[Math.round(shade(values[unit]) * (ramp.length - 1))] ?? colours.empty,
    reading: (unit) => format(values[unit]),
    scale: { ramp, low: format(low), high: format(high) + (high < most ? "+" : "") },
  };
}

function paler(colour, strength) {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return `rgb(${channels.map((channel) => Math.round(255 + (channel - 255) * strength))})`;
}

let nPlanes = 0;
let matches = null; // during a search, how well each unit matches, from 0 to 1
const kinds = {
  heights: () => numbers(unpack(data.heights), colours.magma, data.ridge),
  means: () => numbers(unpack(labels.means), colours.viridis),
  plane: () => numbers(planes[nPlanes++].values, colours.viridis),
  hits: () => ({
    ...numbers(hits.map((n) => n || NaN), colours.YlGnBu.slice(12)),
    reading: (unit) => counted(hits[unit], "row"),
  }),
  clusters: () => ({
    colour: (unit) => clusters[unit] < 0 ? colours.empty
      : colours.palette[clusters[unit] % colours.palette.length],
    reading: clusterName,
    captions: (cluster) => [cluster],
  }),
  topics: () => ({
    colour: (unit) => !matches ? paler(kinds.clusters().colour(unit), hits[unit] ? 0.6 : 0.35)
      : matches[unit] ? paler("#e8590c", 0.15 + 0.85 * Math.sqrt(matches[unit])) : colours.empty,
    reading: (unit) => words.units[unit].slice(0, 3).join(", ") || "–",
    captions: (cluster) => words.clusters[cluster].slice(0, 2),
  }),
  labels: () => ({
    colour: (unit) => labelsOf(unit).map(({ colour, share }) => paler(colour, 0.2 + 0.8 * share))[0]
      ?? colours.empty,
    reading: (unit) => labelsOf(unit).map(withShare)[0] ?? "–",
  }),
};

function trace(pen, points) {
  points.forEach(([x, y], i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
}

function paint(view) {
  const { canvas } = view, cssWidth = canvas.clientWidth;
  canvas.width = Math.round(cssWidth * Math.max(devicePixelRatio, 1.5));
  canvas.height = Math.max(1, Math.round(canvas.width * height / width));
  // Without this hint every canvas would be replayed, cell by cell, whenever it scrolls into sight.
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const zoom = canvas.width / width, pixel = width / cssWidth;
  pen.setTransform(zoom, 0, 0, zoom, -left * zoom, -upper * zoom);
  pen.lineCap = pen.lineJoin = "round";
  pen.beginPath();
  for (let i = 0; i < links.length; i += 2) trace(pen, [place(links[i]), place(links[i + 1])]);
  Object.assign(pen, { strokeStyle: colours.other, lineWidth: pixel }).stroke();
  const overlap = 1 + 0.6 / (zoom * reach); // so that no seams show between cells
  for (let unit = 0; unit < nUnits; unit++) {
    pen.beginPath();
    trace(pen, corners(unit, overlap));
    pen.fillStyle = view.colour(unit);
    pen.fill();
  }
  if (byId("borders").checked) {
    pen.beginPath();
    for (let i = 0; i < borders.length; i += 4) {
      trace(pen, [borders.subarray(i, i + 2), borders.subarray(i + 2, i + 4)]);
    }
    const isPale = links.length || ["hits", "labels"].includes(view.kind);
    pen.strokeStyle = isPale ? "#22262d" : "white";
    pen.lineWidth = pixel * (view.kind === "plane" ? 0.8 : 1.4);
    pen.stroke();
  }
  if (view.captions) captionClusters(pen, zoom, canvas.width / cssWidth, view.captions);
  view.isStale = false;
}

function captionClusters(pen, zoom, density, captions) {
  pen.resetTransform();
  Object.assign(pen, { font: `600 ${13 * density}px system-ui, sans-serif`, lineWidth: 3.5 * density });
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", strokeStyle: "white", fillStyle: "#22262d" });
  data.middles.forEach(([cluster, unit]) => captions(cluster).forEach((text, i, lines) => {
    const [x, y] = place(unit), half = pen.measureText(text).width / 2 + density;
    const across = Math.min(Math.max((x - left) * zoom, half), pen.canvas.width - half);
    const down = (y - upper) * zoom + 14 * density * (i - (lines.length - 1) / 2);
    pen.strokeText(text, across, down);
    pen.fillText(text, across, down);
  }));
}

function makeView(figure) {
  const kind = figure.dataset.view, find = (selector) => figure.querySelector(selector);
  const view = { ...kinds[kind](), kind, map: find(".map"), canvas: find("canvas"), isStale: true };
  Object.assign(view, { output: find("output"), chosen: find(".chosen"), hovered: find(".hovered") });
  find("svg").setAttribute("viewBox", [left, upper, width, height].join(" "));
  if (view.scale) {
    const bar = element("i"), scale = element("div", "", "scale");
    bar.style.background = `linear-gradient(90deg, ${view.scale.ramp.filter((_, i) => i % 5 === 0)})`;
    scale.append(element("span", view.scale.low), bar, element("span", view.scale.high));
    view.map.after(scale);
  }
  const pointedAt = (event) => {
    const box = view.map.getBoundingClientRect(), pixel = width / box.width;
    const x = left + (event.clientX - box.left) * pixel, y = upper + (event.clientY - box.top) * pixel;
    return unitNear(x, y, Math.max(reach, 6 * pixel));
  };
  view.map.onpointermove = (event) => hover(pointedAt(event));
  view.map.onpointerleave = () => hover(-1);
  view.map.onclick = (event) => choose(pointedAt(event));
  view.map.onkeydown = (event) => {
    const cols = data.shape.length === 2 ? data.shape[1] : 1;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -cols, ArrowDown: cols }[event.key];
    if (!step) return;
    event.preventDefault();
    hovered = -1;
    choose(chosen + step);
  };
  return view;
}

// Pointing and choosing

let hovered = -1, chosen = -1;

/** Only the views in sight are painted and marked, so their number costs nothing. */
function refresh() {
  const shown = hovered < 0 ? chosen : hovered;
  for (const view of views.filter((each) => each.isInSight)) {
    if (view.isStale) paint(view);
    const zoom = Math.max(1, 4 * width / (view.cssWidth * reach)); // tiny cells get a larger mark
    view.hovered.setAttribute("points", hovered < 0 ? "" : corners(hovered, zoom).join(" "));
    view.chosen.setAttribute("points", corners(chosen, zoom).join(" "));
    view.output.textContent = view.reading(shown);
  }
  [...byId("clusters").tBodies[0].rows].forEach((row, cluster) =>
    row.classList.toggle("lit", cluster === clusters[shown]));
}

function hover(unit) {
  if (unit === hovered) return;
  hovered = unit;
  refresh();
}

function choose(unit) {
  if (unit < 0 || unit >= nUnits) return;
  chosen = unit;
  const cols = data.shape[1], facts = [counted(hits[unit], "row"), clusterName(unit)];
  if (data.shape.length === 2) facts.push(`map row ${Math.floor(unit / cols)}, column ${unit % cols}`);
  byId("unit-name").textContent = `Unit ${unit}`;
  byId("unit-facts").textContent = facts.join(" · ");
  byId("unit-labels").replaceChildren(...labelsOf(unit).map((label) => {
    const item = element("li", withShare(label)), swatch = element("i", "", "swatch");
    swatch.style.background = label.colour;
    item.prepend(swatch);
    return item;
  }));
  if (words) byId("keywords").replaceChildren(...words.units[unit].map((word) => element("span", word, "trait")));
  else showProfile(unit);
  showRows(unit);
  refresh();
}

function showProfile(unit) {
  const bars = planes.map(({ values, range: [low, high], mean, format }, f) => {
    const [from, to] = [mean, values[unit]].map((value) => 100 * (value - low) / (high - low) || 0);
    const track = element("span", "", "track"), bar = element("i", "", to > from ? "high" : "low");
    Object.assign(bar.style, { left: `${Math.min(from, to)}%`, width: `${Math.abs(to - from)}%` });
    track.append(bar);
    const cells = [element("span", features[f], "name"), track, element("span", format(values[unit]), "number")];
    return { cells, size: Math.abs(to - from) };
  });
  if (bars.length > 20) bars.sort((a, b) => b.size - a.size); // a long list leads with what stands out
  byId("profile").replaceChildren(...bars.flatMap(({ cells }) => cells));
}

const rows = {
  ends: unpack(data.rows.ends, Int32Array),
  distances: unpack(data.rows.distances),
  values: unpack(data.rows.values),
};
const formatDistance = formatter([0, extent(rows.distances)[1]]);

function showRows(unit) {
  const first = rows.ends[unit - 1] ?? 0, count = rows.ends[unit] - first, d = features.length;
  const line = (tag, texts, figures) => {
    const tr = element("tr");
    tr.append(
      ...texts.slice(0, labels ? 2 : 1).map((text) => element(tag, text)),
      ...figures.map((text) => element(tag, text, "number")));
    return tr;
  };
  const lines = Array.from({ length: count }, (_, i) => line("td", data.rows.texts[first + i], [
    formatDistance(rows.distances[first + i]),
    ...planes.map(({ format }, f) => format(rows.values[(first + i) * d + f])),
  ]));
  if (count) lines.unshift(line("th", ["Row", labels?.name], ["Distance", ...features]));
  byId("rows").replaceChildren(...lines);
  byId("rows-name").textContent = !hits[unit] ? "No rows"
    : count < hits[unit] ? `The most typical ${count} of its ${counted(hits[unit], "row")}`
    : "Its rows, the most typical first";
}

// Searching documents

function makeSearch() {
  const numbers = new Map(words.names.map((word, i) => [word, i]));
  const ends = unpack(words.ends, Int32Array), users = unpack(words.rows, Int32Array);
  const weights = unpack(words.weights, Float32Array), nShown = data.rows.texts.length;
  const unitOf = new Int32Array(nShown);
  rows.ends.forEach((end, unit) => unitOf.fill(unit, rows.ends[unit - 1] ?? 0, end));

  /** Rows with more of the words come first, and among them those where the words weigh more. */
  function rank(query) {
    const scores = new Map();
    for (const word of new Set(query.toLowerCase().match(/[\p{L}\p{N}_]+/gu))) {
      const n = numbers.get(word);
      if (n === undefined) continue;
      for (let i = ends[n - 1] ?? 0; i < ends[n]; i++) {
        scores.set(users[i], (scores.get(users[i]) ?? 0) + 1 + weights[i]);
      }
    }
    return [...scores].sort((a, b) => b[1] - a[1]);
  }

  return () => {
    const query = byId("query").value.trim(), found = rank(query), sums = new Float64Array(nUnits);
    for (const [row, score] of found) sums[unitOf[row]] += score ** 2;
    const most = extent(sums)[1] || 1;
    matches = query ? sums.map((sum) => sum / most) : null;
    const among = nShown < nRows ? `, among the ${nShown.toLocaleString("en")} that this page holds` : "";
    byId("found").textContent = query && `Found in ${counted(found.length, "document")}${among}.`;
    byId("matches").replaceChildren(...found.slice(0, 50).map(([row]) => {
      const item = element("li"), button = element("button", data.rows.texts[row][0]);
      button.onclick = () => choose(unitOf[row]);
      item.append(button);
      return item;
    }));
    views.find((view) => view.kind === "topics").isStale = true;
    choose(found.length ? sums.indexOf(most) : chosen);
  };
}

// Start

document.body.style.setProperty("--aspect", width / height);
const nMaps = byId("maps").children.length - !!words, isTall = width < (labels ? 0.6 : 1.3) * height;
document.body.style.setProperty("--columns", isTall ? nMaps : width > 4 * height ? 1 : 2);
const views = [...document.querySelectorAll("figure")].map(makeView);
const viewOf = new Map(views.map((view) => [view.map, view]));
const observing = (update) => (entries) => {
  for (const entry of entries) update(viewOf.get(entry.target), entry);
  refresh();
};
const sizes = new ResizeObserver(observing((view, entry) =>
  Object.assign(view, { isStale: true, cssWidth: entry.contentRect.width })));
const sights = new IntersectionObserver(observing((view, entry) => {
  view.isInSight = entry.isIntersecting;
}), { rootMargin: "300px" });
for (const { map } of views) {
  sizes.observe(map);
  sights.observe(map);
}
byId("borders").onchange = () => {
  for (const view of views) view.isStale = true;
  refresh();
};
if (words) byId("query").oninput = makeSearch();
onbeforeprint = () => views.filter((view) => view.isStale).forEach(paint);
choose(hits.indexOf(extent(hits)[1]));

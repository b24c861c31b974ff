"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7f5539", "#6a4c93", "#555555"];
const FAILED = "#b3261e";
const distinct = (items, key) => [...new Set(items.map((item) => item[key]))];
const subjects = distinct([...data.errors, ...data.speeds], "subject");
const colour = (subject) => COLOURS[subjects.indexOf(subject) % COLOURS.length];

function logAxis(title, label) {
  const isPowerOfTen = (value) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  return {
    type: "logarithmic",
    title: { display: true, text: title },
    afterDataLimits(axis) {
      axis.min = 10 ** Math.floor(Math.log10(axis.min));
      axis.max = 10 ** Math.ceil(Math.log10(axis.max) + 1e-9);
    },
    ticks: { maxRotation: 0, callback: (value) => (isPowerOfTen(value) ? label(value) : null) },
  };
}

function draw(parent, title, datasets, scales, showLegend) {
  const canvas = parent.appendChild(document.createElement("div")).appendChild(document.createElement("canvas"));
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  const label = ({ raw }) => `${raw.subject ? `${raw.subject}, ${raw.mode}, ${raw.name}` : "budget"}: ${raw.y.toPrecision(3)}`;
  const plugins = { title: { display: true, text: title }, legend: { display: showLegend }, tooltip: { callbacks: { label } } };
  new Chart(canvas, { type: "scatter", data: { datasets }, options: { animation: false, maintainAspectRatio: false, locale: "en", scales, plugins } });
}

function budgetLine(points, pick, fill) {
  const budgeted = points.filter((point) => point.limit > 0);
  const line = distinct(budgeted, "x")
    .sort((a, b) => a - b)
    .map((x) => ({ x, y: budgeted.filter((point) => point.x === x).map((point) => point.limit).reduce((a, b) => pick(a, b)) }));
  return { data: line, showLine: true, fill, pointStyle: "line", pointRadius: 6, borderWidth: 1.5, borderColor: "#1f2328", backgroundColor: "#1f232822", order: 1 };
}

function drawErrors() {
  for (const mode of distinct(data.errors, "mode")) {
    const points = data.errors.filter((point) => point.mode === mode);
    const measured = {
      data: points,
      pointStyle: points.map((point) => (point.failed ? "crossRot" : "circle")),
      pointRadius: points.map((point) => (point.failed ? 6 : 2.5)),
      pointBorderWidth: points.map((point) => (point.failed ? 2 : 0)),
      pointBorderColor: FAILED,
      pointBackgroundColor: points.map((point) => colour(point.subject) + "bb"),
    };
    const scales = { x: logAxis("k", String), y: logAxis("error", (value) => value.toExponential(0)) };
    draw(document.getElementById("errors"), mode, [budgetLine(points, Math.min, false), budgetLine(points, Math.max, 0), measured], scales, false);
  }
  for (const subject of distinct(data.errors, "subject")) {
    const key = document.getElementById("legend").appendChild(document.createElement("span"));
    key.style.color = colour(subject);
    key.textContent = "\u25cf " + subject;
  }
}

function drawSpeeds() {
  const styles = ["circle", "rect", "triangle", "rectRot", "star", "cross"];
  const modes = distinct(data.speeds, "mode");
  const datasets = data.speeds.map((point) => ({
    label: `${point.subject} ${point.mode}`,
    data: [point],
    pointRadius: 6,
    pointStyle: styles[modes.indexOf(point.mode) % styles.length],
    backgroundColor: colour(point.subject),
    borderColor: colour(point.subject),
  }));
  const scales = { x: logAxis("error, against the baseline's", (value) => value.toExponential(0)), y: { beginAtZero: true, grace: "10%", title: { display: true, text: "speed-up" } } };
  Chart.defaults.plugins.legend.labels.usePointStyle = true;
  draw(document.getElementById("speeds"), "What the lost digits buy", datasets, scales, true);
}

function drawMap(canvas) {
  const rows = canvas.dataset.map.split("/");
  canvas.width = rows[0].length;
  canvas.height = rows.length;
  const context = canvas.getContext("2d");
  rows.forEach((row, y) =>
    [...row].forEach((cell, x) => {
      context.fillStyle = cell === " " ? "#fff" : cell === "0" ? "#dfe3e8" : `rgba(179, 38, 30, ${0.37 + 0.07 * Number(cell)})`;
      context.fillRect(x, y, 1, 1);
    }),
  );
}

document.querySelectorAll("canvas.map").forEach(drawMap);
if (data.errors.length > 0) drawErrors();
if (data.speeds.length > 0) drawSpeeds();
document.body.dataset.charts = Object.keys(Chart.instances).length;

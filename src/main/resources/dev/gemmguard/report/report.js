"use strict";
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
document.body.dataset.ready = "true";

// Draws a gap: its two keys as an onion skin, the automatic matches and the pins.
import { mix, pointAt, radiusOf, viaOf } from "./pin_document.js";

const COLOURS = { from: "#ff5d73", via: "#ffffff", to: "#3ddc97" };

function trace(pen, points, colour, width) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
  pen.stroke();
}

function disc(pen, centre, radius, fill, width) {
  pen.beginPath();
  pen.arc(...centre, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: fill, strokeStyle: "#101014", lineWidth: width });
  pen.fill();
  pen.stroke();
}

/** Coordinates are those of `size`, and `unit` is one pixel of the screen in them. */
export function drawGap(pen, { size, unit, pictures, lines, lineSize, pins, selected, t }) {
  pen.fillStyle = "#26282d";
  pen.fillRect(0, 0, ...size);
  pictures.forEach((picture, side) => {
    pen.globalAlpha = side ? t : 1;
    if (picture?.naturalWidth) pen.drawImage(picture, 0, 0, ...size);
  });
  pen.globalAlpha = 1;
  pen.fillStyle = "#0005";
  pen.fillRect(0, 0, ...size);

  const placed = (point) => point.map((value, axis) => (value * size[axis]) / lineSize[axis]);
  lines.forEach(([first, last], index) => {
    const ends = first.map((end, which) => placed(mix(end, last[which], t)));
    trace(pen, ends, `hsl(${index * 137.5} 90% 70%)`, unit);
  });

  for (const pin of pins) {
    const path = Array.from({ length: 33 }, (_, step) => pointAt(pin, step / 32));
    if (pin === selected) disc(pen, pointAt(pin, t), radiusOf(pin, size), "#ffd23f30", unit);
    trace(pen, path, "#101014", 4 * unit);
    trace(pen, path, pin === selected ? "#ffd23f" : "#ffffff", 2 * unit);
    disc(pen, viaOf(pin), 5 * unit, COLOURS.via, unit);
    for (const end of ["from", "to"]) disc(pen, pin[end], 7 * unit, COLOURS[end], unit);
    disc(pen, pointAt(pin, t), 3 * unit, "#ffd23f", unit);
  }
}

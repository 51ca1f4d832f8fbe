// The pin editor's controls and gestures. It knows nothing of ComfyUI.
import { distance, format, parse, radiusOf, viaOf } from "./pin_document.js";
import { drawGap } from "./pin_drawing.js";

const GRAB = 12; // screen pixels
const HINTS = {
  ready: "Drag from a point in the first key to where it goes. Drag the white dot for an arc.",
  blank: "Connect the keys and run once to see them here.",
  broken: "The text above isn't valid pins. Mend it, or clear it, to go on.",
};

function make(tag, properties, style, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.style.cssText = style;
  element.append(...children);
  return element;
}

export class PinEditor {
  /** `store` reads and writes the text, and gives the address of a picture. */
  constructor(store) {
    Object.assign(this, { store, scene: null, pictures: [], selected: -1, drag: null });
    const slider = (title, more) => make("input", { type: "range", title, ...more }, "flex:1;min-width:0");
    const control = "background:#333;color:#ddd;border:1px solid #555;border-radius:4px;padding:1px 6px";
    this.canvas = make("canvas", {}, "position:absolute;inset:0;margin:auto;cursor:crosshair;touch-action:none");
    this.stage = make("div", {}, "flex:1;position:relative;min-height:200px", this.canvas);
    this.gap = make("select", { title: "Gap" }, control);
    this.time = slider("Scrub", { max: 1, step: 0.01, value: 0.5 });
    this.reach = slider("Reach", { min: 1 });
    this.remove = make("button", { textContent: "Delete pin" }, control);
    this.hint = make("div", {}, "opacity:0.8");
    const bar = [this.gap, "Scrub", this.time, "Reach", this.reach, this.remove];
    this.element = make(
      "div",
      { className: "inbetween-pins" },
      "display:flex;flex-direction:column;gap:4px;height:100%;font:11px sans-serif;color:var(--input-text,#ddd)",
      this.stage,
      make("div", {}, "display:flex;gap:6px;align-items:center", ...bar),
      this.hint,
    );

    this.element.onpointerdown = (event) => event.stopPropagation();
    this.element.onpointerenter = () => this.drag || this.refresh();
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = this.canvas.onpointercancel = () => this.release();
    this.time.oninput = () => this.draw();
    this.gap.onchange = () => this.select(-1);
    this.reach.oninput = () => this.edit((pin) => (pin.radius = Number(this.reach.value)));
    this.remove.onclick = () => this.edit(() => this.deleteSelected());
    new ResizeObserver(() => this.draw()).observe(this.stage);
    this.refresh();
  }

  get size() {
    return this.document?.size ?? this.scene?.size;
  }

  get pins() {
    return this.document?.pins.filter((pin) => (pin.gap ?? 1) === Number(this.gap.value)) ?? [];
  }

  get pin() {
    return this.document?.pins[this.selected];
  }

  show(scene) {
    if (!scene) return;
    this.scene = scene;
    this.pictures = scene.keys.map((file) =>
      make("img", { src: this.store.address(file), onload: () => this.draw() }, ""),
    );
    if (!this.drag) this.refresh();
  }

  /** Take in whatever the text now says. */
  refresh() {
    this.document = parse(this.store.read());
    const used = this.document?.pins.map((pin) => pin.gap ?? 1) ?? [];
    const count = Math.max(1, this.pictures.length - 1, this.scene?.gaps.length ?? 0, ...used);
    const chosen = Math.min(Number(this.gap.value) || 1, count);
    const gaps = Array.from({ length: Math.min(count, 1000) || 1 }, (_, index) => index + 1);
    this.gap.replaceChildren(...gaps.map((gap) => new Option(`Gap ${gap}`, gap, false, gap === chosen)));
    this.select(this.selected);
  }

  select(index) {
    this.selected = index;
    this.reach.disabled = this.remove.disabled = !(this.pin && this.size);
    if (!this.reach.disabled) {
      this.reach.max = Math.round(Math.hypot(...this.size) / 3);
      this.reach.value = radiusOf(this.pin, this.size);
    }
    this.draw();
  }

  deleteSelected() {
    this.document.pins.splice(this.selected, 1);
    this.selected = -1;
  }

  edit(change) {
    change(this.pin);
    this.store.write(format({ ...this.document, size: this.size }));
    this.select(this.selected);
  }

  /** The pointer in the keys' pixels, and how many of those count as touching. */
  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    const point = shares.map((share, axis) => Math.min(Math.max(share, 0), 1) * this.size[axis]);
    return { point, near: (GRAB * this.size[0]) / box.width };
  }

  press(event) {
    if (event.button !== 0 || !this.document || !this.size) return;
    this.canvas.setPointerCapture(event.pointerId);
    const { point, near } = this.locate(event);
    const [grabbed] = this.pins
      .flatMap((pin) => ["from", "to", "via"].map((part) => ({ pin, part })))
      .map((handle) => ({ ...handle, away: distance(handle.pin[handle.part] ?? viaOf(handle.pin), point) }))
      .filter((handle) => handle.away < near)
      .sort((a, b) => a.away - b.away);
    const pin = grabbed?.pin ?? { gap: Number(this.gap.value), from: point, to: point };
    if (!grabbed) this.document.pins.push(pin);
    this.drag = { part: grabbed?.part ?? "to", fresh: !grabbed, moved: false, start: point };
    this.select(this.document.pins.indexOf(pin));
  }

  move(event) {
    if (!this.drag) return;
    const { point, near } = this.locate(event);
    this.drag.moved ||= distance(point, this.drag.start) > near / 4;
    if (!this.drag.moved) return;
    // An arc that is dragged back onto the straight path becomes straight again.
    const straight = distance(point, viaOf({ ...this.pin, via: undefined })) < near / 2;
    this.pin[this.drag.part] = this.drag.part === "via" && straight ? undefined : point;
    this.draw();
  }

  release() {
    const { drag } = this;
    this.drag = null;
    if (drag?.moved) this.edit(() => {});
    else if (drag?.fresh) {
      this.deleteSelected();
      this.select(-1);
    }
  }

  draw() {
    this.hint.textContent = HINTS[this.document ? (this.scene ? "ready" : "blank") : "broken"];
    const size = this.size ?? [16, 9];
    const scale = Math.min(this.stage.clientWidth / size[0], this.stage.clientHeight / size[1]);
    if (!(scale > 0)) return;
    const [width, height] = size.map((side) => side * scale);
    Object.assign(this.canvas, { width: 2 * width, height: 2 * height });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = this.canvas.getContext("2d");
    pen.scale(2 * scale, 2 * scale);
    const gap = Number(this.gap.value) - 1;
    drawGap(pen, {
      size,
      unit: 1 / scale,
      pictures: [gap, gap + 1].map((index) => this.pictures[index % this.pictures.length]),
      lines: this.scene?.gaps[gap] ?? [],
      lineSize: this.scene?.size,
      pins: this.size ? this.pins : [],
      selected: this.pin,
      t: Number(this.time.value),
    });
  }
}

// A uPlot chart with a legend, and a read-out that follows the pointer or the arrow keys.

import { html, uPlot, useLayoutEffect, useRef, useState } from "../vendor/libraries.js";
import { clock, home, spell, wallTime } from "../format.js";
import { t } from "../i18n.js";
import { ink, theme } from "../theme.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {(number | null)[]} values
 * @property {(number | null | undefined)[]} [drawn] Where it is drawn, if not at its values. Undefined leaves no gap.
 * @property {string} color
 * @property {"line" | "steps" | "bars" | "dots"} shape
 * @property {"solid" | "soft" | "hatched"} [fill]
 * @property {boolean} [dashed]
 * @property {(value: number) => string} [format] If it is in a unit of its own. It then has no axis.
 *
 * @typedef {object} Drawing
 * @property {string} label
 * @property {number[]} times In seconds, or the positions of `names`.
 * @property {{ short: string, long: string }[]} [names] For bars.
 * @property {Series[]} series Later ones are drawn on top.
 * @property {{ low: number[], high: number[] }} [band] Of comfort.
 * @property {(value: number, index?: number) => string} format The read-out also gives the index of the time.
 * @property {(value: number) => string} [tick] For the axis, if shorter than `format`.
 * @property {boolean} [fromZero]
 * @property {{ label: string, values: (number | null)[] }} [total] Only in the read-out.
 * @property {boolean} [bare] Without a legend.
 * @property {number} height
 */

const FONT = "12px Inter, system-ui, sans-serif";
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => minutes * 60);
const VALUE_STEPS = [0.01, 0.1, 1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
const { stepped, bars, linear } = /** @type {Required<typeof uPlot.paths>} */ (uPlot.paths);
const PATHS = { line: linear(), steps: stepped({ align: 1 }), bars: bars({ size: [0.7, 48] }), dots: () => null };

/** Piles what is drawn above zero and what is supplied below it. @param {Series[]} layers @returns {Series[]} */
export function stacked(layers) {
  return [1, -1].flatMap((sign) => {
    /** @type {number[]} */
    let top = [];
    const own = (/** @type {number | null} */ value) => (sign * (value ?? 0) > 0 ? value : null);
    const present = layers.filter((layer) => layer.values.some(own));
    const piled = present.map((layer) => {
      top = layer.values.map((value, index) => (top[index] ?? 0) + (own(value) ?? 0));
      const values = layer.values.map(own);
      // An empty bar would still leave a hairline.
      return { ...layer, values, drawn: layer.shape === "bars" ? values.map((value, at) => value && top[at]) : top };
    });
    return piled.reverse();
  });
}

/** @param {Series} series */
function paint({ color, fill }) {
  const faint = `${color.slice(0, -1)} / 0.16)`;
  if (fill !== "hatched") return fill && (fill === "solid" ? color : faint);
  const side = Math.round(7 * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.strokeStyle = `${color.slice(0, -1)} / 0.5)`;
  pen.stroke(new Path2D(`M0 ${side}L${side} 0`));
  return pen.createPattern(tile, "repeat") ?? faint;
}

/** @param {{ current: Drawing }} latest @param {(index: number | null) => void} point @returns {uPlot.Options} */
function options(latest, point) {
  const { series, band, names, height, fromZero } = latest.current;
  const axis = { stroke: ink("muted"), font: FONT, ticks: { show: false }, grid: { stroke: ink("line"), width: 1 } };
  /** @param {number} at */
  const xTick = (at) => {
    if (names) return latest.current.names?.[at]?.short ?? "";
    return wallTime(at * 1000).endsWith("T00:00") ? spell(at * 1000, { weekday: "short" }) : clock(at * 1000);
  };
  /** @param {number} at */
  const yTick = (at) => (latest.current.tick ?? latest.current.format)(at);
  const side = { pad: 0.08, ...(fromZero && { soft: 0, mode: /** @type {const} */ (1) }) };
  const edges = band ? [0, 1].map(() => ({ paths: PATHS.line, stroke: "transparent", points: { show: false } })) : [];
  return {
    width: 300,
    height,
    padding: [10, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    tzDate: (at) => uPlot.tzDate(new Date(at * 1000), home.timezone),
    scales: {
      x: names ? { time: false, range: (_, min, max) => [min - 0.6, max + 0.6] } : {},
      y: { range: { min: side, max: side } },
      own: { range: (_, __, max) => [0, Math.max(max * 1.1, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: names ? 34 : 56,
        incrs: names ? [1, 2, 5, 10] : TIME_STEPS,
        grid: { ...axis.grid, show: !names },
        values: (_, ticks) => ticks.map(xTick),
      },
      { ...axis, size: 56, space: 26, incrs: VALUE_STEPS, values: (_, ticks) => ticks.map(yTick) },
    ],
    bands: band ? [{ series: [2, 1], fill: ink("band") }] : [],
    series: [
      {},
      ...edges,
      ...series.map((one) => ({
        scale: one.format ? "own" : "y",
        paths: PATHS[one.shape],
        stroke: one.color,
        width: one.fill === "solid" ? 0 : one.dashed ? 1.5 : 2,
        dash: one.dashed ? [5 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
        fill: paint(one),
        points: { show: one.shape === "dots", size: 9, fill: one.color },
      })),
    ],
    hooks: { setCursor: [(plot) => point(indexUnderCursor(plot, series))] },
  };
}

/** A step holds until the next one, so there the nearest point is not the right one. @param {uPlot} plot @param {Series[]} series */
function indexUnderCursor(plot, series) {
  const { idx: nearest, left = 0 } = plot.cursor;
  if (typeof nearest !== "number") return null;
  const early = series.some((one) => one.shape === "steps") && left + 1 < plot.valToPos(plot.data[0][nearest], "x");
  return early ? Math.max(nearest - 1, 0) : nearest;
}

/** @param {Drawing} drawing */
export function Chart(drawing) {
  const { label, times, series, band, height, bare } = drawing;
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  const plot = useRef(/** @type {uPlot | null} */ (null));
  const latest = useRef(drawing);
  latest.current = drawing;
  const [index, setIndex] = useState(/** @type {number | null} */ (null));

  const lines = [...(band ? [band.low, band.high] : []), ...series.map((one) => one.drawn ?? one.values)];
  const data = /** @type {uPlot.AlignedData} */ ([times, ...lines]);
  const shape = JSON.stringify([theme(), !band, series.map((one) => [one.label, one.color])]);
  useLayoutEffect(() => {
    const element = /** @type {HTMLDivElement} */ (holder.current);
    const made = (plot.current = new uPlot(
      { ...options(latest, setIndex), width: element.clientWidth },
      data,
      element,
    ));
    const sizer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    sizer.observe(element);
    return () => {
      sizer.disconnect();
      made.destroy();
    };
  }, [shape]);
  useLayoutEffect(() => plot.current?.setData(data), [JSON.stringify(data)]);

  /** @param {number} left */
  const moveCursor = (left) => plot.current?.setCursor({ left, top: 0 });
  /** @param {KeyboardEvent} event */
  function step(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const time = by && times[(index ?? -1) + by];
    if (time === undefined || !plot.current) return;
    event.preventDefault();
    moveCursor(Math.max(plot.current.valToPos(time, "x"), 0));
  }

  /** A finger moves no mouse. @param {PointerEvent} event */
  function touch(event) {
    const box = plot.current?.over.getBoundingClientRect();
    if (box && event.pointerType === "touch") moveCursor(Math.min(Math.max(event.clientX - box.left, 0), box.width));
  }

  return html`<figure class="chart" tabindex="0" aria-label=${label} onKeyDown=${step} onBlur=${() => moveCursor(-10)}>
    <div ref=${holder} onPointerDown=${touch} onPointerMove=${touch} style=${{ height: `${height}px` }}></div>
    ${index !== null && index < times.length && html`<${Readout} drawing=${drawing} index=${index} />`}
    ${!bare && html`<${Legend} of=${series} />`}
  </figure>`;
}

/** @param {{ of: Pick<Series, "color" | "fill" | "dashed"> }} props */
const Swatch = ({ of }) =>
  html`<i class="swatch ${of.fill ?? (of.dashed ? "dashed" : "line")}" style=${{ "--tint": of.color }}></i>`;

/** @param {{ of: Pick<Series, "label" | "color" | "fill" | "dashed">[] }} props */
export function Legend({ of }) {
  const distinct = [...new Map(of.map((one) => [one.label, one])).values()];
  return html`<ul class="legend">
    ${distinct.map((one) => html`<li><${Swatch} of=${one} />${one.label}</li>`)}
  </ul>`;
}

/** @param {{ drawing: Drawing, index: number }} props */
function Readout({ drawing: { times, names, series, band, total, format }, index }) {
  const at = times[index] * 1000;
  const late = times[index] > (times[0] + times[times.length - 1]) / 2;
  const sum = total?.values[index] ?? null;
  const isEmpty = series.every((one) => (one.values[index] ?? null) === null) && sum === null;
  return html`<div class="readout ${late ? "left" : "right"}" role="status">
    <b>${names ? names[index].long : `${spell(at, { weekday: "short" })} ${clock(at)}`}</b>
    ${series.map((one) => {
      const value = one.values[index] ?? null;
      return (
        value !== null &&
        html`<p><${Swatch} of=${one} />${one.label}<span>${one.format?.(value) ?? format(value, index)}</span></p>`
      );
    })}
    ${sum !== null && html`<p class="total">${total?.label}<span>${format(sum, index)}</span></p>`}
    ${band && html`<p>${t("comfort-band")}<span>${t("range", { from: format(band.low[index]), to: format(band.high[index]) })}</span></p>`}
    ${isEmpty && html`<p>${t("chart-no-data")}</p>`}
  </div>`;
}

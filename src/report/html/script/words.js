// Numbers as people say them.

/** @typedef {"seconds" | "hertz" | "ratio" | "celsius" | "cores" | "watts"} Unit */

/** The multiple that suits `size`, and its symbol. @param {Unit} unit @param {number} size @returns {[number, string]} */
function multiple(unit, size) {
  if (unit === "seconds") return size >= 0.9995 ? [1, "s"] : size >= 0.9995e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  if (unit === "hertz") return size >= 0.9995e9 ? [1e9, "GHz"] : [1e6, "MHz"];
  return unit === "ratio" ? [0.01, "%"] : [1, { celsius: "°C", cores: "", watts: "W" }[unit]];
}

/** @param {number} value @param {Unit} unit */
export function quantity(value, unit) {
  if (!Number.isFinite(value)) return "–";
  const [size, symbol] = multiple(unit, value || 1e-3);
  const scaled = value / size;
  return `${scaled.toFixed(scaled >= 99.95 || scaled === 0 ? 0 : scaled >= 9.995 ? 1 : 2)} ${symbol}`.trim();
}

/** On an axis that reaches `top`. @param {number} value @param {Unit} unit @param {number} top */
export function tick(value, unit, top) {
  const [size, symbol] = multiple(unit, top);
  return `${Number((value / size).toPrecision(4))} ${symbol}`.trim();
}

/** @param {number} seconds @param {number} decimals */
export function elapsed(seconds, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  if (rounded < 120) return `${rounded.toFixed(decimals)} s`;
  const minutes = `${Math.floor(rounded / 60)} min`;
  return rounded % 60 === 0 ? minutes : `${minutes} ${(rounded % 60).toFixed(decimals)} s`;
}

/** In the reader's time zone. @param {number} unixSeconds @param {number} decimals */
export function timeOfDay(unixSeconds, decimals) {
  const date = new Date(unixSeconds * 1000);
  const fraction = String(date.getMilliseconds()).padStart(3, "0").slice(0, decimals);
  return date.toTimeString().slice(0, 8) + (fraction && `.${fraction}`);
}

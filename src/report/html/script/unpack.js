// Reads what pack.rs wrote.

/**
 * @typedef {{offset: number, length: number}} Column
 * @typedef {{spans: Column, values: Column, counts: Column | null, peaks: Column | null}} Steps
 * @typedef {{colour: number, style: "line" | "dashed" | "stacked", tracks: Steps[]}} Layer
 * @typedef {{unit: import("./words.js").Unit, layers: Layer[], main: boolean, smoothing: number}} Chart
 * @typedef {object} Frames
 * @property {Steps & {counts: Column, peaks: Column}} times
 * @property {Column} numbers From 1.
 * @property {{name: string, colour: number, values: Column}[]} phases
 * @property {{name: string, spans: Column, launches: Column, each: Column}[]} operations
 * @property {{frame: number, sentences: string[]}[]} hitches
 * @typedef {object} Index Its times are seconds since `origin`.
 * @property {string | null} query Chooses this program among its exporter's.
 * @property {string} noun What the program's users call a frame.
 * @property {number} origin Unix time if `dated`, and else on the program's own clock.
 * @property {boolean} dated
 * @property {number} seconds
 * @property {Chart[]} charts
 * @property {{part: string, reason: string, felt: boolean, tracks: Steps[]}[]} throttles
 * @property {{at: number, label: string}[]} onsets
 * @property {Frames | null} frames
 * @typedef {Index & Record<"integers" | "floats" | "spans", (column: Column) => Float64Array>} Run
 */

const DROPPED_BITS = 10;

/** @param {Uint8Array} bytes @param {Column} column */
function readIntegers(bytes, { offset, length }) {
  const values = new Float64Array(length);
  for (let index = 0, at = offset, last = 0; index < length; index++) {
    const isNegative = bytes[at] & 1;
    // Bitwise operators would stop at 32 bits.
    let size = (bytes[at] & 0x7f) >> 1;
    for (let scale = 64; bytes[at++] & 0x80; scale *= 128) size += (bytes[at] & 0x7f) * scale;
    last += isNegative ? -size - 1 : size;
    values[index] = last;
  }
  return values;
}

/** Columns are read when first needed. @param {Document} page @returns {Promise<Run | null>} */
export async function unpack(page) {
  const text = atob(page.getElementById("pack")?.textContent ?? "");
  if (!text) return null;
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const indexAt = new DataView(bytes.buffer).getUint32(bytes.length - 4, true);
  /** @param {(values: Float64Array) => void} convert */
  const reader = (convert) => {
    /** @type {Map<number, Float64Array>} */
    const known = new Map();
    return (/** @type {Column} */ column) => {
      let values = known.get(column.offset);
      if (!values) {
        values = readIntegers(bytes, column);
        convert(values);
        known.set(column.offset, values);
      }
      return values;
    };
  };
  const bits = new Uint32Array(1);
  const float = new Float32Array(bits.buffer);
  return {
    ...JSON.parse(new TextDecoder().decode(bytes.subarray(indexAt, -4))),
    integers: reader(() => {}),
    spans: reader((values) => {
      for (let index = 0; index < values.length; index++) values[index] /= 1e6;
    }),
    floats: reader((values) => {
      for (let index = 0; index < values.length; index++) {
        bits[0] = values[index] << DROPPED_BITS;
        values[index] = float[0];
      }
    }),
  };
}

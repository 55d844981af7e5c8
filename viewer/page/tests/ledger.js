// What the events of a page say, worked out directly from them. The narration is checked against
// this, so it uses none of the page's own code.

/** @import { Data, NodeEvent } from "../model/data.js" */

/**
 * @typedef {object} Firing
 * @property {number} node
 * @property {number} iteration
 * @property {boolean} isDead
 * @property {number[]} outputs Positions in `values`, or -1 for a dead token.
 * @property {number} at Its position among the events.
 * @property {number} until That of the next firing that is a step.
 */

export class Ledger {
  /** @type {Firing[]} Those that are steps, in order. */
  steps = [];
  /** @type {Map<string, {event: NodeEvent, at: number}>} By iteration and node. */
  #index = new Map();

  /**
   * @param {Data} data
   * @param {(node: number) => boolean} isDrawn
   */
  constructor(data, isDrawn) {
    const earlier = data.earlier ?? [];
    this.data = data;
    this.events = [...earlier, ...(data.events ?? [])];
    for (const [at, event] of this.events.entries()) {
      if (event.length === 2) continue;
      const [kind, iteration, node, dead, outputs] = event;
      this.#index.set(`${kind} ${iteration} ${node}`, { event, at });
      if (kind !== "f" || at < earlier.length || !isDrawn(node)) continue;
      const previous = this.steps.at(-1);
      if (previous) previous.until = at;
      this.steps.push({ node, iteration, isDead: dead === 1, outputs, at, until: Infinity });
    }
  }

  /**
   * When a node fired in an iteration, or sent its tokens to one, if it did.
   * @param {"f" | "s"} kind
   * @param {number} node
   * @param {number} iteration
   */
  find(kind, node, iteration) {
    return this.#index.get(`${kind} ${iteration} ${node}`);
  }

  /**
   * The tokens that a node had when it fired, by input; undefined for one that had not come.
   * @param {{node: number, iteration: number, at: number}} firing
   */
  inputsOf({ node, iteration, at }) {
    return this.data.nodes[node].inputs.map(([from, port]) => {
      const sent = this.find("s", from, iteration);
      if (!sent || sent.at > at) return undefined;
      const value = sent.event[4][port] ?? -1;
      return { from, port, value, isDead: port < 0 ? sent.event[3] === 1 : value < 0 };
    });
  }

  /**
   * Tells whether an iteration of a frame, given by its name and number, began or ended in a step.
   * @param {Firing} firing
   * @param {"b" | "e"} kind
   * @param {string} frame
   * @param {number} number
   */
  hasIterationEvent({ at, until }, kind, frame, number) {
    return this.events.slice(at, until).some(([other, iteration]) => {
      const place = this.placeOf(iteration);
      return other === kind && place.frame === frame && place.number === number;
    });
  }

  /** @param {number} iteration */
  placeOf(iteration) {
    const [parent, box, number] = this.data.iterations?.[iteration] ?? [];
    return { parent: parent ?? -1, frame: this.data.boxes[box ?? 0].label, number: number ?? 0 };
  }

  /**
   * The iteration after this one in the same run of its loop, or -1.
   * @param {number} iteration
   */
  after(iteration) {
    const all = this.data.iterations ?? [];
    const [parent, box, number] = all[iteration];
    return all.findIndex((other) => other.join() === [parent, box, number + 1].join());
  }
}

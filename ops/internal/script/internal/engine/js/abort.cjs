// AbortController, and the events that it rests on.
"use strict";
const { DOMException } = require("./exception.cjs");
const timers = require("./timers.cjs");

class Event {
  /** @type {EventTarget | null} */
  target = null;

  /** @param {string} type */
  constructor(type) {
    this.type = type;
  }
}

class EventTarget {
  /** @type {Map<string, Map<any, boolean>>} For each type, its listeners and whether each runs only once. */
  #listeners = new Map();

  /** @type {(type: string, listener: unknown, options?: {once?: boolean, signal?: AbortSignal}) => void} */
  addEventListener(type, listener, options) {
    if (options?.signal?.aborted) return;
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
    this.#listeners.set(type, (this.#listeners.get(type) ?? new Map()).set(listener, Boolean(options?.once)));
  }

  /** @type {(type: string, listener: unknown) => void} */
  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = this;
    for (const [listener, once] of new Map(this.#listeners.get(event.type))) {
      if (once) this.removeEventListener(event.type, listener);
      if (typeof listener === "function") listener.call(this, event);
      else listener.handleEvent(event);
    }
    return true;
  }
}

class AbortSignal extends EventTarget {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  /** @param {number} ms */
  static timeout(ms) {
    const signal = new AbortSignal();
    timers.add(() => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError")), ms, [], false);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} sources */
  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }
}

class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}

/**
 * @param {AbortSignal} signal
 * @param {unknown} reason
 */
function abort(signal, reason = new DOMException("This operation was aborted", "AbortError")) {
  if (signal.aborted) return;
  Object.assign(signal, { aborted: true, reason });
  const event = Object.assign(new Event("abort"), { target: signal });
  signal.onabort?.(event);
  signal.dispatchEvent(event);
}

module.exports = { AbortController, AbortSignal, Event, EventTarget };

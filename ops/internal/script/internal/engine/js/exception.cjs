// The error of the web's APIs, whose name tells its kind.
"use strict";

class DOMException extends Error {
  constructor(message = "", name = "Error") {
    super(message);
    Object.defineProperty(this, "name", { value: name, writable: true, configurable: true });
  }
}

module.exports = { DOMException };

import { createRequire } from "node:module";

/** Resolves from this package's place, wherever Queqiao has moved it. */
export const requireHere = createRequire(import.meta.url);

/** @type {typeof import("../package.json")} */
const self = requireHere("../package.json");

export const { name, version } = self;
export const { manifest } = self.queqiao;

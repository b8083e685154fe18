// The global BigInt, which refuses a number that may have been rounded, and has a right asUintN.
"use strict";
const host = require("./host.cjs");

/** @type {(number: number) => boolean} Whether it is like 1e18 or 2 ** 64, which rounding an id is unlikely to give. */
const isRound = (number) => Number(number.toPrecision(3)) === number || 2 ** Math.round(Math.log2(Math.abs(number))) === Math.abs(number);

/** @param {BigIntConstructor} EngineBigInt */
function wrapBigInt(EngineBigInt) {
  const { asIntN, asUintN } = EngineBigInt;
  /** @type {(big: bigint) => bigint} */
  const watched = (big) => (big < 0n && host.sawNegativeBigInt(), big);
  /** @param {any} value */
  function BigInt(value) {
    if (Number.isInteger(value) && !Number.isSafeInteger(value) && !isRound(value)) {
      throw new RangeError(`BigInt was given the number ${value}, which may have been rounded already. Give it the digits as a string, or calculate with BigInts from the start.`);
    }
    return watched(EngineBigInt(value));
  }
  /** @type {Record<string, (bits: number, value: bigint) => bigint>} */
  const methods = {
    asIntN: (bits, value) => watched(asIntN(bits, value)),
    asUintN(bits, value) {
      const result = asUintN(bits, value); // the engine leaves it negative from 64 bits on
      return result < 0n ? result + (1n << EngineBigInt(Math.trunc(bits))) : result;
    },
  };
  EngineBigInt.prototype.constructor = BigInt;
  return Object.defineProperties(BigInt, Object.getOwnPropertyDescriptors(Object.assign(EngineBigInt, methods)));
}

module.exports = { wrapBigInt };

import assert from "node:assert/strict";
import { test } from "node:test";
import { FrameReader } from "../lib/frames.js";

const frame = (id, kind, body) =>
  Buffer.concat([Buffer.from(`${id} ${kind} ${Buffer.byteLength(body)}\n`), Buffer.from(body)]);

test("messages are the same however the stream is cut", () => {
  const long = Buffer.from("鹊桥\n1 answer 2\n");
  const stream = Buffer.concat([
    frame(0, "hello", "1.2.3"),
    frame(1, "part", long.subarray(0, 2)),
    frame(2, "error", "timeout: 慢"),
    frame(1, "part", long.subarray(2)),
    frame(3, "answer", "{}"),
    frame(1, "answer", ""),
  ]);
  for (let size = 1; size <= stream.length; size++) {
    const messages = [];
    const reader = new FrameReader((...message) => messages.push(message));
    for (let at = 0; at < stream.length; at += size) reader.push(stream.subarray(at, at + size));
    assert.deepEqual(messages, [
      [0, "hello", "1.2.3"],
      [2, "error", "timeout: 慢"],
      [3, "answer", "{}"],
      [1, "answer", long.toString()],
    ]);
  }
});

test("what is not a frame is refused, without waiting for a line's end", () => {
  for (const garbage of ["Usage: other\n", "\n", "1 answer -1\n", "1 answer 99999999999\n", "x".repeat(41)]) {
    assert.throws(() => new FrameReader(assert.fail).push(Buffer.from(garbage)), /printed/);
  }
});

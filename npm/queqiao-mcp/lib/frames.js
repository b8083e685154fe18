// Reads the executable's output. A frame is the line `ID KIND LENGTH` and then LENGTH bytes. A long
// message comes as `part` frames and a last frame of its own kind, among the frames of other ids.

const HEADER = /^(\d{1,15}) (hello|part|answer|error) (\d{1,9})\n$/;
const LONGEST_HEADER = 40;
const NEWLINE = 10;

export class FrameReader {
  /** The current header, as far as it has come. */
  #header = "";
  /** @type {{id: number, kind: string, missing: number} | undefined} */
  #frame;
  /** @type {Map<number, Buffer[]>} The bytes of unfinished messages. */
  #pieces = new Map();
  #onMessage;

  /** @param {(id: number, kind: string, text: string) => void} onMessage */
  constructor(onMessage) {
    this.#onMessage = onMessage;
  }

  /**
   * Takes the stream's next bytes, and throws if they are not frames.
   * @param {Buffer} chunk
   */
  push(chunk) {
    let at = 0;
    while (at < chunk.length) {
      if (!this.#frame) at = this.#readHeader(chunk, at);
      if (this.#frame) at = this.#readBody(this.#frame, chunk, at);
    }
  }

  /**
   * @param {Buffer} chunk
   * @param {number} start
   */
  #readHeader(chunk, start) {
    const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
    this.#header += chunk.toString("latin1", start, end);
    if (chunk[end - 1] !== NEWLINE && this.#header.length <= LONGEST_HEADER) return end;

    const match = HEADER.exec(this.#header);
    if (!match) throw new Error(`printed ${JSON.stringify(this.#header.slice(0, 100))}`);
    this.#frame = { id: Number(match[1]), kind: match[2], missing: Number(match[3]) };
    this.#header = "";
    return end;
  }

  /**
   * @param {{id: number, kind: string, missing: number}} frame
   * @param {Buffer} chunk
   * @param {number} start
   */
  #readBody(frame, chunk, start) {
    const end = Math.min(chunk.length, start + frame.missing);
    frame.missing -= end - start;
    if (frame.missing === 0) this.#frame = undefined;

    const earlier = this.#pieces.get(frame.id);
    if (frame.missing > 0 || frame.kind === "part") {
      if (earlier) earlier.push(chunk.subarray(start, end));
      else this.#pieces.set(frame.id, [chunk.subarray(start, end)]);
    } else if (earlier) {
      this.#pieces.delete(frame.id);
      this.#onMessage(frame.id, frame.kind, Buffer.concat([...earlier, chunk.subarray(start, end)]).toString());
    } else {
      this.#onMessage(frame.id, frame.kind, chunk.toString("utf8", start, end));
    }
    return end;
  }
}

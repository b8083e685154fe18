// Preloaded into server-everything, which has no setting for its address and would listen on all of them.
import { Server } from "node:net";

const { listen } = Server.prototype;

Server.prototype.listen = /** @type {typeof listen} */ (
  /**
   * @this {Server}
   * @param {string} port
   * @param {() => void} onListening
   */
  function (port, onListening) {
    return listen.call(this, { port: Number(port), host: "127.0.0.1" }, onListening);
  }
);

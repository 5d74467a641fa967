// Follows the API server's audit log, which here holds the operators' requests alone.
import { closeSync, openSync, readSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";

const WRITES = ["create", "update", "patch", "delete", "deletecollection"];

/** The time in milliseconds, on the audit log's clock. */
export function now() {
  return performance.timeOrigin + performance.now();
}

export class Audit {
  #file;
  #buffer = Buffer.alloc(1 << 20);
  #decoder = new StringDecoder();
  #partial = "";
  #requests = [];
  #served = new Set();

  constructor(path) {
    this.#file = openSync(path, "r");
  }

  /** Forgets every request so far. */
  clear() {
    this.#read();
    this.#requests = [];
    this.#served.clear();
  }

  requests() {
    this.#read();
    return this.#requests;
  }

  /** Refused writes count. Permission checks do not: they are POSTs, but store nothing. */
  writes() {
    return this.requests().filter(
      ({ verb, group }) => WRITES.includes(verb) && group !== "authorization.k8s.io",
    );
  }

  /** How many Widgets have had their status written. */
  served() {
    this.#read();
    return this.#served.size;
  }

  close() {
    closeSync(this.#file);
  }

  #read() {
    for (let length; (length = readSync(this.#file, this.#buffer)) > 0; ) {
      const lines = (this.#partial + this.#decoder.write(this.#buffer.subarray(0, length))).split("\n");
      this.#partial = lines.pop();
      for (const line of lines) this.#add(JSON.parse(line));
    }
  }

  #add({ stage, verb, objectRef = {}, responseStatus, requestReceivedTimestamp, stageTimestamp }) {
    // A watch is logged twice: when it opens, and when it ends.
    if (verb === "watch" && stage !== "ResponseStarted") return;
    const { apiGroup: group, resource, subresource, name } = objectRef;
    const [received, answered] = [requestReceivedTimestamp, stageTimestamp].map((time) => Date.parse(time));
    this.#requests.push({ verb, group, resource, subresource, name, received, answered });
    if (subresource === "status" && WRITES.includes(verb) && responseStatus.code === 200)
      this.#served.add(name);
  }
}

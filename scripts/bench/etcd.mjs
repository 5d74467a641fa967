// Loads and clears fixtures straight in etcd, many times faster than the API server would take them.
import { connect } from "node:http2";
import { createConnection } from "node:net";

/** etcd allows 128 operations and 1.5 MB in a transaction. */
const BATCH = 100;

export class Etcd {
  #session;

  constructor(socket) {
    this.#session = connect("http://etcd", { createConnection: () => createConnection(socket) });
    // The call under way reports it.
    this.#session.on("error", () => {});
  }

  /**
   * Stores `make(0)` to `make(count - 1)` as the API server would find them. A batch shares one revision, and a
   * watch that resumes within one misses the rest, so objects that are being `watched` go one at a time.
   */
  async put(kind, count, make, { watched = false } = {}) {
    const batch = watched ? 1 : BATCH;
    for (let first = 0; first < count; first += batch) {
      const puts = Array.from({ length: Math.min(batch, count - first) }, (_, offset) => {
        const object = make(first + offset);
        const key = `${prefixOf(kind)}/${object.metadata.namespace}/${object.metadata.name}`;
        // TxnRequest.success, RequestOp.request_put, then PutRequest.key and value.
        return field(2, field(2, Buffer.concat([field(1, key), field(2, JSON.stringify(object))])));
      });
      await this.#call("Txn", Buffer.concat(puts));
    }
  }

  /** "0" is the character after "/". */
  clear(kind, namespace) {
    const prefix = `${prefixOf(kind)}/${namespace}`;
    return this.#call("DeleteRange", Buffer.concat([field(1, `${prefix}/`), field(2, `${prefix}0`)]));
  }

  close() {
    this.#session.destroy();
  }

  #call(method, message) {
    const frame = Buffer.alloc(5);
    frame.writeUInt32BE(message.length, 1);
    return new Promise((resolve, reject) => {
      const path = `/etcdserverpb.KV/${method}`;
      const headers = {
        ":method": "POST",
        ":path": path,
        "content-type": "application/grpc",
        te: "trailers",
      };
      const settle = ({ "grpc-status": status, "grpc-message": why }) => {
        if (status === "0") resolve();
        else if (status) reject(new Error(`etcd refused a ${method}: ${why}`));
      };
      const stream = this.#session.request(headers);
      stream.on("response", settle).on("trailers", settle).on("error", reject);
      stream.on("close", () => reject(new Error(`etcd did not answer a ${method}.`)));
      stream.resume().end(Buffer.concat([frame, message]));
    });
  }
}

function prefixOf({ group, plural }) {
  return group ? `/registry/${group}/${plural}` : `/registry/${plural}`;
}

/** A length-delimited protobuf field. */
function field(number, value) {
  const bytes = typeof value === "string" ? Buffer.from(value) : value;
  const head = [(number << 3) | 2];
  let length = bytes.length;
  for (; length > 127; length >>>= 7) head.push((length & 127) | 128);
  return Buffer.concat([Buffer.from([...head, length]), bytes]);
}

// Against Node's own HTTP/2 server, which is nghttp2, and against hand-made frames for what it never sends.
import { once } from "node:events";
import { constants, createServer } from "node:http2";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { exchange } from "../../exchange.ts";
import { Http2Connection } from "./connection.ts";

const SERVER = new URL("https://example.test");
const send = (connection, request = {}) =>
  exchange(
    connection,
    { method: "GET", path: "/", headers: {}, ...request },
    { signals: [], quietMs: 60_000 },
  );

async function connected(handle, options = {}) {
  const server = createServer({ maxSessionMemory: 200, maxSendHeaderBlockLength: 2 ** 20, ...options });
  server.on("stream", (stream, headers) =>
    handle(
      stream.on("error", () => {}),
      headers,
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const connection = new Http2Connection(SERVER, connect(server.address().port, "127.0.0.1"), 60_000);
  onTestFinished(() => {
    connection.destroy();
    server.close();
  });
  await connection.ready;
  return connection;
}

function echo(stream, headers) {
  const own = Object.entries(headers).filter(([name]) => name.startsWith("x-"));
  stream.respond({ ":status": 200, ...Object.fromEntries(own) });
  stream.pipe(stream);
}

describe.each([
  ["the defaults", {}],
  [
    "padding, no header table and a small window",
    {
      paddingStrategy: constants.PADDING_STRATEGY_MAX,
      settings: { headerTableSize: 0, initialWindowSize: 20_000 },
    },
  ],
  ["a small header table", { settings: { headerTableSize: 200 }, maxDeflateDynamicTableSize: 100 }],
])("with %s", (_name, options) => {
  test("any headers and bodies come back whole, many at once", async () => {
    const connection = await connected(echo, options);
    const letter = fc.oneof(fc.integer({ min: 0x21, max: 0x7e }), fc.integer({ min: 0x80, max: 0xff }));
    const text = fc
      .array(letter, { minLength: 1, maxLength: 300, size: "max" })
      .map((codes) => String.fromCharCode(...codes));
    const value = fc.oneof(fc.constantFrom("again", "t".repeat(1500)), text);
    const request = fc.record({
      headers: fc.dictionary(fc.constantFrom("x-a", "x-b", "x-c", "x-long-name"), value),
      body: fc
        .tuple(fc.string({ unit: "grapheme", minLength: 1 }), fc.constantFrom(1, 1, 3000))
        .map(([piece, times]) => piece.repeat(times)),
    });
    const property = fc.asyncProperty(fc.array(request, { maxLength: 8 }), async (requests) => {
      const replies = await Promise.all(
        requests.map((each) => send(connection, { method: "POST", ...each })),
      );
      expect(replies).toMatchObject(requests.map((each) => ({ ended: "whole", code: 200, ...each })));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
    expect(connection.idle).toBe(true);
  });

  test("headers longer than a frame, and bodies longer than a window, pass both ways", async () => {
    const connection = await connected(echo, options);
    const request = { headers: { "x-a": "{".repeat(40_000) }, body: "é".repeat(2.5 * 2 ** 20) };
    const reply = await send(connection, { method: "POST", ...request });
    expect([reply.headers["x-a"] === request.headers["x-a"], reply.body === request.body]).toEqual([
      true,
      true,
    ]);
  });
});

test("interim replies and trailers are passed over, and repeated headers are joined", async () => {
  const connection = await connected((stream) => {
    stream.additionalHeaders({ ":status": 103 });
    stream.respond({ ":status": 201, warning: ["a", "b"] }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ late: "yes" })).end("body");
  });
  expect(await send(connection)).toMatchObject({
    ended: "whole",
    code: 201,
    body: "body",
    headers: { warning: "a, b" },
  });
});

test("a header that HTTP forbids is refused without its value, and the connection goes on", async () => {
  const connection = await connected(echo);
  for (const headers of [{ "x-new": "kept", "x-a": "secret\r\nx-b: 1" }, { "x-a": "秘" }, { "X A": "1" }]) {
    const { ended, thrown } = await send(connection, { headers });
    expect([ended, thrown.message]).toEqual(["thrown", expect.not.stringContaining("secret")]);
  }
  expect(await send(connection, { headers: { "x-new": "kept" } })).toMatchObject({
    headers: { "x-new": "kept" },
  });
});

describe("given frames", () => {
  const OK = Buffer.from([0x88]);
  const number = (...values) => Buffer.from(values.flatMap((value) => [0, 0, 0, value]));
  function frame(type, flags, stream, payload = Buffer.alloc(0)) {
    const head = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, stream]);
    head.writeUIntBE(payload.length, 0, 3);
    return Buffer.concat([head, Buffer.from(payload)]);
  }

  /** How the requests on streams 1 and 3 end, when the server sends these pieces and then hangs up. */
  async function outcomes(pieces) {
    const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
    const connection = new Http2Connection(SERVER, socket, 60_000);
    socket.push(frame(4, 0, 0));
    await connection.ready;
    const replies = [send(connection), send(connection)];
    for (const piece of [...pieces, null]) socket.push(piece);
    const ended = await Promise.all(replies);
    expect(connection.idle).toBe(true);
    return ended;
  }
  const GOOD = Buffer.concat([
    frame(1, 0x28, 1, [2, 0, 0, 0, 0, 0, 0x88, 0, 0]),
    frame(9, 4, 1, [0x5c, 1, 0x35]),
    frame(0, 0, 1, "he"),
    frame(77, 0, 1, "unknown"),
    frame(1, 5, 3, OK),
    frame(0, 9, 1, "\x01llo\0"),
  ]);

  test("the replies are the same wherever the bytes are cut", async () => {
    for (let at = 1; at < GOOD.length; at++) {
      expect(await outcomes([GOOD.subarray(0, at), GOOD.subarray(at)])).toMatchObject([
        { body: "hello" },
        { code: 200, body: "" },
      ]);
      expect((await outcomes([GOOD.subarray(0, at)]))[0].ended).toBe("reset");
    }
  });

  test("only a request that the server has disowned counts as refused", async () => {
    const endings = async (...frames) => (await outcomes(frames)).map(({ ended }) => ended);
    expect(await endings(frame(7, 0, 0, number(1, 0)), frame(1, 5, 1, OK))).toEqual(["whole", "refused"]);
    expect(await endings(frame(3, 0, 1, number(7)), frame(3, 0, 3, number(2)))).toEqual(["refused", "reset"]);
    expect(await endings(frame(1, 4, 3, OK), frame(7, 0, 0, number(1, 0)))).toEqual(["reset", "reset"]);
  });

  test.each([
    ["not as long as it said", [frame(1, 4, 1, [0x88, 0x5c, 1, 0x35]), frame(0, 1, 1, "he")]],
    ["before its headers", [frame(0, 1, 1, "he")]],
    ["a frame has 20000 bytes", [frame(0, 0, 1, Buffer.alloc(20_000))]],
    ["out of order", [frame(1, 0, 1, OK), frame(0, 1, 1)]],
    ["shorter than its padding", [frame(1, 12, 1, [9, 0x88])]],
    ["the table lacks", [frame(1, 4, 1, [0xbf])]],
    ["badly padded", [frame(1, 4, 1, [0x5c, 0x81, 0x00])]],
    ["over 256 KiB", [frame(1, 0, 1), ...Array(17).fill(frame(9, 0, 1, Buffer.alloc(16_384)))]],
    ["over 1 MiB", [frame(1, 4, 1, [0x5c, 100, ...Array(100).fill(0x30), ...Array(9000).fill(0xbe)])]],
    ["the server pushed", [frame(5, 4, 1, number(2))]],
  ])("the request breaks with the cause: %s", async (message, frames) => {
    expect((await outcomes(frames))[0]).toMatchObject({
      ended: "reset",
      cause: { message: expect.stringContaining(message) },
    });
  });

  test("damaged bytes end every request, and never with a fault of ours", async () => {
    const edits = fc.array(fc.tuple(fc.nat(GOOD.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const damaged = edits.map((changes) =>
      changes.reduce((bytes, [at, byte]) => bytes.fill(byte, at, at + 1), Buffer.from(GOOD)),
    );
    const random = fc
      .tuple(fc.nat(10), fc.nat(63), fc.nat(3), fc.uint8Array({ maxLength: 24 }))
      .map((parts) => frame(...parts));
    const property = fc.asyncProperty(
      fc.array(fc.oneof(damaged, random), { maxLength: 3 }),
      async (pieces) => {
        for (const { cause } of await outcomes(pieces))
          expect(cause?.name ?? "Error").toMatch(/^(Protocol)?Error$/);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});

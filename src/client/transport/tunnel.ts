import { once } from "node:events";
import { isIPv4, isIPv6, type Socket } from "node:net";
import { unescape } from "node:querystring";
import { oneLine } from "../../wire/text.ts";
import { hostOf, portOf } from "../address.ts";

const MAX_HEAD = 16_384;
const SOCKS = { version: 5, noLogin: 0, login: 2, connect: 1, ipv4: 1, name: 3, ipv6: 4 } as const;

/** Asks the proxy at the other end of the socket to carry it through to the server. */
export function openTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  return proxy.protocol.startsWith("socks")
    ? socks5(socket, proxy, server)
    : httpConnect(socket, proxy, server);
}

async function read(socket: Socket, length: number): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(length) as Buffer | null;
    if (bytes?.length === length) return bytes;
    if (bytes || !socket.readable) throw new Error("the proxy closed the connection");
    const waiting = new AbortController();
    await Promise.race(["readable", "close"].map((event) => once(socket, event, waiting))).finally(() =>
      waiting.abort(),
    );
  }
}

async function httpConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const target = `${server.hostname}:${portOf(server)}`;
  const login = Buffer.from(`${unescape(proxy.username)}:${unescape(proxy.password)}`).toString("base64");
  const authorization = proxy.username ? `Proxy-Authorization: Basic ${login}\r\n` : "";
  socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${authorization}\r\n`);
  let head = "";
  while (!head.endsWith("\r\n\r\n") && !head.endsWith("\n\n")) {
    if (head.length > MAX_HEAD) throw new Error("the proxy's answer is not HTTP");
    head += (await read(socket, 1)).toString("latin1");
  }
  if (/^HTTP\/1\.[01] 2\d\d/.test(head)) return;
  throw new Error(`the proxy answered ${oneLine(head.slice(0, head.indexOf("\n")), 80)}`);
}

async function socks5(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const methods = proxy.username ? [SOCKS.noLogin, SOCKS.login] : [SOCKS.noLogin];
  socket.write(Buffer.from([SOCKS.version, methods.length, ...methods]));
  const [version, method] = await read(socket, 2);
  if (version !== SOCKS.version) throw new Error("the proxy does not speak SOCKS5");
  if (method === SOCKS.login) {
    socket.write(
      Buffer.from([1, ...counted(unescape(proxy.username)), ...counted(unescape(proxy.password))]),
    );
    if ((await read(socket, 2))[1] !== 0) throw new Error("the proxy refused the user name and password");
  } else if (method !== SOCKS.noLogin) {
    throw new Error("the proxy wants a user name and password");
  }
  const port = portOf(server);
  const address = socksAddress(hostOf(server));
  socket.write(Buffer.from([SOCKS.version, SOCKS.connect, 0, ...address, port >> 8, port & 0xff]));
  const [, outcome, , type] = await read(socket, 4);
  if (outcome !== 0) throw new Error(`the proxy could not connect, with SOCKS code ${outcome}`);
  const length = type === SOCKS.name ? (await read(socket, 1)).readUInt8() : type === SOCKS.ipv6 ? 16 : 4;
  await read(socket, length + 2);
}

function counted(text: string): number[] {
  const bytes = Buffer.from(text);
  if (bytes.length > 255) throw new Error("SOCKS5 takes no name or password over 255 bytes");
  return [bytes.length, ...bytes];
}

function socksAddress(host: string): number[] {
  if (isIPv4(host)) return [SOCKS.ipv4, ...host.split(".").map(Number)];
  if (!isIPv6(host)) return [SOCKS.name, ...counted(host)];
  const [before = "", after = ""] = host.split("::").map((half) =>
    half
      .split(":")
      .map((group) => group.padStart(4, "0"))
      .join(""),
  );
  return [SOCKS.ipv6, ...Buffer.from(before.padEnd(32 - after.length, "0") + after, "hex")];
}

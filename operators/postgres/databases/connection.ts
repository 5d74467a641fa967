import type { Context } from "setpoint";
import { secondLogin } from "../messages.ts";
import { type Place, PORTS, serviceHost } from "../names.ts";
import type { Owner } from "./passwords.ts";

/** The data of a Secret that an application connects with. */
export function connectionOf(
  place: Place,
  dbname: string,
  { owner, current }: Owner,
  ca: string,
  ctx: Pick<Context, "reveal">,
): Record<string, string> {
  const [host, port, username] = [
    serviceHost(place, "rw"),
    String(PORTS.postgres),
    current.turn === 0 ? owner : secondLogin(owner),
  ];
  const uriOf = (to: string): string =>
    `postgresql://${encodeURIComponent(username)}:${current.password}@${to}:${port}/${encodeURIComponent(dbname)}?sslmode=require`;
  for (const value of [host, port, username, dbname]) ctx.reveal(value);
  return {
    host,
    port,
    dbname,
    username,
    password: current.password,
    uri: uriOf(host),
    "ro-uri": uriOf(serviceHost(place, "ro")),
    "ca.crt": ca,
  };
}

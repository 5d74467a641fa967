// The server's archive_command and restore_command, which only pass the request to the process that has the bucket.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { PATHS } from "../names.ts";

/** Not 1, which is also how Node ends on a fault. */
const ABSENT = 44;
export const COMMAND_VARIABLE = "SETPOINT_AGENT";

export async function walCommand([verb = "", file, path = ""]: readonly string[]): Promise<never> {
  const answer = await text(connect(socketOf(verb)).end(JSON.stringify([file, resolve(path)])));
  if (answer !== "done" && answer !== "absent") console.error(answer);
  process.exit(answer === "done" ? 0 : answer === "absent" ? ABSENT : 1);
}

export function archiveCommand(): string {
  return `${process.env[COMMAND_VARIABLE]} wal push %f %p`;
}

/** The server takes 1 for the end of the archive, and a code above 125 for a failure. */
export function restoreCommand(): string {
  return `${process.env[COMMAND_VARIABLE]} wal fetch %f %p || exit $(( $? == ${ABSENT} ? 1 : 200 ))`;
}

/** Answers one of those commands until it is closed. `act` gives false for a file that is absent. */
export async function serveWal(
  verb: "push" | "fetch",
  act: (file: string, path: string) => Promise<boolean>,
): Promise<Server> {
  const answer = async (request: string): Promise<string> => {
    const [file = "", path = ""] = JSON.parse(request) as string[];
    return (await act(file, path)) ? "done" : "absent";
  };
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let request = "";
    socket
      .on("error", () => {})
      .on("data", (chunk) => (request += chunk))
      .on(
        "end",
        () =>
          void answer(request)
            .catch(String)
            .then((reply) => socket.end(reply)),
      );
  });
  rmSync(socketOf(verb), { force: true });
  await once(server.listen(socketOf(verb)), "listening");
  return server;
}

function socketOf(verb: string): string {
  return `${PATHS.run}/wal-${verb}.sock`;
}

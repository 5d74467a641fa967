import { fileURLToPath } from "node:url";
import { messageOf } from "../../wire/errors.ts";
import { copyHelper } from "./copy-helper.ts";

try {
  const [name, folder] = process.argv.slice(2);
  if (!name || !folder) throw new Error("Give the helper's name and the folder to copy it to.");
  // The container that runs the helper may be any user's.
  process.umask(0o022);
  copyHelper(name, folder, fileURLToPath(new URL("../..", import.meta.url)));
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exitCode = 1;
}

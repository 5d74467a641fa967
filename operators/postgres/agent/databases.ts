// Keeps the declared databases, owners and extensions on the primary. Names reach SQL only through psql's quoting.
import { setTimeout as sleep } from "node:timers/promises";
import { type Database, digestOf, secondLogin } from "../messages.ts";
import { messageOf } from "../server/programs.ts";
import { sql } from "../server/sql.ts";
import type { Instance } from "./instance.ts";

/** Each statement is made only if it is needed, so a pass over what is right writes nothing. */
const ENSURE = `select format('create role %I login', name) from unnest(array[:'owner', :'second']) name
  where name not in (select rolname from pg_roles) \\gexec
select format('grant %1$I to %2$I; alter role %2$I set role = %1$L', :'owner', :'second')
  where not pg_has_role(:'second', :'owner', 'member') \\gexec
select format('alter role %I login password %L', rolname, verifier)
  from (values (:'owner', nullif(:'first_verifier', '')), (:'second', nullif(:'second_verifier', ''))) wanted (name, verifier)
  join pg_authid on rolname = name where rolpassword is distinct from verifier or not rolcanlogin \\gexec
select format('create database %I owner %I', :'name', :'owner') where :'name' not in (select datname from pg_database) \\gexec
select format('alter database %I owner to %I', datname, :'owner') from pg_database
  where datname = :'name' and pg_get_userbyid(datdba) <> :'owner' \\gexec
select format('revoke all on database %I from public', datname) from pg_database where datname = :'name' and datacl is null \\gexec`;
const IS_MIGHTY = "select exists (select from pg_roles where rolname in (:'owner', :'second') and rolsuper)";
const EXTEND = `set search_path = public; create extension if not exists :"extension" cascade`;
const [AGAIN, AFTER_FAILURE] = [300_000, 10_000];

export async function tendDatabases(instance: Instance, signal: AbortSignal): Promise<void> {
  const due = new Map<string, number>();
  while (!signal.aborted) {
    const wanted = new Map(instance.brief.databases.map((database) => [digestOf(database), database]));
    for (const digest of due.keys()) if (!wanted.has(digest)) due.delete(digest);
    for (const [digest, database] of wanted) {
      if (instance.standing.state !== "primary" || performance.now() < (due.get(digest) ?? 0)) continue;
      const problem = await ensure(database, signal).then(
        () => "",
        (error) => messageOf(error).replace(/^(psql:\S+ )?ERROR: +/, ""),
      );
      if (signal.aborted) return;
      due.set(digest, performance.now() + (problem ? AFTER_FAILURE : AGAIN));
      const others = Object.entries(instance.standing.databases ?? {}).filter(([each]) => due.has(each));
      instance.say({ databases: { ...Object.fromEntries(others), [digest]: problem } });
    }
    await sleep(250, undefined, { signal }).catch(() => {});
  }
}

async function ensure(
  { name, owner, verifiers, extensions, drop }: Database,
  signal: AbortSignal,
): Promise<void> {
  const [first_verifier, second_verifier] = [verifiers[0] ?? "", verifiers[1] ?? ""];
  const values = { name, owner, second: secondLogin(owner), first_verifier, second_verifier };
  const options = { values, timeout: 600_000, signal };
  if (drop) {
    await sql('drop database if exists :"name" with (force)', options);
    return;
  }
  if ((await sql(IS_MIGHTY, options)) === "t")
    throw new Error("Its owner is a superuser, whose password is not handed out.");
  await sql(ENSURE, options);
  for (const extension of extensions)
    await sql(EXTEND, { ...options, database: name, values: { extension } });
}

import { operator } from "setpoint";
import { backups } from "./backup/controller.ts";
import { clusters } from "./cluster/controller.ts";
import { databases } from "./databases/controller.ts";
import { image } from "./image.ts";

export { PostgresBackup } from "./kinds/backup.ts";
export { PostgresCluster } from "./kinds/cluster.ts";
export { PostgresDatabase } from "./kinds/database.ts";

export default operator({
  name: "postgres-operator",
  description:
    "Runs PostgreSQL with failover that loses no commit, archived WAL and recovery to a point in time.",
  capabilities: "Auto Pilot",
  controllers: [clusters, backups, databases],
  image,
});

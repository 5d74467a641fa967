import { operator } from "setpoint";
import { backups } from "./backup/controller.ts";
import { clusters } from "./cluster/controller.ts";
import { image } from "./image.ts";

export { EtcdBackup } from "./kinds/backup.ts";
export { EtcdCluster } from "./kinds/cluster.ts";

export default operator({
  name: "etcd-operator",
  description: "Runs etcd clusters that heal themselves, with TLS, upgrades, backups and restores.",
  capabilities: "Auto Pilot",
  controllers: [clusters, backups],
  image,
});

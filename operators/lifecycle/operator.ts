import { operator } from "setpoint";
import { catalogController } from "./catalog-controller.ts";
import { Shelf } from "./catalog-shelf.ts";
import { installationAdmission } from "./installation-admission.ts";
import { installationController } from "./installation-controller.ts";

export { Catalog } from "./catalog.ts";
export { Installation } from "./installation.ts";

const shelf = new Shelf();

export default operator({
  name: "lifecycle",
  description: "Installs and upgrades operators from catalogs, with plans to approve.",
  capabilities: "Seamless Upgrades",
  controllers: [catalogController(shelf), installationController(shelf)],
  webhooks: [installationAdmission],
  // Installations read catalogs from the memory of the replica that loaded them.
  shardable: false,
});

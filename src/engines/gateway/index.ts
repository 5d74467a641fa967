// How a child program, such as helm or ansible-playbook, reaches the API server as one reconcile.
export { type Gateway, withGateway } from "./gateway.ts";
export type { GatewayAccess, GatewayOptions, GatewayRequest } from "./request.ts";

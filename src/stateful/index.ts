// "setpoint/stateful": what operators of databases have in common. See docs/stateful.md.
export { type Bucket, openBucket, type Uploaded } from "./bucket.ts";
export { type Certificates, type CertificatesOptions, certificates, type Leaf } from "./certificates.ts";
export { type Ledger, type LedgerOptions, openLedger } from "./ledger.ts";
export { type PodTls, podAgent } from "./pod-agent.ts";
export { literal, type PodSettings, podSettings, restrictedPod } from "./pod-spec.ts";
export { type PodState, podState } from "./pod-state.ts";
export { type S3Storage, s3Access, s3Storage } from "./s3.ts";
export { runsAround } from "./schedule.ts";
export { firstStep, type Rule, type Step, takeStep } from "./steps.ts";
export { asTask, performTask, resultOfTask } from "./tasks.ts";
export { bytesOf, growClaim, quantityOf } from "./volumes.ts";

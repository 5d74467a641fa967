// "setpoint/stateful": what operators of databases have in common. See docs/stateful.md.

export { problemOfBackup, recordedResult, recordResult } from "./backups.ts";
export { type Bucket, openBucket, type Uploaded, type UploadOptions } from "./bucket.ts";
export { type Certificates, type CertificatesOptions, certificates, type Leaf } from "./certificates.ts";
export { type ExpectedClaim, holdClaims } from "./claims.ts";
export {
  durationWithin,
  imageOverride,
  retainedVolumes,
  sizeFrom,
  tlsSettings,
  volumeSettings,
} from "./fields.ts";
export { type FollowOptions, followList, followObject, type ListHearer } from "./follow.ts";
export { type Ledger, type LedgerOptions, openLedger } from "./ledger.ts";
export { type PodTls, podAgent } from "./pod-agent.ts";
export { literal, type PodSettings, podSettings, restrictedPod, spreadApart } from "./pod-spec.ts";
export { type PodState, podState } from "./pod-state.ts";
export { bytesOf, quantityOf, thousandthsOf } from "./quantities.ts";
export { applyClusterRole, applyRole, type Grant } from "./roles.ts";
export { nameRule, volumeRule } from "./rules.ts";
export { type S3Storage, s3Access, s3Storage } from "./s3.ts";
export { runsAround, runsOrProblem, stampOf } from "./schedule.ts";
export { firstStep, type Step, type StepRule, takeStep } from "./steps.ts";
export { asTask, performTask, problemOfTask, resultOfTask } from "./tasks.ts";
export { grownSize, growVolumes, type VolumeNeed } from "./volumes.ts";

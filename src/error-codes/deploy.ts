export type DeployErrorCode =
  | 'apply_failed'
  | 'invalid_manifest'
  | 'never_idle'
  | 'rollout_failed'
  | 'rollout_open'
  | 'unknown_rollout'
  | 'upgrade_refused'
  | 'results_gone';

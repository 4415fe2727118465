export type DeployErrorCode =
  | 'apply_failed'
  | 'invalid_manifest'
  | 'never_idle'
  | 'no_secret_key'
  | 'secret_in_config'
  | 'secret_not_allowed'
  | 'secret_unreadable'
  | 'unknown_secret'
  | 'rollout_failed'
  | 'rollout_open'
  | 'unknown_rollout'
  | 'upgrade_refused'
  | 'results_gone';

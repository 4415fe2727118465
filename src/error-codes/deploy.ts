export type DeployErrorCode = 'apply_failed' | 'invalid_manifest' | 'never_idle' | 'results_gone';

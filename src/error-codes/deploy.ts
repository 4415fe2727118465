export type DeployErrorCode = 'apply_failed' | 'invalid_manifest' | 'invalid_scenario' | 'never_idle' | 'results_gone';

export type DeployErrorCode = 'never_idle';

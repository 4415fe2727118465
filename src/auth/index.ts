// Accounts, passkeys and OAuth.
export * from './api.ts';
export { oauthModules } from './krl-module.ts';
export { type AuthService, createAuth } from './service.ts';

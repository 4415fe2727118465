// Accounts, passkeys and OAuth.
export * from './api.ts';
export { rangesClosedToClients } from './client-documents.ts';
export { oauthModules } from './krl-module.ts';
export { type AuthService, createAuth } from './service.ts';

import type { AuthenticationResponseJSON, RegistrationResponseJSON } from '@simplewebauthn/server';
import { messageOf, PicoError } from '../errors.ts';
import { isJsonMap } from '../json.ts';
import type { Account, Accounts, Passkey, SignedIn } from './accounts.ts';
import type { Context } from './context.ts';
import type { Invite, Invites } from './invites.ts';
import { displayText, optionalText, type Params, requiredText } from './params.ts';
import { newId, newSecret } from './secrets.ts';
import { ShortLived } from './short-lived.ts';
import { MINUTE_MS } from './time.ts';

export const CEREMONY_MS = 5 * MINUTE_MS;
const MAX_CEREMONIES = 10_000;
const MAX_PASSKEYS_PER_ACCOUNT = 50;

/** Loading it takes longer than the rest of start-up, and most runs never need it. */
const webauthn = () => import('@simplewebauthn/server');

type Purpose =
  | { kind: 'signIn' }
  | { kind: 'signUp'; accountId: string; displayName: string; invite: string | undefined }
  | { kind: 'addPasskey'; accountId: string; label: string | undefined };

/** `options` go to the browser's WebAuthn call, and `ceremony` into a cookie that the answer must bring back. */
export interface Challenge {
  options: object;
  ceremony: string;
}

/** The WebAuthn ceremonies: signing up, signing in and adding a passkey. */
export class Passkeys {
  private readonly ceremonies: ShortLived<Purpose & { challenge: string }>;

  constructor(
    private readonly context: Context,
    private readonly accounts: Accounts,
    private readonly invites: Invites,
  ) {
    this.ceremonies = new ShortLived(context.clock, CEREMONY_MS, MAX_CEREMONIES);
  }

  async beginSignUp(params: Params): Promise<Challenge> {
    const invite = optionalText(params, 'invite');
    this.admit(invite);
    const displayName = displayText(optionalText(params, 'displayName')) ?? 'Owner';
    const accountId = newId('acct_');
    return this.begin(
      { kind: 'signUp', accountId, displayName, invite },
      await this.creationOptions(accountId, displayName),
    );
  }

  /** Makes the account and a mesh of its own. A bootstrap ruleset that fails to install costs neither. */
  async finishSignUp(ceremony: string | undefined, response: Params): Promise<SignedIn & { bootstrapError?: string }> {
    const { accountId, displayName, invite: token, challenge } = this.finish(ceremony, 'signUp');
    const passkey = await this.verifyCreation(challenge, response, accountId, undefined);
    this.requireUnused(passkey);
    // Taken before the wait, so that two sign-ups cannot share one invite.
    const invite = this.admit(token);
    if (invite) this.invites.remove(invite);
    const root = await this.context.engine.createRoot(displayName).catch((error: unknown) => {
      if (invite) this.invites.put(invite);
      throw error;
    });
    this.requireUnused(passkey);
    this.accounts.passkeys.set(passkey.id, passkey);
    const account = this.accounts.create({ id: accountId, meshId: root.id, displayName });
    const bootstrapError = invite?.source
      ? await this.context.engine
          .install(root.id, { url: invite.info.bootstrapUrl, source: invite.source })
          .then(() => undefined, messageOf)
      : undefined;
    return { ...(await this.accounts.openSession(account, passkey.id)), bootstrapError };
  }

  private admit(token: string | undefined): Invite | undefined {
    if (token === undefined) {
      if (this.context.settings.allowSelfSignup) return undefined;
      const message = 'Signing up needs an invite. If this engine is yours, run `engine open` on its host to sign in.';
      throw new PicoError('forbidden', 'invite_required', message);
    }
    const invite = this.invites.find(token);
    if (!invite)
      throw new PicoError(
        'forbidden',
        'invalid_invite',
        'This invite has been used, revoked or has expired. Ask for a new one.',
      );
    return invite;
  }

  async beginAdd(account: Account, params: Params): Promise<Challenge> {
    if (this.accounts.passkeysOf(account.id).length >= MAX_PASSKEYS_PER_ACCOUNT) {
      throw new PicoError(
        'conflict',
        'too_many_passkeys',
        `An account may have ${MAX_PASSKEYS_PER_ACCOUNT} passkeys. Remove one first.`,
      );
    }
    const label = displayText(optionalText(params, 'label'));
    return this.begin(
      { kind: 'addPasskey', accountId: account.id, label },
      await this.creationOptions(account.id, account.displayName),
    );
  }

  async finishAdd(account: Account, ceremony: string | undefined, response: Params): Promise<Passkey> {
    const { accountId, label, challenge } = this.finish(ceremony, 'addPasskey');
    if (accountId !== account.id) throw staleCeremony();
    const passkey = await this.verifyCreation(challenge, response, accountId, label);
    this.requireUnused(passkey);
    this.accounts.passkeys.set(passkey.id, passkey);
    await this.context.store.durable();
    return passkey;
  }

  async beginSignIn(): Promise<Challenge> {
    const { generateAuthenticationOptions } = await webauthn();
    const options = await generateAuthenticationOptions({
      rpID: this.context.site.relyingParty.id,
      userVerification: 'preferred',
    });
    return this.begin({ kind: 'signIn' }, options);
  }

  async finishSignIn(ceremony: string | undefined, response: Params): Promise<SignedIn> {
    const { challenge } = this.finish(ceremony, 'signIn');
    const { passkey } = this.knownPasskey(requiredText(response, 'id'));
    // The signature does not cover the user handle, so the library leaves it to us (WebAuthn, 7.2, step 6).
    const userHandle = isJsonMap(response.response) ? optionalText(response.response, 'userHandle') : undefined;
    if (userHandle !== undefined && Buffer.from(userHandle, 'base64url').toString() !== passkey.accountId) {
      refuse("its user handle is another account's");
    }
    const { verifyAuthenticationResponse } = await webauthn();
    const { verified, authenticationInfo } = await verifyAuthenticationResponse({
      ...this.expected(challenge),
      response: response as unknown as AuthenticationResponseJSON,
      credential: {
        id: passkey.id,
        publicKey: new Uint8Array(Buffer.from(passkey.publicKey, 'base64url')),
        counter: passkey.counter,
      },
    }).catch(refuse);
    if (!verified) refuse('its signature is wrong');
    // Looked up again, because it may have been removed during the wait.
    const { account } = this.knownPasskey(passkey.id);
    this.accounts.passkeys.set(passkey.id, {
      ...passkey,
      counter: authenticationInfo.newCounter,
      lastUsedAt: this.context.clock.now(),
    });
    return this.accounts.openSession(account, passkey.id);
  }

  private knownPasskey(id: string): { passkey: Passkey; account: Account } {
    const passkey = this.accounts.passkeys.get(id);
    const account = passkey && this.accounts.get(passkey.accountId);
    if (account) return { passkey, account };
    const message =
      'This engine does not know that passkey. Pick another, or run `engine open` on its host to sign in.';
    throw new PicoError('unauthenticated', 'unknown_passkey', message);
  }

  /** The browser chooses a passkey's id, so a repeat could replace someone else's. */
  private requireUnused({ id }: Passkey): void {
    if (this.accounts.passkeys.get(id))
      throw new PicoError('conflict', 'passkey_in_use', 'That passkey is registered already.');
  }

  private async creationOptions(accountId: string, displayName: string) {
    const { generateRegistrationOptions } = await webauthn();
    const { id: rpID, name: rpName } = this.context.site.relyingParty;
    return generateRegistrationOptions({
      rpID,
      rpName,
      userID: new TextEncoder().encode(accountId),
      // Every engine on localhost has the same relying party, so the name says which one a passkey is for.
      userName: `${displayName} at ${new URL(this.context.site.uiOrigin).host}`,
      userDisplayName: displayName,
      excludeCredentials: this.accounts.passkeysOf(accountId).map(({ id }) => ({ id })),
      authenticatorSelection: { residentKey: 'required', userVerification: 'preferred' },
    });
  }

  private async verifyCreation(
    challenge: string,
    response: Params,
    accountId: string,
    label: string | undefined,
  ): Promise<Passkey> {
    const { verifyRegistrationResponse } = await webauthn();
    const { registrationInfo } = await verifyRegistrationResponse({
      ...this.expected(challenge),
      response: response as unknown as RegistrationResponseJSON,
    }).catch(refuse);
    const { id, publicKey, counter } = registrationInfo?.credential ?? refuse('its attestation is wrong');
    return {
      id,
      accountId,
      publicKey: Buffer.from(publicKey).toString('base64url'),
      counter,
      label: label ?? `Passkey ${this.accounts.passkeysOf(accountId).length + 1}`,
      createdAt: this.context.clock.now(),
      lastUsedAt: null,
    };
  }

  private expected(expectedChallenge: string) {
    const { uiOrigin, relyingParty } = this.context.site;
    return {
      expectedChallenge,
      expectedOrigin: uiOrigin,
      expectedRPID: relyingParty.id,
      requireUserVerification: false,
    };
  }

  private begin(purpose: Purpose, options: { challenge: string }): Challenge {
    const ceremony = newSecret();
    this.ceremonies.set(ceremony, { ...purpose, challenge: options.challenge });
    return { options, ceremony };
  }

  private finish<Kind extends Purpose['kind']>(ceremony: string | undefined, kind: Kind) {
    const found = this.ceremonies.take(ceremony ?? '');
    if (found?.kind !== kind) throw staleCeremony();
    return found as Extract<typeof found, { kind: Kind }>;
  }
}

const staleCeremony = () =>
  new PicoError(
    'invalid',
    'stale_challenge',
    'This passkey request was answered already or took over five minutes. Start again.',
  );

function refuse(cause: unknown): never {
  throw new PicoError('unauthenticated', 'passkey_refused', `The passkey was refused: ${messageOf(cause)}`);
}

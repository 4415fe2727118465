import { useState } from 'preact/hooks';
import type { GrantInfo } from '../../../auth/api.ts';
import { Button } from '../../kit/button.tsx';
import { confirmFirst, Dialog, openDialog } from '../../kit/dialog.tsx';
import { Checkbox } from '../../kit/field.tsx';
import { Badge, KindIcon, Rows, Section } from '../../kit/parts.tsx';
import { Await } from '../../kit/states.tsx';
import { plural, when } from '../../lib/format.ts';
import { useLoad } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import { PicoLink } from '../../mesh/pico-link.tsx';

const KINDS = { token: 'token', consent: 'signed in', client_credentials: 'client secret', issuer: 'outside issuer' };

const REVOKED = {
  owner: 'revoked',
  client: 'given up by the client',
  replay: 'revoked because an old token was used again',
  channel: 'ended with its channel',
};

function endOf({ status, endReason = 'owner', revokedAt, expiresAt }: GrantInfo): string {
  if (revokedAt !== null) return `${REVOKED[endReason]}, ${when(revokedAt)}`;
  return expiresAt === null ? 'no end' : `${status === 'live' ? 'ends' : 'ended'} ${when(expiresAt)}`;
}

function Calls({ grant }: { grant: GrantInfo }) {
  return (
    <Dialog title={`Latest calls by ${grant.clientName}`} wide>
      <Await loaded={useLoad(() => op('grant_calls', { id: grant.id }), [grant.id])}>
        {({ calls }) => (
          <Rows items={calls} none="It has made no calls.">
            {({ time, kind, name, error }) => (
              <div class="row">
                <KindIcon kind={kind} />
                <code class="grow">{name}</code>
                {error && <Badge tone="bad">{error}</Badge>}
                <span class="faint">{when(time)}</span>
              </div>
            )}
          </Rows>
        )}
      </Await>
    </Dialog>
  );
}

function revoke({ id, clientName }: GrantInfo): void {
  const text = 'Its tokens stop working at once, and its open connections end.';
  confirmFirst({ title: `Revoke ${clientName}?`, text, verb: 'Revoke' }, () => op('revoke_grant', { id }));
}

/** The grants on one channel, or without one on the whole mesh. */
export function Grants({ channel }: { channel?: string }) {
  const [ended, setEnded] = useState(false);
  const loaded = useLoad(() => op('list_grants', { channel, ended }), [channel, ended]);
  const toggle = (
    <Checkbox checked={ended} onChange={setEnded}>
      Ended ones too
    </Checkbox>
  );
  return (
    <Section
      title="Grants"
      note={`Agents and apps that may use ${channel ? 'this channel' : 'your mesh'}.`}
      actions={toggle}
    >
      <Await loaded={loaded}>
        {({ grants }) => (
          <Rows items={grants} keyOf={({ id }) => id} none="None. “Connect an agent” on a channel makes one.">
            {(grant) => (
              <div class="row">
                <div class="peer">
                  <div class="row">
                    <strong>{grant.clientName}</strong>
                    {!channel && (
                      <span>on {grant.picoId ? <PicoLink id={grant.picoId} tab="channels" /> : 'the whole mesh'}</span>
                    )}
                    {grant.surfaces.includes('mesh') && <Badge>and below it</Badge>}
                    {!grant.scopes.includes('mesh:act') && <Badge tone="query">read only</Badge>}
                  </div>
                  <p class="faint">
                    {KINDS[grant.kind]} · {grant.lastUsedAt ? `used ${when(grant.lastUsedAt)}` : 'never used'} ·{' '}
                    {endOf(grant)}
                  </p>
                </div>
                <Button kind="quiet" small onClick={() => openDialog(<Calls grant={grant} />)}>
                  {plural(grant.callCount, 'call')}
                </Button>
                {grant.status !== 'live' ? (
                  <Badge>ended</Badge>
                ) : (
                  <Button kind="danger" small label={`Revoke ${grant.clientName}`} onClick={() => revoke(grant)}>
                    Revoke
                  </Button>
                )}
              </div>
            )}
          </Rows>
        )}
      </Await>
    </Section>
  );
}

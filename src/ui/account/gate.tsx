import { KeyRound } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { InviteInfo } from '../../auth/api.ts';
import { Button } from '../kit/button.tsx';
import { Form, TextField } from '../kit/field.tsx';
import { Snippet } from '../kit/parts.tsx';
import { Await, Callout, Problem } from '../kit/states.tsx';
import { toastFailure } from '../kit/toast.tsx';
import { useAction, useOnce, useTitle } from '../lib/hooks.ts';
import { request } from '../lib/http.ts';
import { Brand } from '../shell/brand.tsx';
import { context, invite, isSignedIn, loadContext, oauthReturn, signIn, signUp } from './session.ts';

function Gate({ title, children }: { title: string; children: ComponentChildren }) {
  useTitle(title);
  return (
    <main class="gate">
      <div class="card stack">
        <Brand />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

function SignUpForm() {
  const [name, setName] = useState('');
  const create = useAction(async () => {
    const { bootstrapError } = await signUp({
      displayName: name.trim() || undefined,
      invite: invite.value ?? undefined,
    });
    history.replaceState(null, '', location.pathname);
    invite.value = null;
    if (!bootstrapError) return;
    toastFailure(
      `Your mesh is ready, but the invite's ruleset was not installed. Tell whoever invited you. ${bootstrapError}`,
    );
  });
  return (
    <Form onSubmit={create.run} onInput={create.forget}>
      <TextField label="Your name" help="It labels your passkey." value={name} onInput={setName} />
      <Problem error={create.error} />
      <Button submit kind="primary" icon={KeyRound} busy={create.busy}>
        Create a passkey and a mesh
      </Button>
    </Form>
  );
}

export function SignIn() {
  const [joining, setJoining] = useState(false);
  const enter = useAction(signIn);
  // A sign-in link opens in another tab.
  useEffect(() => {
    const check = () => void loadContext().catch(() => undefined);
    addEventListener('focus', check);
    return () => removeEventListener('focus', check);
  }, []);

  if (joining) {
    return (
      <Gate title="Create an account">
        <SignUpForm />
        <Button kind="quiet" onClick={() => setJoining(false)}>
          I already have an account
        </Button>
      </Gate>
    );
  }
  return (
    <Gate title="Sign in">
      <p class="soft">
        {oauthReturn() ? 'An app is asking to use one of your picos. Sign in to decide.' : 'Open your mesh of picos.'}
      </p>
      <Button kind="primary" icon={KeyRound} busy={enter.busy} onClick={enter.run}>
        Sign in with a passkey
      </Button>
      <Problem error={enter.error} />
      {context.value?.allowSelfSignup && <Button onClick={() => setJoining(true)}>Create an account</Button>}
      <div class="gate-help stack tight">
        <p class="faint">
          No passkey yet, or lost it? If you were invited, ask whoever runs this engine for a sign-in link. If you run
          it, this gives you one:
        </p>
        <Snippet label="command" text="engine open" />
      </div>
    </Gate>
  );
}

export function Join({ token }: { token: string }) {
  const loaded = useOnce(
    () => request<Partial<InviteInfo> & { valid: boolean }>('GET', `auth/invites/${encodeURIComponent(token)}`),
    [token],
  );
  return (
    <Gate title="You are invited">
      <Await loaded={loaded}>
        {({ valid, label, bootstrapRid }) =>
          valid ? (
            <>
              <p class="soft">
                {label && `“${label}”. `}You get a mesh of your own on this engine.
                {bootstrapRid && ` The ruleset ${bootstrapRid} will be installed on its root.`}
              </p>
              {isSignedIn() && <Callout tone="warn">Accepting signs you out of your present account.</Callout>}
              <SignUpForm />
            </>
          ) : (
            <Callout tone="bad">This invite has been used or has expired. Ask for a new one.</Callout>
          )
        }
      </Await>
      <Button kind="quiet" href={location.pathname}>
        I already have an account
      </Button>
    </Gate>
  );
}

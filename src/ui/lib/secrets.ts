// The engine's idea of a secret, applied to what only the browser has: expressions, source and labels.
import { isSecretName, MASK } from '../../masking.ts';

/** Whether a label, a name or an expression such as `ent:login{"password"}` stands for a secret. */
export function namesSecret(text: string, declared: string[] = []): boolean {
  return isSecretName(text) || text.split(/[^\w$-]+/).some((word) => isSecretName(word) || declared.includes(word));
}

const ASSIGNMENT = /([\w$-]{1,64})("?\}?\s*(?::=|[:=]=?)\s*)"((?:[^"\\\n]|\\.)+)"/g;
const CREDENTIAL = /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{12,}/g;

/** Masks what source or JSON gives to a secret name, as in `apiKey = "…"`, and credentials in headers. */
export function maskAssignments(text: string): string {
  return text
    .replace(ASSIGNMENT, (whole, name: string, sign: string) =>
      isSecretName(name) ? `${name}${sign}"${MASK}"` : whole,
    )
    .replace(CREDENTIAL, MASK);
}

// What counts as a secret in the browser: in the history, in saved requests, and on a screen that an agent reads.

export const MASK = '••••••';

const SECRET_NAME =
  /pass(word|wd|phrase)|secret|token(?!s)|(api|private|access)[ _-]?key|credential|authorization|cookie/i;
/** Shorter than this, a secret would also match unrelated text. */
const SHORTEST_TRACEABLE = 4;

export const isSecret = (name: string) => SECRET_NAME.test(name);

/** Masks these values wherever they stand, also as JSON spells them. */
export function maskValues(text: string, secrets: string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_TRACEABLE)
    .flatMap((secret) => [JSON.stringify(secret).slice(1, -1), secret])
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
}

const ASSIGNMENT = /([\w$-]{1,64})("?\}?\s*(?::=|[:=]=?)\s*)"((?:[^"\\\n]|\\.)+)"/g;
const CREDENTIAL = /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{12,}|(?<=:\/\/[^\s/:@]{1,64}:)[^\s/@]+(?=@)/g;
const PARAMETER = /[?&]([\w-]{1,64})=([^\s&"\]]+)/g;

/** Masks what source, JSON or a URL gives to a secret name, as in `apiKey = "…"`, and credentials in headers and URLs. */
export function maskAssignments(text: string): string {
  return text
    .replace(ASSIGNMENT, (whole, name: string, sign: string) => (isSecret(name) ? `${name}${sign}"${MASK}"` : whole))
    .replace(PARAMETER, (whole, name: string, value: string) =>
      isSecret(name) ? whole.slice(0, -value.length) + MASK : whole,
    )
    .replace(CREDENTIAL, MASK);
}

import { createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { isoCBOR } from '@simplewebauthn/server/helpers';

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest();
const encode = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64url');
const cbor = (entries: [string | number, unknown][]) =>
  isoCBOR.encode(new Map(entries) as Parameters<typeof isoCBOR.encode>[0]);

const USER_PRESENT_AND_VERIFIED = 0x05;
const HAS_CREDENTIAL = 0x40;

/** One passkey in software, answering as a browser at `origin` would. */
export class Authenticator {
  private readonly keys = generateKeyPairSync('ec', { namedCurve: 'P-256' });

  constructor(
    public origin: string,
    readonly id = encode(randomBytes(16)),
  ) {}

  create(options: { challenge: string; rp: { id: string } }): object {
    const { x, y } = this.keys.publicKey.export({ format: 'jwk' });
    const [rawId, rawX, rawY] = [this.id, x!, y!].map((text) => Buffer.from(text, 'base64url'));
    const publicKey = cbor([
      [1, 2],
      [3, -7],
      [-1, 1],
      [-2, rawX],
      [-3, rawY],
    ]);
    const head = this.authenticatorData(options.rp.id, USER_PRESENT_AND_VERIFIED | HAS_CREDENTIAL);
    const authData = Buffer.concat([head, Buffer.alloc(16), Buffer.from([0, rawId!.length]), rawId!, publicKey]);
    const attestationObject = encode(
      cbor([
        ['fmt', 'none'],
        ['attStmt', new Map()],
        ['authData', authData],
      ]),
    );
    return this.credential({
      attestationObject,
      clientDataJSON: encode(this.clientData('webauthn.create', options.challenge)),
    });
  }

  get(options: { challenge: string; rpId: string }): object {
    const data = this.authenticatorData(options.rpId, USER_PRESENT_AND_VERIFIED);
    const clientData = this.clientData('webauthn.get', options.challenge);
    const signature = sign('sha256', Buffer.concat([data, sha256(clientData)]), this.keys.privateKey);
    return this.credential({
      authenticatorData: encode(data),
      clientDataJSON: encode(clientData),
      signature: encode(signature),
    });
  }

  private authenticatorData(rpId: string, flags: number): Buffer {
    return Buffer.concat([sha256(rpId), Buffer.from([flags, 0, 0, 0, 0])]);
  }

  private clientData(type: string, challenge: string): Buffer {
    return Buffer.from(JSON.stringify({ type, challenge, origin: this.origin }));
  }

  private credential(response: object): object {
    return { id: this.id, rawId: this.id, type: 'public-key', clientExtensionResults: {}, response };
  }
}

// The little of MQTT's wire format that must be read before aedes sees a connection, or that aedes does not check.
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';

const CONNECT = 0x10;
const LAST_BYTES_MS = 1_000;

/** The return codes of a CONNACK in MQTT 3.1.1. */
export const REFUSED = { version: 1, unavailable: 3, credentials: 4, notAuthorized: 5 } as const;

/** Where the body of the packet at `start` begins, and where it ends. Nothing while its header is incomplete. */
function frameAt(bytes: Buffer, start: number): { body: number; end: number } | undefined {
  for (let [i, length] = [0, 0]; i < 4; i++) {
    const byte = bytes[start + 1 + i];
    if (byte === undefined) return undefined;
    length += (byte & 0x7f) * 128 ** i;
    if (byte < 0x80) return { body: start + 2 + i, end: start + 2 + i + length };
  }
  return { body: start, end: Infinity };
}

/** Reads a connection's first bytes. Gives nothing while more are needed, and throws if they are no CONNECT. */
export function readConnect(bytes: Buffer, maxBytes: number): { version: number; userName: string } | undefined {
  const frame = frameAt(bytes, 0);
  if (bytes[0] !== CONNECT || (frame && frame.end > maxBytes)) throw new RangeError('This is no CONNECT packet.');
  if (!frame || bytes.length < frame.end) return undefined;
  let at = frame.body;
  const field = () => bytes.subarray(at + 2, (at += 2 + bytes.readUInt16BE(at)));
  field();
  // A broker that connects as a bridge sets the highest bit of the version.
  const [version, flags] = [bytes.readUInt8(at) & 0x7f, bytes.readUInt8(at + 1)];
  if (version > 4 || !(flags & 0x80)) return { version, userName: '' };
  at += 4;
  // The client's id, and then perhaps the topic and the message of its will.
  for (let skipped = flags & 0x04 ? 3 : 1; skipped > 0; skipped--) field();
  return { version, userName: field().toString() };
}

/** Lets what was written reach the client. Closing with unread input would reset the connection and lose that. */
export function hangUp(socket: Socket, lastBytes: number[] | string = []): void {
  if (socket.destroyed) return;
  socket.removeAllListeners('data').resume();
  if (socket.writable) socket.end(Buffer.from(lastBytes));
  const cutOff = setTimeout(() => socket.destroy(), LAST_BYTES_MS).unref();
  socket.once('close', () => clearTimeout(cutOff));
}

export function refuseConnection(socket: Socket, code: number, version = 4): void {
  // MQTT 5 has its own code for a version that is not supported.
  hangUp(socket, version === 5 ? [0x20, 3, 0, 0x84, 0] : [0x20, 2, 0, code]);
}

/** A client's socket as aedes gets it. aedes would buffer a packet of any size, and read on however far behind it is. */
export class BoundedSocket extends Duplex {
  /** The start of a packet's header, when a chunk ended inside one. */
  private header: Buffer | undefined;
  /** The bytes of the present packet that are still to come. */
  private remaining = 0;
  private isHeld = false;

  constructor(
    private readonly socket: Socket,
    private readonly maxBytes: number,
    onTooLarge: () => void,
  ) {
    super();
    socket.on('data', (chunk: Buffer) => {
      const fitting = this.fittingPart(chunk);
      if (fitting.length > 0 && !this.push(fitting)) socket.pause();
      if (fitting === chunk) return;
      socket.removeAllListeners('data').pause();
      setImmediate(onTooLarge);
    });
    socket.on('end', () => this.push(null));
    socket.on('close', () => socket.readableEnded || this.destroy());
  }

  /** Stops reading, so that TCP slows the client, or goes on. */
  hold(isHeld: boolean): void {
    if (this.isHeld === isHeld) return;
    this.isHeld = isHeld;
    if (isHeld) this.socket.pause();
    else this.socket.resume();
  }

  /** The chunk itself, or what comes before a packet that is too large. */
  private fittingPart(chunk: Buffer): Buffer {
    const carried = this.header?.length ?? 0;
    const bytes = this.header ? Buffer.concat([this.header, chunk]) : chunk;
    let at = this.remaining;
    for (let frame = frameAt(bytes, at); frame; frame = frameAt(bytes, at)) {
      if (frame.end - at > this.maxBytes) return chunk.subarray(0, Math.max(0, at - carried));
      at = frame.end;
    }
    this.header = at < bytes.length ? bytes.subarray(at) : undefined;
    this.remaining = Math.max(0, at - bytes.length);
    return chunk;
  }

  override _read(): void {
    if (!this.isHeld) this.socket.resume();
  }

  override _writev(pieces: { chunk: Buffer }[], done: () => void): void {
    const { socket } = this;
    if (!socket.writable || socket.write(Buffer.concat(pieces.map(({ chunk }) => chunk)))) done();
    else socket.once('drain', done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    hangUp(this.socket);
    done(error);
  }
}

// In a cluster any engine takes any MQTT client, and pipes its connection to the engine that runs the channel's mesh.
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { type Member, NOT_TAKEN, type RunningMesh } from '../cluster/member.ts';
import { MISDIRECTED_HEADER, type Peers } from '../cluster/peers.ts';
import type { EngineRow } from '../cluster/placement.ts';
import type { SharedStore } from '../cluster/postgres/shared-store.ts';
import type { ClusterView } from '../cluster/view.ts';
import type { Mqtt } from './index.ts';
import { hangUp, REFUSED, refuseConnection } from './packets.ts';

/** A CONNECT request names a host and a port. This one names a mesh. */
const AFTER_MESH = ':1883';

interface Parts {
  member: Member<RunningMesh & { mqtt: Mqtt }>;
  peers: Peers;
  view: ClusterView;
  shared: SharedStore;
}

export class MqttRouter {
  constructor(private readonly parts: Parts) {}

  /** A client's token may have been made a moment ago, by another engine. */
  private async serve(mqtt: Mqtt, socket: Socket): Promise<void> {
    await this.parts.shared.catchUp();
    await mqtt.accept(socket);
  }

  async accept(socket: Socket, eci: string): Promise<void> {
    const { member, view } = this.parts;
    member.requireLease();
    // The channel may have been deleted, and its id taken in another mesh.
    view.forget(eci);
    const meshId = await view.meshOf(eci);
    if (meshId === undefined) return refuseConnection(socket, REFUSED.credentials);
    await member.reach(
      meshId,
      (mesh) => this.serve(mesh!.mqtt, socket),
      (engine) => this.pipe(socket, engine, meshId),
    );
  }

  private async pipe(client: Socket, engine: EngineRow, meshId: string): Promise<typeof NOT_TAKEN | undefined> {
    const answer = await this.parts.peers.send(engine, { method: 'CONNECT', path: meshId + AFTER_MESH });
    if (answer === NOT_TAKEN) return answer;
    const peer = answer.socket.setTimeout(0).setNoDelay();
    peer.on('error', () => {});
    if (answer.statusCode !== 200 || client.destroyed) peer.destroy();
    if (peer.destroyed) return client.destroyed ? undefined : NOT_TAKEN;
    client.once('close', () => hangUp(peer)).pipe(peer);
    peer.once('close', () => hangUp(client)).pipe(client);
    return undefined;
  }

  /** The other end of `pipe`. */
  acceptFromPeer(request: IncomingMessage, socket: Socket): void {
    const { member, peers } = this.parts;
    const mesh = peers.verify(request) && member.local(request.url?.replace(AFTER_MESH, '') ?? '');
    socket.on('error', () => {});
    if (!mesh) return hangUp(socket, `HTTP/1.1 421 Misdirected Request\r\n${MISDIRECTED_HEADER}: 1\r\n\r\n`);
    socket.setTimeout(0).write('HTTP/1.1 200 OK\r\n\r\n');
    this.serve(mesh.mqtt, socket).catch(() => refuseConnection(socket, REFUSED.unavailable));
  }
}

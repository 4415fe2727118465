interface Slot<V> {
  value: V;
  weight: number;
}

/** A total weight, which several caches may share. */
export class CacheRoom {
  youngWeight = 0;
  readonly caches = new Set<{ age(): void }>();

  constructor(readonly capacity: number) {}
}

/** Keeps what was used recently, up to a total weight. Two generations stand in for exact recency, which costs more. */
export class Cache<V> {
  private young = new Map<string, Slot<V>>();
  private old = new Map<string, Slot<V>>();
  private readonly room: CacheRoom;

  constructor(capacity: number | CacheRoom) {
    this.room = typeof capacity === 'number' ? new CacheRoom(capacity) : capacity;
    this.room.caches.add(this);
  }

  get(key: string): V | undefined {
    const slot = this.young.get(key);
    if (slot) return slot.value;
    const aged = this.old.get(key);
    if (aged) this.set(key, aged.value, aged.weight);
    return aged?.value;
  }

  set(key: string, value: V, weight = 1): void {
    const { room } = this;
    const slot = this.young.get(key);
    room.youngWeight += weight - (slot?.weight ?? 0);
    if (slot) {
      slot.value = value;
      slot.weight = weight;
    } else {
      this.young.set(key, { value, weight });
      this.old.delete(key);
    }
    if (room.youngWeight * 2 > room.capacity) {
      for (const cache of room.caches) cache.age();
      room.youngWeight = 0;
    }
  }

  age(): void {
    this.old = this.young;
    this.young = new Map();
  }

  delete(key: string): void {
    const slot = this.young.get(key);
    this.room.youngWeight -= slot?.weight ?? 0;
    (slot ? this.young : this.old).delete(key);
  }

  /** Leaves a shared room, which would otherwise keep this cache in memory. */
  release(): void {
    this.room.caches.delete(this);
  }
}

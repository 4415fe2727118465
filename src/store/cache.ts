interface Slot<V> {
  value: V;
  weight: number;
}

/** Keeps what was used recently, up to a total weight. Two generations stand in for exact recency, which costs more. */
export class Cache<V> {
  private young = new Map<string, Slot<V>>();
  private old = new Map<string, Slot<V>>();
  private youngWeight = 0;

  constructor(private readonly capacity: number) {}

  get(key: string): V | undefined {
    const slot = this.young.get(key);
    if (slot) return slot.value;
    const aged = this.old.get(key);
    if (aged) this.set(key, aged.value, aged.weight);
    return aged?.value;
  }

  set(key: string, value: V, weight = 1): void {
    this.youngWeight += weight - (this.young.get(key)?.weight ?? 0);
    this.young.set(key, { value, weight });
    this.old.delete(key);
    if (this.youngWeight * 2 > this.capacity) {
      this.old = this.young;
      this.young = new Map();
      this.youngWeight = 0;
    }
  }

  delete(key: string): void {
    this.youngWeight -= this.young.get(key)?.weight ?? 0;
    this.young.delete(key);
    this.old.delete(key);
  }
}

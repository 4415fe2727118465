const BUCKETS = 2 ** 14;

/**
 * A set of keys that have no line feed. They are joined into a few long strings, since an import claims a million,
 * and the garbage collector would hold up every pico to look at each.
 */
export class PackedKeys {
  private readonly buckets = new Map<number, string>();

  has(key: string): boolean {
    return this.buckets.get(bucketOf(key))?.includes(`\n${key}\n`) === true;
  }

  add(key: string): void {
    const bucket = bucketOf(key);
    this.buckets.set(bucket, [this.buckets.get(bucket) ?? '\n', key, '\n'].join(''));
  }
}

function bucketOf(key: string): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return hash & (BUCKETS - 1);
}

/** The keys that each open commit or import is about to create. */
export class Reservations {
  private readonly claims = new Set<Claim>();

  /** Whether anyone but the holder of `own` has claimed the key. */
  has(key: string, own?: Claim): boolean {
    for (const claim of this.claims) if (claim !== own && claim.has(key)) return true;
    return false;
  }

  /** The keys in `claim`, now and later, are reserved until it is released. */
  hold<Held extends Claim>(claim: Held): Held {
    this.claims.add(claim);
    return claim;
  }

  release(claim: Claim): void {
    this.claims.delete(claim);
  }
}

type Claim = Pick<ReadonlySet<string>, 'has'>;

import { hash, randomFillSync } from 'node:crypto';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz234567';
const ID_LENGTH = 25;
const pool = Buffer.alloc(ID_LENGTH * 200);
let used = pool.length;
let counter = 0;

/** 25 characters, as pico-engine's ids have. An ECI is a capability, so 120 of its bits are random. */
export function newId(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    for (let i = 0; i < pool.length; i++) {
      pool[i] = ALPHABET.charCodeAt(i % ID_LENGTH === 0 ? 2 : (pool[i] as number) % 32);
    }
    used = 0;
  }
  used += ID_LENGTH;
  return pool.toString('latin1', used - ID_LENGTH, used);
}

/** An id that sorts after every earlier one. */
export function orderedId(): string {
  counter = (counter + 1) % 36 ** 6;
  return `c${Date.now().toString(36).padStart(9, '0')}${counter.toString(36).padStart(6, '0')}${newId().slice(-9)}`;
}

export function sha256(text: string): string {
  return hash('sha256', text);
}

/** Between an image that is held whole and one that is read a pico at a time. */
import type { ImageStream } from '../images.ts';
import type { SubtreeImage } from '../records.ts';

export function streamOf({ picos, sources }: SubtreeImage): ImageStream {
  return { picos: () => picos, source: (hash) => (Object.hasOwn(sources, hash) ? sources[hash] : undefined) };
}

export async function wholeOf(image: ImageStream): Promise<SubtreeImage> {
  const whole: SubtreeImage = { picos: [], sources: {} };
  for await (const pico of image.picos()) {
    whole.picos.push(pico);
    for (const { hash } of pico.rulesets) if (hash !== null) whole.sources[hash] ??= image.source(hash) ?? '';
  }
  return whole;
}

// The tools of a subtree: every channel in it that allows the surface `mesh`, each under its own policy.
import type { Engine } from '../../engine/api.ts';
import { channelTools } from '../../surface/index.ts';
import { addedNames, catalogueOf } from '../catalogue.ts';
import { requireChannel } from '../channel.ts';
import { type Catalogue, Toolbox } from '../toolbox.ts';
import { Exposure, type Offer } from './exposure.ts';
import { FIXED_NAMES, fixedTools } from './fixed-tools.ts';
import { generatedTool } from './generated-tools.ts';
import { Subtree } from './subtree.ts';
import { unionOf } from './union.ts';

/** A pico's list of offers is replaced when they change, which drops the tools that were made from it. */
const catalogues = new WeakMap<Offer[], Catalogue>();

async function meshCatalogue(engine: Engine, topId: string): Promise<Catalogue> {
  const exposure = Exposure.of(engine);
  await exposure.update(topId);
  const offers = exposure.offersUnder(topId);
  const known = catalogues.get(offers);
  if (known) return known;
  const subtree = new Subtree(engine, topId);
  const schema = unionOf(offers.map((offer) => offer.schema));
  const generated = channelTools(schema, [...FIXED_NAMES, ...addedNames(schema)]);
  const catalogue = catalogueOf(engine, [
    ...fixedTools(subtree),
    ...generated.map((tool) => generatedTool(subtree, tool)),
  ]);
  catalogues.set(offers, catalogue);
  return catalogue;
}

/** The channel only names the top pico. Its own policy counts only if it is exposed like any other. */
export function meshToolbox(engine: Engine, eci: string): Toolbox {
  return new Toolbox(() => meshCatalogue(engine, requireChannel(engine, eci).picoId));
}

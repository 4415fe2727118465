// Attributes that arrive by name, as over HTTP and MQTT, checked and converted as a tool's arguments are.
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { someKeys, withFields } from '../large-json/notes.ts';
import { type Call, type Channel, describeCall } from '../policy/index.ts';
import { groupBy } from '../surface/collections.ts';
import type { ChannelSchema } from '../surface/index.ts';
import { type ArgumentProblem, fitArguments, type Signature, sortArguments } from '../surface/tool-arguments.ts';
import { eventFields, queryFields } from '../surface/tools.ts';

const SHOWN_PROBLEMS = 10;
const COMPARED_NAMES = 20;

const signatures = new WeakMap<ChannelSchema, Map<string, Signature>>();

/**
 * Such a caller names the event itself and sends the select's constants, so all forms of an event share a signature.
 */
function signaturesOf(schema: ChannelSchema): Map<string, Signature> {
  let found = signatures.get(schema);
  if (found) return found;
  signatures.set(schema, (found = new Map<string, Signature>()));
  const add = (call: string, fields: Signature['fields'], shapes: Signature['shapes']) =>
    found.set(call, { fields: fields.map((field) => ({ ...field, property: field.name })), constants: [], shapes });
  for (const [call, shapes] of groupBy(schema.events, (event) => describeCall({ ...event, kind: 'event' })))
    add(call, eventFields(shapes), shapes);
  for (const query of schema.queries) add(describeCall({ ...query, kind: 'query' }), queryFields(query.args), []);
  return found;
}

/** A device may send more than is declared. Only a name that is close to one that it left out is a mistake. */
function misspellings({ fields }: Signature, given: JsonMap): ArgumentProblem[] {
  const absent = fields.filter(({ name }) => !Object.hasOwn(given, name));
  if (absent.length === 0) return [];
  const extras = someKeys(given).filter((key) => !key.startsWith('_') && !fields.some(({ name }) => name === key));
  return extras
    .slice(0, COMPARED_NAMES)
    .flatMap((argument) =>
      sortArguments(absent, { [argument]: null }).problems.map((problem) => ({ argument, problem })),
    );
}

function convertedValues(engine: Engine, channel: Channel, call: Call, given: JsonMap): JsonMap {
  const signature = signaturesOf(engine.channelSchema(channel)).get(describeCall(call));
  if (!signature) return {};
  const { values, problems } = fitArguments(signature, given, engine.settings.limits);
  problems.push(...misspellings(signature, given));
  if (problems.length === 0) return values;
  const shown = problems.slice(0, SHOWN_PROBLEMS);
  const message = `The ${describeCall(call)} did not run: ${shown.map(({ problem }) => problem).join('; ')}.`;
  throw new PicoError('invalid', 'invalid_arguments', message, { problems: shown });
}

/**
 * The attributes or arguments with each declared one converted to its type. Names that the schema lacks pass as they
 * are, unless they look like a misspelling, and so does a call that it lacks.
 * Throws `invalid_arguments`, with the names at fault in `problems`.
 * Await `engine.prepareCode` first, or a large ruleset is compiled on this thread.
 */
export function checkAgainstSchema(engine: Engine, channel: Channel, call: Call, given: JsonMap): JsonMap {
  return { ...given, ...convertedValues(engine, channel, call, given) };
}

/** `checkAgainstSchema` on a strict channel, for a map that has no other use: a large one is changed in place. */
export const checkIfStrict = (engine: Engine, channel: Channel | undefined, call: Call, given: JsonMap): JsonMap =>
  channel?.strict ? withFields(given, convertedValues(engine, channel, call, given)) : given;

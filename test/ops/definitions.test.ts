import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { listedTools } from '../../src/mcp/dev/catalogue.ts';
import { describeOperation, findOperation, operations } from '../../src/ops/index.ts';
import { parseInput } from '../../src/ops/input.ts';

test('every operation has a unique name, valid object schemas and described arguments', () => {
  const ajv = new Ajv2020();
  expect(new Set(operations.map(({ name }) => name)).size).toBe(operations.length);
  for (const { name, inputSchema, outputSchema } of operations.map(describeOperation)) {
    expect(name).toMatch(/^[a-z][a-z_]{0,39}$/);
    for (const schema of [inputSchema, outputSchema])
      expect([schema.type, ajv.validateSchema(schema)], name).toEqual(['object', true]);
    for (const [argument, { description }] of Object.entries(inputSchema.properties ?? {}))
      expect(description, `${name} ${argument}`).toBeTruthy();
  }
});

test('the developer server lists at most 25 tools, in keywords that every model API takes', () => {
  const tools = listedTools();
  expect(tools.length).toBeLessThanOrEqual(25);
  expect(JSON.stringify(tools.map((tool) => tool.inputSchema))).not.toMatch(
    /"(anyOf|oneOf|allOf|const|\$ref|additionalProperties|exclusiveMinimum)"/,
  );
});

test.each([
  ['raise_event', { domain: 'a' }, '"name" is required'],
  ['raise_event', { domain: 'a', name: 'b', attrs: [] }, '"attrs" must be a JSON object'],
  ['raise_event', { domain: 'a', name: 'b', dryrun: true }, '"dryrun" is not an argument (did you mean "dryRun"?)'],
  ['raise_event', { domain: '', name: 7 }, '"domain" must not be empty; "name" must be text, not 7'],
  ['raise_event', { domain: 'a', name: 'b', answers: [{}] }, '"answers.0.result" is required'],
  ['tail_events', { limit: 0 }, '"limit" must be at least 1'],
  ['tail_events', { limit: 1.5 }, '"limit" must be a whole number, not 1.5'],
  ['create_pico', { backgroundColor: 'red' }, '"backgroundColor" must be a colour like #87cefa'],
  ['ruleset_docs', { rid: 'a', format: 'pdf' }, '"format" must be one of "markdown", "html"'],
  ['list_picos', [], 'takes its arguments as a JSON object, not an array'],
])('%s names what is wrong with %j', (name, input, words) => {
  expect(() => parseInput(findOperation(name), input)).toThrow(words);
});

test('no argument becomes a flag that starts with --no-, which the command would read as a negation', () => {
  expect(operations.flatMap(({ input }) => Object.keys(input)).filter((name) => /^no[A-Z_]/.test(name))).toEqual([]);
});

test('null stands for an argument that is left out', () => {
  expect(parseInput(findOperation('tail_events'), { eci: null, limit: null })).toEqual({ limit: 10 });
});

test('an unknown operation gets the nearest name', () => {
  expect(() => findOperation('list_pico')).toThrow('Did you mean list_picos?');
});

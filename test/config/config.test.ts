import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { CONFIG_KEYS } from '../../src/config/check.ts';
import { runningConfig } from '../../src/config/config.ts';
import { configPath, DEFAULT_LIMITS, loadConfig, resolveConfig } from '../../src/config/index.ts';
import { homePaths } from '../../src/config/home.ts';
import { packagePath } from '../../src/package.ts';
import { tempFolder } from '../support/cleanup.ts';

function fileWith(content: string | Buffer | object): string {
  const path = join(tempFolder(), 'config.json');
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

const load = (content: string | Buffer | object, env = {}, overrides = {}) =>
  loadConfig({ file: fileWith(content), env, overrides });

describe('sources', () => {
  test('the defaults keep the engine closed', () => {
    expect(resolveConfig()).toMatchObject({
      home: join(homedir(), '.pico-engine'),
      host: '127.0.0.1',
      port: 3000,
      allowSelfSignup: false,
      allowLocalhostChannelBypass: false,
      logFile: homePaths(join(homedir(), '.pico-engine')).log,
    });
  });

  test('the file beats the environment, and flags beat the file', () => {
    const env = { PORT: '1', PICO_ENGINE_HOME: '/env', PICO_ENGINE_ALLOW_SELF_SIGNUP: '1', PICO_ENGINE_LOG_RING: '7' };
    const config = load({ port: 2, home: '/file', limits: { steps: 9 } }, env, { port: 3, home: undefined });
    expect(config).toMatchObject({ port: 3, home: '/file', allowSelfSignup: true });
    expect(config.limits).toEqual({ ...DEFAULT_LIMITS, steps: 9, logEntries: 7 });
  });

  test('the file is found by flag, variable, XDG folder or home, and tests skip the default one', () => {
    const env = { PICO_ENGINE_CONFIG: '/b.json', XDG_CONFIG_HOME: tempFolder() };
    expect(configPath('/a.json', env)).toBe('/a.json');
    expect(configPath(undefined, env)).toBe('/b.json');
    expect(configPath(undefined, {})).toBe(join(homedir(), '.config/pico-engine/config.json'));

    const { XDG_CONFIG_HOME } = env;
    expect(loadConfig({ env: { XDG_CONFIG_HOME } }).port).toBe(3000);
    mkdirSync(join(XDG_CONFIG_HOME, 'pico-engine'));
    writeFileSync(join(XDG_CONFIG_HOME, 'pico-engine/config.json'), '{"port": 5}');
    expect(loadConfig({ env: { XDG_CONFIG_HOME } }).port).toBe(5);
    expect(loadConfig({ env: { XDG_CONFIG_HOME, NODE_ENV: 'test' } }).port).toBe(3000);
  });

  test.each(['stdout', '-', '0', ''])('PICO_ENGINE_LOG_FILE=%j logs to stdout unless the file names a log', (value) => {
    expect(load({}, { PICO_ENGINE_LOG_FILE: value }).logToStdout).toBe(true);
    expect(load({ logFile: '/x.log' }, { PICO_ENGINE_LOG_FILE: value }).logToStdout).toBe(false);
  });

  test('a top-level WebAuthn key beats the nested one, and the rest follows the port', () => {
    const config = runningConfig(load({ port: 0, rpID: 'top', webauthn: { rpId: 'nested' } }), '127.0.0.1', 4321);
    expect(config).toMatchObject({ baseUrl: 'http://localhost:4321', localUrl: 'http://127.0.0.1:4321' });
    expect(config.webauthn).toEqual({
      rpId: 'top',
      origin: 'http://localhost:4321',
      rpName: 'Pico Engine (localhost:4321)',
    });
  });

  test('--port moves URLs that only repeated the old port, and no others', () => {
    const local = { port: 3000, baseUrl: 'http://localhost:3000', webauthn: { origin: 'http://localhost:3000' } };
    expect(load(local, {}, { port: 0 })).toMatchObject({ baseUrl: undefined, webauthn: {} });
    expect(load({ port: 3000, baseUrl: 'https://picos.example/' }, {}, { port: 1 }).baseUrl).toBe(
      'https://picos.example',
    );
  });

  test("a file with pico-engine's keys loads", () => {
    const everything = { allow: [{ rid: '*', name: '*' }], deny: [] };
    const theirs = {
      home: '~/picos',
      port: 3001,
      baseUrl: 'http://localhost:3001',
      allowSelfSignup: true,
      allowLocalhostChannelBypass: true,
      wildcardSkyRequireBearer: true,
      logToStdout: false,
      logMirror: false,
      webauthn: { rpId: 'localhost', origin: 'http://localhost:3001', rpName: 'Picos' },
      defaultRootPolicyCeiling: { eventPolicy: { allow: [], deny: [] }, queryPolicy: everything },
      globalEventDeny: [{ domain: 'door', name: 'open' }],
      globalQueryDeny: [],
    };
    expect(load({ ...theirs, show_tryit_menu: 'off' })).toMatchObject({ ...theirs, home: join(homedir(), 'picos') });
  });
});

describe('files as people save them', () => {
  const text = '// mine\r\n{\r\n\t"port": 8, /* eight */\r\n}';
  test.each([
    ['comments, CRLF and a trailing comma', text],
    ['a byte-order mark', `\ufeff${text}`],
    ['UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ])('%s', (_title, content) => expect(load(content).port).toBe(8));

  test('Latin-1 keeps its letters', () => {
    expect(load(Buffer.from('{"rulesetRoots": ["/srv/Küche"]}', 'latin1')).rulesetRoots).toEqual(['/srv/Küche']);
  });

  test('an empty file gives the defaults', () => expect(load('').port).toBe(3000));
});

describe('refusals', () => {
  test.each<[string | object, string]>([
    [{ prot: 1 }, 'unknown key "prot". Did you mean "port"?'],
    [{ base_url: 'http://a' }, 'Did you mean "baseUrl"?'],
    [{ limits: { step: 1 } }, 'unknown key "limits.step". Did you mean "limits.steps"?'],
    [{ computeMs: 1 }, 'Did you mean "limits.computeMs"?'],
    [{ 'limits.steps': 1 }, 'Nest its parts'],
    [{ constructor: 1 }, 'unknown key "constructor"'],
    ['{"__proto__": {"port": 1}}', 'unknown key "__proto__"'],
    [{ port: '3000' }, '"port" must be a whole number from 0 to 65535, not "3000".'],
    [{ allowSelfSignup: 'false' }, '"allowSelfSignup" must be true or false'],
    [{ baseUrl: 'localhost:3000' }, '"baseUrl" must be a URL'],
    [{ logLevel: 'loud' }, 'must be one of "debug"'],
    [{ blockedRanges: ['10.0.0.0/33'] }, '"blockedRanges[0]" must be an address or a range'],
    [{ trustedIssuers: [{ subjects: [] }] }, '"trustedIssuers[0].issuer" is missing'],
    [{ globalEventDeny: [{ domain: 'a' }] }, 'globalEventDeny[0].name must be a name'],
    [{ defaultRootPolicyCeiling: { eventPolicy: { allow: [], deny: [] } } }, 'has no queryPolicy'],
    [{ pagesUrl: 'http://localhost:4000' }, '"pagesUrl" needs a host name of its own'],
    [[], 'the configuration must be an object'],
    ['{\n  “port”: 1\n}', 'config.json:2:3: “ is a curly quote'],
    ['{"home": "/a”, "port": 1}', 'is a curly quote'],
    ['{"port": 1\n "host": "a"}', 'config.json:2:2: a comma is missing'],
    ['{"home": "C:\\picos"}', 'a backslash in text must be doubled'],
  ])('%j', (content, message) => expect(() => load(content)).toThrow(message));

  test('every problem is named at once', () => {
    expect(() => load({ prot: 1, host: 5 })).toThrow(/"prot".*\n.*"host"/);
  });

  test('a named file that is missing', () => {
    expect(() => loadConfig({ file: '/no/such.json', env: {} })).toThrow('/no/such.json: there is no such file');
    expect(() => loadConfig({ env: { PICO_ENGINE_CONFIG: '/no/such.json' } })).toThrow('no such file');
  });

  test('a bad variable', () => {
    expect(() => load({}, { PORT: 'abc' })).toThrow('PORT must be a whole number');
    expect(() => load({}, { PICO_ENGINE_ALLOW_LOCALHOST_C: 'maybe' })).toThrow('must be true or false');
  });
});

test('the schema describes every limit, and the example follows it', () => {
  const described = [...CONFIG_KEYS.keys()].filter((key) => key.startsWith('limits.'));
  expect(described.sort()).toEqual(
    Object.keys(DEFAULT_LIMITS)
      .map((name) => `limits.${name}`)
      .sort(),
  );

  const read = (path: string) => JSON.parse(readFileSync(packagePath(path), 'utf8'));
  const validate = new Ajv2020({ schemas: [read('schema/policy.schema.json')] }).compile(
    read('schema/config.schema.json'),
  );
  expect(validate(read('config.example.json'))).toBe(true);
  expect(validate({ prot: 1 })).toBe(false);
  expect(loadConfig({ file: packagePath('config.example.json'), env: {} }).limits).toEqual(DEFAULT_LIMITS);
});

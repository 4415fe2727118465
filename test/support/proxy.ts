// nginx in front of a test engine, set up as docs/operating.md says. It listens on loopback and forwards only `/picos/`.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cleanUpLater, tempFolder } from './cleanup.ts';
import { startTestEngine, type TestEngine, type TestEngineOptions } from './engine.ts';
import { findProgram } from './programs.ts';

/** The programs that it needs, for `describeWith`. */
export const PROXY = ['nginx', 'openssl'];

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function makeCertificate(folder: string) {
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem';
  const command = `req -x509 ${key} -out cert.pem -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost`;
  return promisify(execFile)(findProgram('openssl')!, command.split(' '), { cwd: folder });
}

const configuration = (listen: string, upstream: string) => `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
  access_log off;
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`).join(' ')}
  server {
    listen ${listen};
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    location / { return 404; }
    location /picos/ {
      proxy_pass ${upstream};
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
      proxy_buffering off;
    }
  }
}`;

/** `certificate` is the file that a client must trust. With `keepsPrefix`, the engine is sent the whole path. */
export async function startBehindProxy(
  options: TestEngineOptions,
  { tls = true, keepsPrefix = false } = {},
): Promise<{ engine: TestEngine; certificate: string }> {
  const [folder, port] = [tempFolder(), await freePort()];
  const baseUrl = `${tls ? 'https' : 'http'}://localhost:${port}/picos`;
  const [engine] = await Promise.all([
    startTestEngine({ baseUrl, trustedProxies: ['127.0.0.1'], ...options }),
    makeCertificate(folder),
  ]);
  const upstream = engine.running.localUrl + (keepsPrefix ? '' : '/');
  writeFileSync(join(folder, 'nginx.conf'), configuration(`127.0.0.1:${port}${tls ? ' ssl' : ''}`, upstream));
  const nginx = spawn(findProgram('nginx')!, ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr']);
  const exited = once(nginx, 'exit');
  cleanUpLater(async () => {
    nginx.kill();
    await exited;
  });
  await new Promise<void>((resolve, reject) => {
    let log = '';
    // nginx reports its limits once its socket is open.
    nginx.stderr.on('data', (chunk) => (log += chunk).includes('RLIMIT_NOFILE') && resolve());
    void exited.then(() => reject(new Error(`nginx did not start:\n${log}`)));
  });
  return { engine, certificate: join(folder, 'cert.pem') };
}

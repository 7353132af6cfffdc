// Downloads the released binary with retries, through a proxy if one is set.
'use strict';

const fs = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const { setTimeout: sleep } = require('node:timers/promises');
const tls = require('node:tls');

const attempts = 8;
const stallMs = 30_000;
const longestWaitMs = 120_000;
const maxSize = 200 << 20;

/** A failed try. */
class Fault extends Error {
  /**
   * @param {string} message
   * @param {{final?: boolean, waitMs?: number}} [advice]
   */
  constructor(message, { final = false, waitMs = 0 } = {}) {
    super(message);
    this.final = final || waitMs > longestWaitMs;
    this.waitMs = waitMs;
  }
}

/**
 * @param {string} base
 * @param {string} name
 * @returns {Promise<Buffer>}
 */
async function download(base, name) {
  const url = new URL(base);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${name}`;
  for (let attempt = 1; ; attempt++) {
    try {
      return await get(url, 0);
    } catch (error) {
      const fault = error instanceof Fault ? error : new Fault(error instanceof Error ? error.message : String(error));
      if (fault.final || attempt === attempts) {
        throw new Error(`cannot download ${name} from ${url.host} after ${attempt} attempts: ${fault.message}. STACKHAND_MIRROR can name another host.`, { cause: error });
      }
      console.log(`Downloading ${name} from ${url.host}: ${fault.message}; retrying`);
      await sleep(Math.max(fault.waitMs, Math.min(125 * 2 ** attempt, 10_000) * (0.7 + 0.6 * Math.random())));
    }
  }
}

/**
 * @param {URL} url
 * @param {number} redirects so far
 * @returns {Promise<Buffer>}
 */
async function get(url, redirects) {
  const reply = await request(url);
  const status = reply.statusCode ?? 0;
  if (status !== 200) {
    reply.destroy();
    if (reply.headers.location && status < 400 && redirects < 10) {
      return get(new URL(reply.headers.location, url), redirects + 1); // Another host gets no user info from the base.
    }
    const final = status < 500 && ![403, 408, 429].includes(status);
    throw new Fault(`HTTP ${status}`, { final, waitMs: 1000 * (Number(reply.headers['retry-after']) || 0) });
  }
  const chunks = [];
  let size = 0;
  for await (const chunk of reply) {
    if ((size += chunk.length) > maxSize) {
      throw new Fault('the file is far too large', { final: true });
    }
    chunks.push(chunk);
  }
  const content = Buffer.concat(chunks);
  if (/^\s*(<|$)/.test(content.toString('utf8', 0, 64))) {
    throw new Fault('it sent a web page in place of the file');
  }
  return content;
}

/**
 * @param {URL} url
 * @returns {Promise<http.IncomingMessage>}
 */
async function request(url) {
  const proxy = proxyFor(url);
  if (url.protocol === 'http:') {
    const headers = { host: url.host, ...basic('authorization', url), ...(proxy && basic('proxy-authorization', proxy)) };
    const target = `${proxy ? url.origin : ''}${url.pathname}${url.search}`;
    return (await send(proxy ?? url, { path: target, headers })).reply;
  }
  /** @type {https.RequestOptions} */
  const options = { path: url.pathname + url.search, headers: { host: url.host, ...basic('authorization', url) } };
  if (proxy) {
    const authority = `${url.hostname}:${url.port || 443}`;
    const { reply, socket } = await send(proxy, { method: 'CONNECT', path: authority, headers: { host: authority, ...basic('proxy-authorization', proxy) } });
    if (reply.statusCode !== 200) {
      socket?.destroy();
      throw new Fault(`the proxy answered HTTP ${reply.statusCode}`, { final: reply.statusCode === 407 });
    }
    const servername = /^[\d.]+$/.test(url.hostname) ? undefined : url.hostname;
    options.createConnection = () => tls.connect({ socket, host: url.hostname, servername, ca: authorities() });
  }
  return (await send(url, options)).reply;
}

/**
 * @param {URL} server
 * @param {https.RequestOptions} options
 * @returns {Promise<{reply: http.IncomingMessage, socket?: import('node:stream').Duplex}>}
 */
function send(server, options) {
  return new Promise((resolve, reject) => {
    const sent = (server.protocol === 'https:' ? https : http).request(server.origin, { ...options, ca: authorities() });
    sent.setTimeout(stallMs, () => sent.destroy(new Fault('the transfer stalled')));
    sent.on('response', (reply) => resolve({ reply }));
    sent.on('connect', (reply, socket) => resolve({ reply, socket }));
    sent.on('error', reject).end();
  });
}

/** @returns {string[] | undefined} the certificates to trust, if SSL_CERT_FILE adds some to Node's own */
function authorities() {
  const files = [process.env.SSL_CERT_FILE, process.env.NODE_EXTRA_CA_CERTS].flatMap((file) => (file && fs.existsSync(file) ? [file] : []));
  return files.length > 0 ? [...tls.rootCertificates, ...files.map((file) => fs.readFileSync(file, 'utf8'))] : undefined;
}

/**
 * @param {string} header
 * @param {URL} url
 * @returns {Record<string, string>}
 */
function basic(header, url) {
  const user = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  return url.username ? { [header]: `Basic ${Buffer.from(user).toString('base64')}` } : {};
}

/**
 * @param {URL} url
 * @returns {URL | undefined}
 */
function proxyFor(url) {
  /** @type {(name: string) => string} */
  const setting = (name) => process.env[name] || process.env[name.toUpperCase()] || '';
  const proxy = setting(`${url.protocol.slice(0, -1)}_proxy`);
  const exempt = [...setting('no_proxy').toLowerCase().split(/[\s,]+/), 'localhost', '127.0.0.1', '[::1]'].some((entry) => {
    const domain = entry.replace(/^\*?\./, '');
    return entry === '*' || domain === url.host || domain === url.hostname || (domain !== '' && url.hostname.endsWith(`.${domain}`));
  });
  return proxy && !exempt ? new URL(proxy.includes('://') ? proxy : `http://${proxy}`) : undefined;
}

module.exports = { download };

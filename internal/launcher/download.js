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
   * @param {{final?: boolean, waitMs?: number, status?: number}} [advice]
   */
  constructor(message, { final = false, waitMs = 0, status = 0 } = {}) {
    super(message);
    this.status = status;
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
      const fault = asFault(error);
      if (fault.final || attempt === attempts) {
        throw new Error(`cannot download ${name} from ${url.host} after ${attempt} attempts: ${fault.message}. STACKHAND_MIRROR can name another host.`, { cause: error });
      }
      console.log(`Downloading ${name} from ${url.host}: ${fault.message}; retrying`);
      await sleep(Math.max(fault.waitMs, backOffMs(attempt)));
    }
  }
}

/**
 * @param {unknown} error
 * @returns {Fault}
 */
function asFault(error) {
  if (error instanceof Fault) {
    return error;
  }
  return new Fault(error instanceof Error ? error.message : String(error));
}

/**
 * Doubles with each attempt. The random part keeps the jobs of a matrix from all retrying at the same moment.
 * @param {number} attempt
 * @returns {number}
 */
function backOffMs(attempt) {
  const doubled = Math.min(125 * 2 ** attempt, 10_000);
  const jitter = 0.7 + 0.6 * Math.random();
  return doubled * jitter;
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
      // A redirect to another host leaves the URL's user name and password behind.
      return get(new URL(reply.headers.location, url), redirects + 1);
    }
    const isTemporary = status >= 500 || [403, 408, 429].includes(status); // GitHub's rate limit can be a 403.
    const retryAfterSeconds = Number(reply.headers['retry-after']) || 0;
    throw new Fault(`HTTP ${status}`, { final: !isTemporary, waitMs: 1000 * retryAfterSeconds, status });
  }
  const chunks = [];
  let size = 0;
  for await (const chunk of reply) {
    size += chunk.length;
    if (size > maxSize) {
      throw new Fault('the file is far too large', { final: true });
    }
    chunks.push(chunk);
  }
  const content = Buffer.concat(chunks);
  const isMarkupOrBlank = /^\s*(<|$)/.test(content.toString('utf8', 0, 64));
  if (isMarkupOrBlank) {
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
    return requestPlain(url, proxy);
  }
  /** @type {https.RequestOptions} */
  const options = { path: url.pathname + url.search, headers: { host: url.host, ...basic('authorization', url) } };
  if (proxy) {
    const socket = await tunnel(url, proxy);
    // TLS does not allow an IP address as the server's name.
    const isAddress = /^[\d.]+$/.test(url.hostname);
    const servername = isAddress ? undefined : url.hostname;
    options.createConnection = () => tls.connect({ socket, host: url.hostname, servername, ca: authorities() });
  }
  const { reply } = await send(url, options);
  return reply;
}

/**
 * A request without TLS needs no tunnel: the proxy is simply asked for the whole URL.
 * @param {URL} url
 * @param {URL | undefined} proxy
 * @returns {Promise<http.IncomingMessage>}
 */
async function requestPlain(url, proxy) {
  const headers = { host: url.host, ...basic('authorization', url) };
  let target = url.pathname + url.search;
  if (proxy) {
    Object.assign(headers, basic('proxy-authorization', proxy));
    target = url.origin + target;
  }
  const { reply } = await send(proxy ?? url, { path: target, headers });
  return reply;
}

/**
 * @param {URL} url
 * @param {URL} proxy
 * @returns {Promise<import('node:stream').Duplex | undefined>} a connection to the URL's host
 */
async function tunnel(url, proxy) {
  const authority = `${url.hostname}:${url.port || 443}`;
  const headers = { host: authority, ...basic('proxy-authorization', proxy) };
  const { reply, socket } = await send(proxy, { method: 'CONNECT', path: authority, headers });
  if (reply.statusCode !== 200) {
    socket?.destroy();
    throw new Fault(`the proxy answered HTTP ${reply.statusCode}`, { final: reply.statusCode === 407 });
  }
  return socket;
}

/**
 * @param {URL} server
 * @param {https.RequestOptions} options
 * @returns {Promise<{reply: http.IncomingMessage, socket?: import('node:stream').Duplex}>}
 */
function send(server, options) {
  return new Promise((resolve, reject) => {
    const protocol = server.protocol === 'https:' ? https : http;
    const sent = protocol.request(server.origin, { ...options, ca: authorities() });
    sent.setTimeout(stallMs, () => sent.destroy(new Fault('the transfer stalled')));
    sent.on('response', (reply) => resolve({ reply }));
    sent.on('connect', (reply, socket) => resolve({ reply, socket }));
    sent.on('error', reject);
    sent.end();
  });
}

/** @returns {string[] | undefined} the certificates to trust, if SSL_CERT_FILE adds some to Node's own */
function authorities() {
  const added = [];
  for (const file of [process.env.SSL_CERT_FILE, process.env.NODE_EXTRA_CA_CERTS]) {
    if (file && fs.existsSync(file)) {
      added.push(fs.readFileSync(file, 'utf8'));
    }
  }
  return added.length > 0 ? [...tls.rootCertificates, ...added] : undefined;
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
  const scheme = url.protocol.replace(':', '');
  const proxy = setting(`${scheme}_proxy`);
  const noProxy = setting('no_proxy').toLowerCase().split(/[\s,]+/);
  const exemptions = [...noProxy, 'localhost', '127.0.0.1', '[::1]'];
  if (!proxy || exemptions.some((entry) => exempts(entry, url))) {
    return undefined;
  }
  return new URL(proxy.includes('://') ? proxy : `http://${proxy}`);
}

/**
 * @param {string} entry of NO_PROXY
 * @param {URL} url
 * @returns {boolean}
 */
function exempts(entry, url) {
  if (entry === '*') {
    return true;
  }
  const domain = entry.replace(/^\*?\./, ''); // "*.example.com" and ".example.com" both mean "example.com".
  const isSubdomain = domain !== '' && url.hostname.endsWith(`.${domain}`);
  return domain === url.host || domain === url.hostname || isSubdomain;
}

/**
 * @param {unknown} error of download
 * @returns {boolean}
 */
function isNotFound(error) {
  return error instanceof Error && error.cause instanceof Fault && error.cause.status === 404;
}

module.exports = { download, isNotFound };

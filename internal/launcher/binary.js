// Provides the binary that belongs to this source: the released one if there is one, or else a fresh build.
'use strict';

const { spawnSync } = require('node:child_process');
const { createHash, randomUUID } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const { root, sourceDigest } = require('./source');

/**
 * @typedef {object} Release
 * @property {string} version
 * @property {string} url where its files are
 * @property {string} source the digest of the source that it was built from
 * @property {Record<string, string>} binaries each file's SHA-256, by name
 */

const isWindows = process.platform === 'win32';
const goOS = isWindows ? 'windows' : process.platform;
const goArch = process.arch === 'x64' ? 'amd64' : process.arch;
const suffix = isWindows ? '.exe' : '';
const tempDir = process.env.RUNNER_TEMP || os.tmpdir();

/** @returns {Promise<string>} the binary's path */
async function obtain() {
  /** @type {Release} */
  const release = JSON.parse(fs.readFileSync(path.join(__dirname, 'release.json'), 'utf8'));
  const source = sourceDigest();
  const name = `stackhand-${goOS}-${goArch}${suffix}`;
  if (release.source === source && release.binaries[name]) {
    const cached = path.join(process.env.RUNNER_TOOL_CACHE || tempDir, 'stackhand', release.version, process.arch, `stackhand${suffix}`);
    const host = process.env.STACKHAND_MIRROR || release.url;
    if (checksum(cached) === release.binaries[name]) {
      return cached;
    }
    if (host && !fs.existsSync(builtBinary(source))) {
      try {
        return await install(host, name, release.binaries[name], cached);
      } catch (error) {
        // A private repository hides its releases, even from the token of a job that may use its action.
        if (process.env.STACKHAND_MIRROR || !require('./download').isNotFound(error)) {
          throw error;
        }
        return build(source, 'The released binary is not public');
      }
    }
  }
  return build(source, 'This is not a released version of Stackhand');
}

/**
 * @param {string} source its digest
 * @returns {string} where the job keeps its build
 */
function builtBinary(source) {
  return path.join(tempDir, `stackhand-build-${source.slice(0, 16)}`, `stackhand${suffix}`);
}

/**
 * @param {string} file
 * @returns {string} its SHA-256, or '' if it is missing
 */
function checksum(file) {
  if (!fs.existsSync(file)) {
    return '';
  }
  return createHash('sha256').update(fs.readFileSync(file)).digest('hex');
}

/**
 * @param {string} host a base URL, or a folder
 * @param {string} name
 * @param {string} expected its SHA-256
 * @param {string} destination
 * @returns {Promise<string>}
 */
async function install(host, name, expected, destination) {
  const isURL = /^https?:\/\//.test(host);
  const content = isURL ? await require('./download').download(host, name) : fs.readFileSync(path.join(host, name));
  const found = createHash('sha256').update(content).digest('hex');
  if (found !== expected) {
    throw new Error(`checksum mismatch: the SHA-256 of ${name} is ${found}, and this release's is ${expected}. It was not run.`);
  }
  return publish(destination, (draft) => fs.writeFileSync(draft, content, { mode: 0o755 }));
}

/**
 * Makes a file appear whole or not at all, because jobs share these folders.
 * @param {string} destination
 * @param {(draft: string) => void} write
 * @returns {string} destination
 */
function publish(destination, write) {
  fs.mkdirSync(path.dirname(destination), { recursive: true });
  const draft = `${destination}.${randomUUID()}`;
  try {
    write(draft);
    renameWithRetries(draft, destination);
  } finally {
    fs.rmSync(draft, { force: true });
  }
  return destination;
}

/**
 * On Windows a rename fails for as long as a virus scanner has the new file open.
 * @param {string} from
 * @param {string} to
 */
function renameWithRetries(from, to) {
  const attempts = isWindows ? 40 : 1;
  for (let attempt = 1; ; attempt++) {
    try {
      fs.renameSync(from, to);
      return;
    } catch (error) {
      if (attempt === attempts) {
        throw error;
      }
      // Nothing changes this memory, so the call is a plain sleep.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250);
    }
  }
}

/**
 * Builds the binary, unless an earlier step of the job has.
 * @param {string} source its digest
 * @param {string} why
 * @returns {string} the binary's path
 */
function build(source, why) {
  const binary = builtBinary(source);
  const folder = path.dirname(binary);
  if (fs.existsSync(binary)) {
    return binary;
  }
  if (process.env.GITHUB_STATE) {
    fs.appendFileSync(process.env.GITHUB_STATE, `STACKHAND_BUILD=${folder}\n`);
  }
  console.log(`${why}, so it is built from source.`);
  const env = buildEnvironment();
  return publish(binary, (draft) => {
    // The tag takes gRPC's debug pages out, whose templates would keep the linker from dropping any unused method.
    const flags = ['-buildvcs=false', '-tags=grpcnotrace', '-ldflags=-s -w'];
    const go = spawnSync('go', ['build', ...flags, '-o', draft, '.'], { cwd: root, env, encoding: 'utf8' });
    if (go.error) {
      throw new Error(
        'this version has to be built from source, and Go is not on PATH. ' +
          'Use a public release, add actions/setup-go before this step, or name a binary in STACKHAND_BINARY.',
      );
    }
    if (go.status !== 0) {
      const withoutProgress = go.stderr.replace(/^go: downloading .*\n/gm, '');
      throw new Error(`go build failed:\n${withoutProgress}`);
    }
  });
}

/**
 * The job's Go settings are meant for the job's own code, so they are overridden or dropped, as are the step's inputs.
 * An override cannot be empty, because Go would then fall back on what "go env -w" has stored.
 * @returns {NodeJS.ProcessEnv}
 */
function buildEnvironment() {
  const dropped = /^(INPUT_|ACTIONS_RUNTIME_TOKEN|GOEXPERIMENT|GOAMD64|GOARM64)/;
  const inherited = Object.entries(process.env).filter(([name]) => !dropped.test(name));
  return {
    ...Object.fromEntries(inherited),
    GOOS: goOS,
    GOARCH: goArch,
    GOFLAGS: '-mod=readonly',
    GOWORK: 'off',
    GO111MODULE: 'on',
    GOTOOLCHAIN: 'auto',
    CGO_ENABLED: '0',
  };
}

module.exports = { obtain };

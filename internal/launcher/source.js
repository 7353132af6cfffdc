// Says which source this copy of the action is, so that pinning the action pins its binary.
'use strict';

const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..', '..');

/**
 * Lists the files that go into the binary, relative to the root and in a fixed order.
 * @returns {string[]}
 */
function sourceFiles() {
  return ['go.mod', 'go.sum', ...goFilesBelow('.').sort()];
}

/**
 * @param {string} dir relative to the root
 * @returns {string[]} the Go files that are not tests
 */
function goFilesBelow(dir) {
  const files = [];
  for (const entry of fs.readdirSync(path.join(root, dir), { withFileTypes: true })) {
    const name = path.posix.join(dir, entry.name);
    if (entry.isDirectory()) {
      const holdsSource = name.startsWith('internal') && entry.name !== 'testdata';
      if (holdsSource) {
        files.push(...goFilesBelow(name));
      }
    } else if (name.endsWith('.go') && !name.endsWith('_test.go')) {
      files.push(name);
    }
  }
  return files;
}

/** @returns {string} */
function sourceDigest() {
  const digest = createHash('sha256');
  for (const name of sourceFiles()) {
    const content = fs.readFileSync(path.join(root, name));
    digest.update(`${name} ${content.length}\n`).update(content);
  }
  return digest.digest('hex');
}

module.exports = { root, sourceFiles, sourceDigest };

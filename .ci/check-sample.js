// Checks a step that ran "up" on a program of testdata/programs, with the config audience=world and a secret password.
// OUTPUTS holds the step's outputs as JSON, and PASSWORD the secret.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');

const { OUTPUTS, PASSWORD } = process.env;
assert.ok(OUTPUTS && PASSWORD, 'OUTPUTS and PASSWORD must be set');
const outputs = JSON.parse(OUTPUTS);

assert.equal(outputs.greeting, 'hello, world');
assert.equal(outputs.password, PASSWORD);
assert.deepEqual(JSON.parse(outputs['stack-outputs']), { greeting: 'hello, world', password: '[secret]' });
assert.deepEqual(JSON.parse(outputs['change-counts']), { create: 1 });

// The runner's masks cover only the log, so these have to be clean by themselves.
assert.ok(!outputs.output.includes(PASSWORD), 'output holds the password');
for (const name of ['stdout-file', 'stderr-file', 'report-file', 'result-file']) {
  const text = fs.readFileSync(outputs[name], 'utf8');
  assert.ok(!text.includes(PASSWORD), `${name} holds the password`);
}

// Without this, a program that printed nothing would pass as well.
assert.match(fs.readFileSync(outputs['report-file'], 'utf8'), /the password is /);

console.log('The outputs are right, and the password is hidden.');

// Finds the binary, starts it, forwards signals and returns its exit code. All else is the binary's job.
'use strict';

const { spawn } = require('node:child_process');
const fs = require('node:fs');

/**
 * @param {'main' | 'post'} step
 * @returns {Promise<void>}
 */
async function launch(step) {
  try {
    // Without saved state, the main step never began and there is nothing to clean up.
    if (step === 'main' || process.env.STATE_STACKHAND) {
      process.exitCode = await run(process.env.STACKHAND_BINARY || (await require('./binary').obtain()), step);
    }
  } catch (error) {
    const message = `Stackhand could not start: ${error instanceof Error ? error.message : error}`;
    console.log(`::error::${message.replaceAll('%', '%25').replaceAll('\r', '%0D').replaceAll('\n', '%0A')}`);
    process.exitCode = 1;
    if (step === 'main' && process.env.GITHUB_OUTPUT) {
      fs.appendFile(process.env.GITHUB_OUTPUT, `failure-reason=install\nerror-message=${message.replace(/\s+/g, ' ')}\n`, () => {});
    }
  }
  // The step that built the binary is the job's first, so its post step is the last.
  if (step === 'post' && process.env.STATE_STACKHAND_BUILD) {
    fs.rmSync(process.env.STATE_STACKHAND_BUILD, { recursive: true, force: true });
  }
}

/**
 * The binary takes the end of its stdin as a cancellation, so it also notices when the launcher is killed.
 * @param {string} binary
 * @param {'main' | 'post'} step
 * @returns {Promise<number>} the exit code
 */
function run(binary, step) {
  return new Promise((resolve, reject) => {
    const child = spawn(binary, [`action-${step}`, String(process.ppid)], { stdio: ['pipe', 'inherit', 'inherit'] });
    for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'])) {
      // On Windows, kill() would end the binary at once.
      process.on(signal, () => (process.platform === 'win32' ? child.stdin.destroy() : child.kill(signal)));
    }
    child.on('error', (error) => reject(new Error(`cannot run ${binary}: ${error.message}`)));
    child.on('exit', (code, signal) => {
      child.stdin.destroy();
      resolve(code ?? 128 + require('node:os').constants.signals[signal ?? 'SIGKILL']);
    });
  });
}

module.exports = { launch };

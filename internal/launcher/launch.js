// Finds the binary, starts it, forwards signals and returns its exit code. All else is the binary's job.
// This is a node action because a composite one drops undeclared outputs and has no post step, and a Docker one cannot see
// the job's toolchains.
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
      const binary = process.env.STACKHAND_BINARY || (await require('./binary').obtain());
      process.exitCode = await run(binary, step);
    }
  } catch (error) {
    reportFailure(error, step);
    process.exitCode = 1;
  }
  // Post steps run in reverse order, so no other step needs the binary after the post step of the one that built it.
  if (step === 'post' && process.env.STATE_STACKHAND_BUILD) {
    fs.rmSync(process.env.STATE_STACKHAND_BUILD, { recursive: true, force: true });
  }
}

/**
 * Writes the annotation and the outputs that the binary would have written for a failure.
 * @param {unknown} error
 * @param {'main' | 'post'} step
 */
function reportFailure(error, step) {
  const reason = error instanceof Error ? error.message : error;
  const message = `Stackhand could not start: ${reason}`;
  const escaped = message.replaceAll('%', '%25').replaceAll('\r', '%0D').replaceAll('\n', '%0A');
  console.log(`::error::${escaped}`);
  if (step === 'main' && process.env.GITHUB_OUTPUT) {
    const oneLine = message.replace(/\s+/g, ' ');
    // A failure to write is ignored, because the annotation has already said what matters.
    fs.appendFile(process.env.GITHUB_OUTPUT, `failure-reason=install\nerror-message=${oneLine}\n`, () => {});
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
      process.on(signal, () => {
        if (process.platform === 'win32') {
          child.stdin.destroy(); // On Windows, kill() would end the binary at once.
        } else {
          child.kill(signal);
        }
      });
    }
    child.on('error', (error) => reject(new Error(`cannot run ${binary}: ${error.message}`)));
    child.on('exit', (code, signal) => {
      child.stdin.destroy();
      if (code !== null) {
        resolve(code);
        return;
      }
      // As in a shell, death by a signal reads 128 plus its number.
      const os = require('node:os');
      resolve(128 + os.constants.signals[signal ?? 'SIGKILL']);
    });
  });
}

module.exports = { launch };

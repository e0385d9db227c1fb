import { execFileSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';

/** Keeps dist/ in step with src/, for the tests that start the real `baton` command. */
export default function setup(project: TestProject) {
  const build = () => {
    execFileSync(process.execPath, ['scripts/build.js'], { cwd: project.config.root, stdio: 'inherit' });
  };
  build();
  project.onTestsRerun(build);
}

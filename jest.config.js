const common = {
  testEnvironment: 'node',
  roots: ['<rootDir>/test'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: {
    '\\.ts$': [
      '@swc/jest',
      { jsc: { target: 'es2022', parser: { syntax: 'typescript' }, experimental: { keepImportAttributes: true } } },
    ],
  },
};

/** Suites that start a control plane. */
const WITH_CONTROL_PLANE = [
  '/test/cluster/[^/]+\\.test\\.ts$',
  '/test/install/.+\\.test\\.ts$',
  '\\.cluster\\.test\\.ts$',
];

export default {
  // Only a hang should run into this: no test is about speed.
  testTimeout: 240_000,
  // Two control planes at a time are as much as a small machine can run. Much of their time is spent waiting.
  maxWorkers: 2,
  workerIdleMemoryLimit: '1500MB',
  projects: [
    { ...common, displayName: 'unit', testRegex: '\\.test\\.ts$', testPathIgnorePatterns: WITH_CONTROL_PLANE },
    { ...common, displayName: 'cluster', testRegex: WITH_CONTROL_PLANE },
  ],
};

import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** What each folder of src may import. See docs/architecture.md. */
const LAYERS = {
  model: [],
  knowledge: ['model'],
  cluster: ['model'],
  events: ['model', 'knowledge'],
  predicates: ['model', 'knowledge'],
  render: ['model'],
  simulate: ['model', 'knowledge', 'predicates'],
  explain: ['model', 'knowledge', 'predicates', 'simulate', 'events'],
  capacity: ['model', 'knowledge', 'predicates', 'simulate'],
  changes: ['model', 'knowledge', 'predicates', 'simulate', 'explain', 'capacity'],
  fixes: ['model', 'knowledge', 'predicates', 'simulate', 'explain', 'capacity', 'changes'],
  drain: ['model', 'knowledge', 'predicates', 'simulate', 'explain', 'capacity', 'fixes'],
  audit: ['model', 'knowledge', 'predicates', 'simulate', 'explain', 'capacity', 'fixes', 'drain'],
  diagnose: [
    'model',
    'knowledge',
    'cluster',
    'predicates',
    'simulate',
    'events',
    'explain',
    'capacity',
    'changes',
    'fixes',
    'drain',
    'audit',
  ],
  library: ['model', 'cluster', 'diagnose', 'render'],
  commands: ['model', 'diagnose', 'render', 'library'],
};

const oneWayImports = Object.entries(LAYERS).map(([layer, allowed]) => {
  const forbidden = Object.keys(LAYERS).filter((other) => other !== layer && !allowed.includes(other));
  const message = `src/${layer} may import only: ${allowed.join(', ') || 'itself'}.`;
  return {
    files: [`src/${layer}/**/*.ts`],
    rules: {
      'no-restricted-imports': ['error', { patterns: [{ regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message }] }],
    },
  };
});

const WRITING_VERB =
  '/^(annotate|apply|cordon|create|delete|drain|edit|label|patch|replace|rollout|scale|set|taint|uncordon)( |$)/';

/** A command that is spelled anywhere else would be seen by no replay. */
const onlyFixesWrite = {
  files: ['src/{explain,changes,capacity,drain,audit}/**/*.ts'],
  rules: {
    'no-restricted-syntax': [
      'error',
      {
        selector: `:matches([key.name='args'] > ArrayExpression, [id.name='args'] > ArrayExpression, [callee.name='inNamespace']) > Literal[value=${WRITING_VERB}]`,
        message: 'Propose an Edit: only src/fixes spells a command that changes anything.',
      },
    ],
  },
};

export default defineConfig(
  { ignores: ['dist', 'coverage', 'release'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error' } },
  { files: ['kubectl-why-pending', 'kubectl_complete-why_pending'] },
  { files: ['**/*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      'max-lines': ['error', { max: 300, skipBlankLines: true, skipComments: true }],
    },
  },
  oneWayImports,
  onlyFixesWrite,
);

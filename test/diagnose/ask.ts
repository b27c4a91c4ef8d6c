import { parseTargets } from '../../src/diagnose/query.js';
import { reportOf } from '../../src/diagnose/report.js';
import { surveyCluster } from '../../src/diagnose/survey.js';
import { FakeSource } from './fake-source.js';

export const scopeOf = (names, fields = {}) => ({
  targets: parseTargets(names),
  namespace: 'shop',
  spelling: { connectionArgs: [] },
  ...fields,
});

export async function ask(objects, names, { outcomeOf, ...fields } = {}) {
  const source = new FakeSource(objects, outcomeOf);
  const scope = scopeOf(names, fields);
  const report = reportOf(await surveyCluster(scope, source), scope);
  return { ...report, asked: source.asked, kinds: source.asked.map(({ kind }) => kind) };
}

import { expect, test } from '@jest/globals';
import { node, pod } from '../../support/builders.js';
import { deployed, revision, workload } from '../../support/workloads.js';
import { explained } from '../explained.js';

const firstWaiting = (objects) => {
  const subject = objects.find(({ kind, spec }) => kind === 'Pod' && !spec.nodeName);
  return explained(
    subject,
    objects.filter((object) => object !== subject),
  );
};
const INDEXED = { 'batch.kubernetes.io/job-completion-index': '0' };
const half = (kind, name, nodes = ['a', undefined], labels = INDEXED) =>
  deployed(workload(kind, name, { requests: { cpu: '2' } }), nodes, { labels });

test('two jobs that each have half of their pods wait for each other', () => {
  const { codes, summary, waitHelps } = firstWaiting([node('a'), ...half('Job', 'x'), ...half('Job', 'y')]);
  expect([codes, waitHelps]).toEqual([['MutualWait', 'InsufficientResources'], null]);
  expect(summary).toContain('it needs what Job shop/y holds, and they wait for what Job shop/x holds');
});

test('so do drivers whose executors have no room', () => {
  const application = (name) => {
    const driver = pod(name, { nodeName: 'a', requests: { cpu: '2' } });
    return [driver, pod(`${name}-exec`, { owner: driver, requests: { cpu: '2' } })];
  };
  expect(firstWaiting([node('a'), ...application('x'), ...application('y')]).codes[0]).toBe('MutualWait');
});

test('so do two rollouts that swap their ports', () => {
  const moving = (name, from, to) => {
    const on = (hostPort) => workload('Deployment', name, { ports: [{ hostPort }] });
    return [on(to), ...revision(on(from), 1, ['a']), ...revision(on(to), 2, [undefined])];
  };
  const { codes, waitHelps } = firstWaiting([node('a'), ...moving('x', 80, 81), ...moving('y', 81, 80)]);
  expect([codes[0], waitHelps]).toEqual(['MutualWait', false]);
});

test.each([
  ['Deployments that are merely short of room', [...half('Deployment', 'x'), ...half('Deployment', 'y')]],
  ['jobs whose pods finish one by one', [...half('Job', 'x', undefined, {}), ...half('Job', 'y', undefined, {})]],
  ['a job and one that has all of its pods', [...half('Job', 'x'), ...half('Job', 'y', ['a'])]],
])('%s do not', (_, objects) => {
  expect(firstWaiting([node('a'), ...objects]).codes).toEqual(['InsufficientResources']);
});

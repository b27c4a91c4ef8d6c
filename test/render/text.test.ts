import { stripVTControlCharacters } from 'node:util';
import { describe, expect, test } from '@jest/globals';
import { entry, fix, folded, nodesFailing, report, shown } from './reports.js';

const taint = (pool) => ({ rule: 'TaintToleration', message: `has the taint pool=${pool}:NoSchedule` });
const names = (prefix, length) => Array.from({ length }, (_, i) => `${prefix}-${i}`);

describe('one pod', () => {
  test('gives the cause, what to do, then the evidence', () => {
    expect(shown(report())).toBe(`data/pg-0 (StatefulSet pg, context prod) has been Pending for 14m:
its volume is in a zone where its nodeSelector allows no node.
Waiting will not help.

Fix: label worker-a                                       proven: opens worker-a
  kubectl label node worker-a role=db
  Other pods that select role=db may then land there too.
  Undo: kubectl label node worker-a role-

Blocked by VolumeBinding and NodeAffinity
  Claim data-pg-0 is bound to pv-pg, which needs zone=zone-a.
  nodeSelector role=db allows only worker-c, which is in zone-c.

  NODES     RULE           WHY
  worker-a  NodeAffinity   has no label role; the pod wants role=db
  worker-c  VolumeBinding  is in zone-c; pv-pg is in zone-a

The scheduler's last attempt (2m ago) agrees with this replay.
`);
  });

  test('says that waiting helps before any fix', () => {
    expect(shown(report([entry({ waitHelps: true })]))).toMatch(/Waiting should help[^]*Fix/);
  });

  test.each([
    [['the volumes were not read'], /worker-a +not proven/],
    [undefined, /worker-a +advice/],
  ])('marks an unproven fix with the doubts %j', (doubts, mark) => {
    expect(shown(report([entry({ fixes: [fix({ proven: false, opens: [], doubts })] })]))).toMatch(mark);
  });

  test('indents the later lines of a long title', () => {
    const title = `${'do this '.repeat(9)}and that`;
    expect(shown(report([entry({ fixes: [fix({ title })] })]))).toMatch(/^Fix: do.*\n {4}.*that\n {2}proven/m);
  });

  test('names a rule in the heading of a later cause only if it is another', () => {
    const causes = ['NodePorts', 'NodePorts', 'VolumeZone'].map((rule, i) => ({
      code: 'A',
      message: `M${i}.`,
      rules: [rule],
    }));
    expect(shown(report([entry({ causes })])).match(/^Also.*/gm)).toEqual(['Also', 'Also blocked by VolumeZone']);
  });

  test('puts a note that leads into the commands before them', () => {
    const text = folded(shown(report([entry({ fixes: [fix({ notes: ['Have them run:'] })] })])));
    expect(text).toContain('Have them run: kubectl label');
  });

  test('does not repeat the summary, and keeps the evidence of every cause', () => {
    const causes = [
      { code: 'A', message: 'No node has room.', evidence: ['First fact.'] },
      { code: 'B', message: 'A port is taken.', evidence: ['Second fact.'] },
    ];
    const text = shown(report([entry({ summary: 'no node has room', causes })]));
    expect(text.match(/no node has room/gi)).toHaveLength(1);
    expect(folded(text)).toContain('First fact. Also A port is taken. Second fact.');
  });

  test('draws what does not fit past the end of the bar', () => {
    const amounts = { allocatable: '4', used: '3', free: '1', requested: '2', short: '1' };
    const bars = [{ node: 'a', resource: 'cpu', ...amounts, usedShare: 0.75, requestedShare: 0.5 }];
    const text = shown(report([entry({ causes: [{ code: 'A', message: 'Full.', bars }] })]));
    expect(text).toContain('a cpu [############++++]++++  1 of 4 free, wants 2: 1 short');
  });

  test('adds nothing but colour with colour', () => {
    const coloured = shown(report(), { colour: true });
    expect(coloured).not.toBe(shown(report()));
    expect(stripVTControlCharacters(coloured)).toBe(shown(report()));
  });

  test('says what could not be read, what that leaves open, and what to ask for', () => {
    const unread = ['nodes', 'pods'].map((resource) => ({ resource, reason: 'forbidden', leavesOpen: 'their taints' }));
    const text = folded(shown(report([entry()], { unread, accessRequest: 'Please grant me nodes.' })));
    expect(text).toMatch(
      /Forbidden: nodes and pods of all namespaces\..*not known: their taints.*administrator Please grant me nodes/,
    );
  });
});

describe.each([60, 80, 160])('at %i columns', (width) => {
  const node = `ip-10-0-113-201.ap-northeast-2.compute.internal`;
  const label = `${'very-long.'.repeat(17)}example.com/key=value`;
  const why = `has none of the labels that the pod asks for, and has had none for a long time, such as ${label} here`;
  const command = `kubectl patch deployment web -p '${'{"a": "b c"} '.repeat(20)}'`;
  const groups = nodesFailing([[node, 'short'], { rule: 'NodeAffinity', message: why }, taint('gpu')]);
  const text = () => shown(report([entry({ ...groups, fixes: [fix({ commands: [command] })] })]), { width });

  test('no name, label or command is cut', () => {
    for (const whole of [node, label, command]) expect(text()).toContain(whole);
  });

  test('a table cell reads on across its lines', () => {
    expect(folded(text())).toContain(why);
  });

  test('only what cannot be broken overflows', () => {
    const tooLong = text()
      .split('\n')
      .filter((line) => line.length > width && ![node, label, 'kubectl'].some((whole) => line.includes(whole)));
    expect(tooLong).toEqual([]);
  });
});

describe('2,000 nodes', () => {
  const pools = names('pool', 40).map((pool) => [names(pool, 50), taint(pool)]);
  const funnel = [
    { rule: 'TaintToleration', left: 500 },
    { rule: 'NodeAffinity', left: 0 },
  ];
  const large = report([entry({ ...nodesFailing(...pools), funnel })]);

  test('fit on a screen, with a funnel', () => {
    const text = shown(large);
    expect(text.split('\n').length).toBeLessThan(36);
    expect(text).toMatch(/after TaintToleration +\[####\.{12}\] +500/);
    expect(text).toContain('1,750 more nodes');
  });

  test('are all listed by -o wide', () => {
    const firstWords = shown(large, { format: 'wide' }).match(/^ {2}pool-\d+-\d+/gm);
    expect(firstWords.map((word) => word.trim())).toEqual(large.pods[0].nodes.map((node) => node.name));
  });
});

describe('many pods', () => {
  const copy = (name) => entry({ name, sameAs: 'data/pg-0', nodes: undefined, nodeGroups: undefined });
  const other = entry({ name: 'web-1', owner: undefined, summary: 'no node has room', fixes: [] });
  const groupOf = (pods, workload) => ({
    code: 'Code',
    summary: pods[0].summary,
    pods: pods.map(({ name }) => `data/${name}`),
    workloads: [{ ...workload, namespace: 'data', pods: pods.length }],
    pendingSince: pods[0].pendingSince,
  });
  const alike = [entry(), copy('pg-1'), copy('pg-2')];
  const groups = [
    groupOf(alike, { kind: 'StatefulSet', name: 'pg' }),
    groupOf([other], { kind: 'Pod', name: 'web-1' }),
  ];

  test('that are alike get one full answer', () => {
    const text = shown(report(alike, { groups: groups.slice(0, 1) }));
    expect(text.match(/NODES/g)).toHaveLength(1);
    expect(text).toContain('The same holds for 2 more pods: pg-1 and pg-2.');
  });

  test('get an entry for each cause, with its workloads, age and fix', () => {
    const text = folded(shown(report([...alike, other], { groups })));
    expect(text).toMatch(/^4 pods are stuck.*1\. 3 pods, for 14m.*StatefulSet data\/pg \(3\).*kubectl label/);
    expect(text).toMatch(/2\. 1 pod, for 14m: no node has room/);
    expect(text).not.toContain('NODES');
  });

  test("that run are left out under their workload's own entry", () => {
    const short = entry({ kind: 'StatefulSet', name: 'pg', owner: undefined });
    const owner = { kind: 'StatefulSet', name: 'pg' };
    const running = entry({ name: 'pg-1', owner, verdict: 'running', summary: 'it runs', causes: [], fixes: [] });
    expect(shown(report([short, running]))).not.toContain('Not stuck');
    expect(shown(report([short, { ...running, owner: undefined }]))).toContain('Not stuck');
  });

  test('that are not stuck are named in a line', () => {
    const fine = entry({ name: 'new', verdict: 'schedulable', summary: 'it fits', causes: [], fixes: [] });
    expect(folded(shown(report([entry(), fine])))).toMatch(/NODES.*Not stuck: 1 pod data\/new: it fits\./);
  });
});

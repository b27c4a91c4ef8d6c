import { expect, test } from '@jest/globals';
import { UsageFailure } from '../../src/model/failure.js';
import { node, ownedBy, pod } from '../support/builders.js';
import { custom } from '../support/operators.js';
import { deployed, workload } from '../support/workloads.js';
import { ask } from './ask.js';
import { stuck, tainted } from './fixtures.js';

const search = custom('Elasticsearch.elasticsearch.k8s.elastic.co', 'logs', { spellings: ['elasticsearches', 'es'] });
const members = deployed(workload('StatefulSet', 'logs-data', {}, { metadata: ownedBy(search) }));
const namesIn = ({ pods }) => pods.map(({ name }) => name);

test.each(['elasticsearch', 'es', 'elasticsearches.v1.elasticsearch.k8s.elastic.co'])(
  "%s/logs stands for the pods of the operator's workloads",
  async (type) => {
    expect(namesIn(await ask([tainted('a'), search, ...members, stuck('other')], [`${type}/logs`]))).toEqual([
      'logs-data-0',
    ]);
  },
);

test('owners are followed through other custom resources', async () => {
  const kafka = custom('Kafka.kafka.strimzi.io', 'bus');
  const set = custom('StrimziPodSet.core.strimzi.io', 'bus-kafka', { owner: kafka });
  const pods = [stuck('bus-kafka-0', { owner: set }), pod('bus-kafka-1', { owner: set, nodeName: 'a' })];
  expect(namesIn(await ask([tainted('a'), kafka, set, ...pods], ['kafka/bus']))).toEqual(['bus-kafka-0']);
});

test.each([
  ['es/logs', /owns no pod or workload/],
  ['elasticsearch/logz', /was not found/],
  ['shop/logs', UsageFailure],
])('%s without pods is no all-clear', async (target, error) => {
  await expect(ask([node('a'), search], [target])).rejects.toThrow(error);
});

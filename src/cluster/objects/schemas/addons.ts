import type * as Kube from '../../../model/kube/index.js';
import { taints } from './cluster.js';
import { body, conditions, labels, requirements } from './meta.js';
import { flag, integer, list, partial, quantities, shape, text, timestamp } from './values.js';

export const ADDON_SCHEMAS = {
  ConfigMap: body<Kube.AutoscalerConfigMap>({}, { data: partial({ status: text }) }),
  PodMetrics: body<Kube.PodMetrics>({}, { containers: list(partial({ usage: quantities })) }),
  NodePool: body<Kube.NodePool>(
    {},
    {
      spec: partial({
        replicas: integer,
        limits: quantities,
        template: partial({
          metadata: partial({ labels }),
          spec: partial({ requirements, taints, nodeClassRef: partial({ group: text, kind: text, name: text }) }),
        }),
      }),
      status: partial({ conditions, resources: quantities }),
    },
  ),
  NodeClaim: body<Kube.NodeClaim>({}, { status: partial({ nodeName: text, conditions }) }),
  Workload: body<Kube.KueueWorkload>(
    {},
    {
      spec: partial({ queueName: text, active: flag }),
      status: partial({
        conditions,
        requeueState: partial({ count: integer, requeueAt: timestamp }),
        clusterName: text,
        admission: partial({ clusterQueue: text }),
        admissionChecks: list(shape({ name: text }, { state: text, message: text })),
      }),
    },
  ),
};

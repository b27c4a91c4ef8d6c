// The package's exports, which the command calls too. Programs depend on them: add, never rename.
import { answerQuery } from '../diagnose/index.js';
import type { Hooks, Query } from '../diagnose/query.js';
import type { Report } from '../model/report.js';
import type { AuditOptions, DiagnoseOptions, ForecastDrainOptions, TryManifestsOptions } from './options.js';
import { diagnosisQuery, drainQuery, hooksOf, manifestsQuery } from './queries.js';

export { Failure, UsageFailure } from '../model/failure.js';
export type { RenderOptions } from '../render/formats.js';
export { render } from '../render/index.js';
export { exitCodeOf, type ExitCodeOptions } from './exit-codes.js';
export type { AuditOptions, DiagnoseOptions, ForecastDrainOptions, Report, TryManifestsOptions };

async function answer(query: Query, hooks: Hooks): Promise<Report> {
  hooks.signal?.throwIfAborted();
  try {
    return await answerQuery(query, hooks);
  } finally {
    // An abort shows below as a failed read, or as a report with reads missing.
    hooks.signal?.throwIfAborted();
  }
}

/** Says why pods are Pending, in a cluster or a dump, and what would fix them. */
export async function diagnose(options: DiagnoseOptions = {}): Promise<Report> {
  return answer(diagnosisQuery(options), hooksOf(options));
}

/** Says whether a drain would finish, and what it would leave without a node. The forecast is the report's `drain`. */
export async function forecastDrain(options: ForecastDrainOptions): Promise<Report> {
  return answer(drainQuery(options), hooksOf(options));
}

/** Says what a restart, or the loss of any one node or zone, would leave Pending. That is the report's `audit`. */
export async function audit(options: AuditOptions = {}): Promise<Report> {
  return answer({ ...diagnosisQuery(options), audit: true }, hooksOf(options));
}

/** Says whether every workload in the manifests would start, were they applied together. */
export async function tryManifests(options: TryManifestsOptions): Promise<Report> {
  return answer(manifestsQuery(options), hooksOf(options));
}

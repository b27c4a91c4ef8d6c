import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import ts from 'typescript';
import { ROOT } from './paths.js';

/** The declarations of a module of src, and of those that they import, by path. Each file is read alone, which is fast. */
export function declarationsOf(entry) {
  const declarations = new Map();
  const modules = new Set([entry]);
  for (const module of modules) {
    const fileName = join(ROOT, 'src', `${module}.ts`);
    const options = { fileName, reportDiagnostics: true, compilerOptions: { stripInternal: true } };
    const { outputText, diagnostics } = ts.transpileDeclaration(readFileSync(fileName, 'utf8'), options);
    if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost({})));
    declarations.set(`${module}.d.ts`, outputText);
    for (const { fileName: imported } of ts.preProcessFile(outputText).importedFiles)
      modules.add(posix.join(module, '..', imported.replace(/\.js$/, '')));
  }
  return declarations;
}

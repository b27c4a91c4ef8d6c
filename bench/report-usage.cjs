// Preloaded into a measured process. Writes its CPU time and peak memory to the file named in BENCH_USAGE_FILE.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');

process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  // On Linux, maxRSS also counts the process that this one was forked from.
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? maxRSS);
  const usage = { cpu: (userCPUTime + systemCPUTime) / 1e6, mebibytes: peakKiB / 1024 };
  writeFileSync(process.env.BENCH_USAGE_FILE, JSON.stringify(usage));
});

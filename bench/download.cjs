// The floor for any client in Node.js: asks for the paths on standard input all at once, and throws the bytes away.
const { readFileSync } = require('node:fs');
const { Agent, get } = require('node:https');

const { server, caFile, token, paths } = JSON.parse(readFileSync(0, 'utf8'));
const agent = new Agent({ ca: readFileSync(caFile), keepAlive: true, maxSockets: 8 });
const headers = {
  authorization: `Bearer ${token}`,
  accept: 'application/vnd.kubernetes.protobuf, application/json',
  'accept-encoding': 'gzip',
};

for (const path of paths) {
  get(server + path, { agent, headers }, (response) => {
    if (response.statusCode !== 200) throw new Error(`${path} answered ${response.statusCode}.`);
    response.resume();
  });
}

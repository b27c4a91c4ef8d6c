import fc from 'fast-check';

/** `§` stands for the secret. */
export const CREDENTIAL_FORMS = [
  'deploy.sh --token §',
  'deploy.sh --password=§',
  '["--client-secret","§"]',
  'helm upgrade a b --set db.password=§',
  'AWS_SECRET_ACCESS_KEY=§',
  'PGPASSWORD="§"',
  'Server=db;Pwd=§;',
  '{"apiKey": "§"}',
  '{\\"access_token\\":\\"§\\"}',
  'password: §',
  'X-Api-Key: §',
  '{User:bob Password:§}',
  '{"name":"DB_PASSWORD","value":"§"}',
  'https://ci:§@git.example/app',
  'https://§§@git.example/app',
  'ci:§@registry.example/app:1',
  'app:§@tcp(db:3306)/shop',
  'https://b.example/o?X-Amz-Credential=§&X-Amz-Signature=§',
  'https://b.example/o?sv=1&sig=§',
  'Authorization: Bearer §',
  'Basic §==',
  'curl -u admin:§',
  'mysql -uroot -p§',
  'mysqladmin ping -p §',
  'redis-cli -a §',
  'eyJhbGciOiJIUzI1NiJ9.§.§',
  '-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----',
  'ghp_§§',
  'glpat-§§',
  'xoxb-§-§',
  'sk-§§',
];

export const SECRET_MARK = 'Zq7';
export const secrets = fc.stringMatching(/^[A-Za-z0-9]{9,20}$/).map((rest) => SECRET_MARK + rest);

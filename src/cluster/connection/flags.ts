/** kubectl's connection flags, under their own names and as typed. Each one beats the kubeconfig. */
export interface ConnectionFlags {
  kubeconfig?: string;
  kuberc?: string;
  context?: string;
  cluster?: string;
  user?: string;
  namespace?: string;
  server?: string;
  token?: string;
  username?: string;
  password?: string;
  'certificate-authority'?: string;
  'client-certificate'?: string;
  'client-key'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  /** Seconds, or a duration such as `1m30s`. Zero means no limit. */
  'request-timeout'?: string;
  'disable-compression'?: boolean;
  as?: string;
  'as-uid'?: string;
  'as-group'?: readonly string[];
  /** Each is `key=value`. */
  'as-user-extra'?: readonly string[];
}

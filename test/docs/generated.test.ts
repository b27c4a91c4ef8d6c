import { describe, expect, test } from '@jest/globals';
import { freshPicture, markdownPages, PICTURE, readPage, refreshed } from '../../scripts/lib/generated-docs.js';

describe('is as `npm run docs` would write it:', () => {
  const generated = markdownPages().filter((page) => /^<!-- generated -->$/m.test(readPage(page)));

  test.each(generated)('%s', async (page) => {
    expect(readPage(page)).toBe(await refreshed(readPage(page)));
  });

  test(PICTURE, async () => {
    expect(readPage(PICTURE)).toBe(await freshPicture());
    expect(readPage(PICTURE)).toContain('<tspan fill=');
  });
});

describe('refreshing', () => {
  const block = (text) => `\`\`\`console\n${text}\`\`\`\n`;
  const marked = (text) => `<!-- generated -->\n\n${block(text)}`;

  test('replaces the output in marked blocks only', async () => {
    const stale = '$ echo one\nold\n$ printf \\\n  two\n';
    const fresh = '$ echo one\none\n\n$ printf \\\n  two\ntwo\n';
    expect(await refreshed(block(stale) + marked(stale))).toBe(block(stale) + marked(fresh));
  });

  test('refuses a marker without a command, and a command that does not exist or crashes', async () => {
    await expect(refreshed('<!-- generated -->\n\nText\n')).rejects.toThrow('console block');
    await expect(refreshed(marked('$ kubectl get pods\n'))).rejects.toThrow('Could not run');
    await expect(refreshed(marked('$ node -e "null.field"\n'))).rejects.toThrow('Could not run');
  });
});

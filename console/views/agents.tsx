import type { JSX } from 'preact';
import type { Agents } from '../../src/admin/api.js';
import { usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { useSession } from '../data/session.js';
import { href } from '../router.js';
import { Pill } from '../ui/inline.js';
import { Empty, Loaded, Page } from '../ui/page.js';

export function AgentsView(): JSX.Element {
  return (
    <Page title="Agents">
      <Loaded from={usePoll<Agents>(api(['agents']))}>{(data) => <Cards {...data} />}</Loaded>
    </Page>
  );
}

function Cards({ agents }: Agents): JSX.Element {
  const { mayCall } = useSession();
  if (agents.length === 0) {
    return (
      <Empty title="No agent has used this store">
        <code>baton init</code> writes a first one, and <code>baton serve agent.ts</code> serves it.
      </Empty>
    );
  }
  return (
    <div class="cards">
      {agents.map(({ name, served }) => (
        <article key={name} class="panel body stack">
          <header class="cluster apart">
            <h2>
              <a href={href(['agents', name])}>{name}</a>
            </h2>
            <Pill tone={served ? 'good' : 'plain'}>{served ? 'served here' : 'in the store'}</Pill>
          </header>
          <p class="muted">{served?.card.description ?? 'It has tasks in this store, and no address here.'}</p>
          {served && <Tags tags={served.card.skills.map(({ id }) => id)} />}
          <footer class="cluster">
            {served && mayCall && (
              <a class="button" href={href(['agents', name])}>
                Try it
              </a>
            )}
            <a class="button" href={href(['tasks'], { agent: name })}>
              Its tasks
            </a>
          </footer>
        </article>
      ))}
    </div>
  );
}

export function Tags({ tags }: { tags: string[] }): JSX.Element {
  return (
    <ul class="tags">
      {tags.map((tag) => (
        <li>{tag}</li>
      ))}
    </ul>
  );
}

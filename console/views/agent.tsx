import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Agents } from '../../src/admin/api.js';
import type { AgentCard, AgentSkill } from '../../src/protocol/card.js';
import type { Example } from '../data/drafts.js';
import { usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { useSession } from '../data/session.js';
import { href } from '../router.js';
import { Disclosure, JsonCode } from '../ui/code.js';
import { ExternalLink } from '../ui/inline.js';
import { Empty, Facts, Loaded, Page, Panel } from '../ui/page.js';
import { Tags } from './agents.js';
import { TryIt } from './try-it.js';

export function AgentView({ name }: { name: string }): JSX.Element {
  const known = usePoll<Agents>(api(['agents']));
  const [example, setExample] = useState<Example>();
  const { mayCall } = useSession();
  const tasks = (
    <a class="button" href={href(['tasks'], { agent: name })}>
      Its tasks
    </a>
  );
  return (
    <Page title={name} above={<a href={href(['agents'])}>Agents</a>} aside={tasks}>
      <Loaded from={known}>
        {({ agents }) => {
          const served = agents.find((agent) => agent.name === name)?.served;
          if (!served) {
            return (
              <Empty title="This process serves no agent of that name">
                To read an agent's card and try it, open the console of the <code>baton serve</code> that runs it.
              </Empty>
            );
          }
          return (
            <div class="split reversed">
              <div class="column">
                <Card card={served.card} />
                <Skills skills={served.card.skills} pick={setExample} />
              </div>
              {mayCall ? <TryIt {...served} example={example} /> : <CannotCall />}
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}

function CannotCall(): JSX.Element {
  return (
    <Panel title="Try it">
      <Empty title="Signing in to the console does not let you call agents">
        Use <code>baton send</code>, with a caller's key or token.
      </Empty>
    </Panel>
  );
}

function Card({ card }: { card: AgentCard }): JSX.Element {
  const { streaming, pushNotifications, extendedAgentCard, extensions = [] } = card.capabilities;
  const offers = [streaming && 'streaming', pushNotifications && 'webhooks', extendedAgentCard && 'an extended card'];
  const bindings = card.supportedInterfaces.map((each) => `${each.protocolBinding} ${each.protocolVersion}`);
  return (
    <Panel title="Card">
      <div class="body stack">
        <p class="prose">{card.description}</p>
        <Facts
          of={{
            Version: card.version,
            Provider: card.provider?.organization,
            Address: <span class="mono">{card.supportedInterfaces[0]?.url}</span>,
            Speaks: bindings.join(', '),
            Offers: offers.filter(Boolean).join(', '),
            Extensions: extensions.map(({ uri }) => uri).join(', '),
            Takes: card.defaultInputModes.join(', '),
            Gives: card.defaultOutputModes.join(', '),
            'Sign-in': Object.keys(card.securitySchemes ?? {}).join(', '),
            Manual: card.documentationUrl && <ExternalLink url={card.documentationUrl} />,
          }}
        />
        <Disclosure summary="As JSON">{() => <JsonCode value={card} />}</Disclosure>
      </div>
    </Panel>
  );
}

function Skills({ skills, pick }: { skills: AgentSkill[]; pick: (example: Example) => void }): JSX.Element {
  const { mayCall } = useSession();
  return (
    <Panel title="Skills">
      {skills.map(({ id, name, description, tags, examples = [] }) => (
        <div key={id} class="body stack skill">
          <h3 class="cluster">
            {name} {name !== id && <span class="mono muted">{id}</span>}
          </h3>
          <p class="prose muted">{description}</p>
          <Tags tags={tags.filter((tag) => tag !== id)} />
          {examples.map((text) => (
            <button
              class="example"
              disabled={!mayCall}
              title={mayCall ? 'Put this in the message box' : undefined}
              onClick={() => pick({ text, skill: id })}
            >
              {text}
            </button>
          ))}
        </div>
      ))}
    </Panel>
  );
}

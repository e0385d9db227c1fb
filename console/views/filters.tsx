import type { JSX } from 'preact';
import type { Agents } from '../../src/admin/api.js';
import { stateName, TASK_STATES } from '../../src/protocol/states.js';
import { usePoll } from '../data/poll.js';
import { api } from '../data/request.js';
import { isFiltered, millisecondsOf, type TaskFilter } from '../data/task-filter.js';
import { href, replace, useRoute, type Query } from '../router.js';
import { Select } from '../ui/select.js';
import { TextField } from '../ui/text-field.js';
import { TimeField } from '../ui/time-field.js';

export const STATES = ['paused', 'asking', ...TASK_STATES.map(stateName)];

/** The controls for a view's filter on tasks. A change goes into the address, and returns to the first page. */
export function Filters({ filter, states }: { filter: TaskFilter; states: string[] }): JSX.Element {
  const { segments } = useRoute();
  const agents = usePoll<Agents>(api(['agents']), () => 10_000).data?.agents.map(({ name }) => name) ?? [];
  const change = (fields: Query): void => replace(href(segments, { ...filter, ...fields }));
  const { tag: tags = [] } = filter;
  return (
    <section class="filters" aria-label="Filters">
      <Select label="Agent" value={filter.agent} options={agents} change={(agent) => change({ agent })} />
      <Select label="State" value={filter.state} options={states} change={(state) => change({ state })} />
      <TextField label="Caller" value={filter.caller} change={(caller) => change({ caller })} />
      <TextField
        key={tags.length}
        label="Tag"
        placeholder="key=value"
        change={(tag) => change({ tag: [...new Set([...tags, tag])] })}
      />
      <TextField label="Version" value={filter.version} change={(version) => change({ version })} />
      <TextField label="Code" value={filter.code} change={(code) => change({ code })} />
      <TimeField label="Opened after" time={millisecondsOf(filter.since)} change={(since) => change({ since })} />
      <TimeField label="Opened before" time={millisecondsOf(filter.until)} change={(until) => change({ until })} />
      <div class="cluster chips">
        {withoutControls(filter).map(([text, without]) => (
          <button key={text} type="button" aria-label={`Remove ${text}`} onClick={() => change(without)}>
            {text}
          </button>
        ))}
        {isFiltered(filter) && <a href={href(segments)}>Clear</a>}
      </div>
    </section>
  );
}

/** Lists the filters that no control shows, each with the change that removes it, so that none applies unseen. */
function withoutControls({ tag: tags = [], ...filter }: TaskFilter): [string, Query][] {
  const times = (['since', 'until'] as const).filter((name) => Number.isNaN(millisecondsOf(filter[name])));
  return [
    ...(['search', 'cause', ...times] as const)
      .filter((name) => filter[name] !== undefined)
      .map((name): [string, Query] => [`${name}: ${filter[name] ?? ''}`, { [name]: undefined }]),
    ...tags.map((tag): [string, Query] => [`tag: ${tag}`, { tag: tags.filter((other) => other !== tag) }]),
  ];
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskRow } from '../../src/admin/api.js';
import type { TaskDetail } from '../../src/admin/operations/show.js';
import { stateName } from '../../src/protocol/states.js';
import { ACTIONS, actionsFor, actOnTask, type ActionName } from '../data/actions.js';
import { once, usePoll } from '../data/poll.js';
import { adminApi } from '../data/request.js';
import { useSession } from '../data/session.js';
import { shortId } from '../format.js';
import { href, navigate } from '../router.js';
import { useAction } from '../ui/action.js';
import { Dialog } from '../ui/dialog.js';
import { Loaded, Problem } from '../ui/page.js';
import { Select } from '../ui/select.js';

/** The actions that one task's state allows. A task has one retry at most. */
export function TaskActions({ task }: { task: TaskRow }): JSX.Element | null {
  const [open, setOpen] = useState<ActionName>();
  if (!useSession().mayAct) return null;
  const actions = task.retriedAs ? [] : actionsFor(task.paused ? 'paused' : stateName(task.state));
  return (
    <>
      {actions.map((action) => (
        <button key={action} type="button" onClick={() => setOpen(action)}>
          {ACTIONS[action].verb}…
        </button>
      ))}
      {open && <Confirmation action={open} task={task} close={() => setOpen(undefined)} />}
    </>
  );
}

function Confirmation({ action, task, close }: { action: ActionName; task: TaskRow; close: () => void }): JSX.Element {
  const { verb, effect } = ACTIONS[action];
  const [from, setFrom] = useState('');
  const needsStep = action === 'retry' && task.state === 'TASK_STATE_COMPLETED';
  const ready = !needsStep || from !== '';
  const { start, busy, problem } = useAction(async () => {
    const { id } = await actOnTask(action, task.id, from || undefined);
    close();
    if (id !== task.id) navigate(href(['tasks', id]));
  });
  return (
    <Dialog title={`${verb} task ${shortId(task.id)}`} close={close}>
      <p>{effect}</p>
      {action === 'retry' && <StepChoice id={task.id} required={needsStep} from={from} choose={setFrom} />}
      <Problem>{problem}</Problem>
      <footer class="cluster">
        <button type="button" onClick={close}>
          Close
        </button>
        <button type="button" class="primary" aria-disabled={busy || !ready} onClick={ready ? start : undefined}>
          {verb} task
        </button>
      </footer>
    </Dialog>
  );
}

function StepChoice(props: {
  id: string;
  required: boolean;
  from: string;
  choose: (key: string) => void;
}): JSX.Element {
  const { id, required, from, choose } = props;
  return (
    <Loaded from={usePoll<TaskDetail>(adminApi(['tasks', id]), once)}>
      {({ operations }) =>
        operations.length === 0 ? (
          <p class="muted">It has recorded no step{required && ', and has completed, so it cannot be retried'}.</p>
        ) : (
          <>
            <Select
              label="From"
              none={required ? 'Choose a step' : 'Where it stopped'}
              value={from}
              options={operations.map(({ key }) => key)}
              change={choose}
            />
            {from && <p class="muted">This step and all that follow it are done again, even those that succeeded.</p>}
          </>
        )
      }
    </Loaded>
  );
}

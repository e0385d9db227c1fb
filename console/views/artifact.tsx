import type { JSX } from 'preact';
import type { ArtifactView } from '../../src/admin/api.js';
import { Panel } from '../ui/page.js';
import { Part } from '../ui/parts.js';

export function Artifact({ id, name, description, parts }: ArtifactView): JSX.Element {
  return (
    <Panel title={name ?? id} aside={<span class="muted">{description ?? 'artifact'}</span>}>
      {parts.map((part) => (
        <div class="body">
          <Part part={part} asFile />
        </div>
      ))}
    </Panel>
  );
}
